-- Stores the state of the mart $1.$2. If $12, it also announces the stamp $9, and the key $11.
with stored as (
    update @.onecdc_marts
    set fingerprint = $3, layout = $4, key_layout = $5, storage = $6, parts = $7, positions = $8,
        stamp = $9::timestamptz, refreshed_at = clock_timestamp(), refresh_seconds = $10,
        images = $13, images_since = case when images = $13 then images_since else stamp end,
        indexes = $14, build_seconds = $15
    where schema_name = $1 and name = $2
), published as (
    insert into @.onecdc_published_tables (schema_name, table_name, storage, key, stamp)
    select $1, $2, $6, $11, $9::timestamptz where $12
    on conflict (schema_name, table_name) do update
    set storage = excluded.storage, key = excluded.key, stamp = excluded.stamp
)
select pg_notify('onecdc', $1) where $12
