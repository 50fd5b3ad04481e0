-- The Python handlers of the schema $1.
select to_jsonb(handler) from (
    select format('python.%s.%s', $1::text, name) as name, 'python' as kind, enabled as is_enabled,
        array(select $1 || '.' || unnest(update_on)) as tables, last_run_at, last_error,
        case when is_running then lease_owner end as worker,
        case when not exists (
            select from @.onecdc_metadata_objects where object_full_name_en = any (update_on)
        ) then update_on[1] end as waits_for,
        greatest(extract(epoch from now() - first_news), 0) as lag_seconds,
        first_news is not null or is_rebuilding as has_work, is_rebuilding,
        last_full_rebuild_dt as last_rebuild_at,
        last_full_rebuild_minutes * 60 as last_rebuild_seconds
    from @.onecdc_python_handlers,
        @.onecdc_first_news(update_on, on_full_load, greatest(
            last_run_at, case when update_requested_at is null then checked_until end
        )) as first_news
    order by 1
) as handler
