-- Stores the cursors $3 of the handler $1, if its epoch is still $2. $4: whether a run succeeded.
with held as (
    update @.onecdc_handlers
    set behind_since = case when not $4 then coalesce(behind_since, now()) end,
        last_run_at = case when $4 then now() else last_run_at end,
        last_error = case when not $4 then last_error end,
        rebuild_started_at = case when not $4 then rebuild_started_at end,
        last_full_rebuild_dt = case
            when $4 and rebuild_started_at is not null then now() else last_full_rebuild_dt
        end,
        last_full_rebuild_minutes = coalesce(
            case when $4 then extract(epoch from now() - rebuild_started_at) / 60 end,
            last_full_rebuild_minutes
        )
    where name = $1 and epoch = $2
    returning name
), stored as (
    insert into @.onecdc_cursors
    select name, schema_name, table_name, key_shape, stamp, key, until
    from held, jsonb_populate_recordset(null::@.onecdc_cursors, $3)
    on conflict (handler, schema_name, table_name) do update
    set key_shape = excluded.key_shape, stamp = excluded.stamp, key = excluded.key,
        until = excluded.until
)
select from held
