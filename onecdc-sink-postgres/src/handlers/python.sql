-- The Python handlers of the schema $1. A loop renews its lease at least every 20 seconds.
select to_jsonb(handler) from (
    select format('python.%s.%s', $1::text, name) as name, 'python' as kind, enabled as is_enabled,
        array(select $1 || '.' || unnest(update_on)) as tables, last_run_at, last_error,
        case when lease_heartbeat_at > now() - interval '1 minute' then lease_owner end as worker,
        greatest(extract(epoch from now() - first_news), 0) as lag_seconds,
        first_news is not null or is_rebuilding as has_work, is_rebuilding,
        last_full_rebuild_dt as last_rebuild_at,
        last_full_rebuild_minutes * 60 as last_rebuild_seconds
    from @.onecdc_python_handlers,
        @.onecdc_first_news(update_on, on_full_load, greatest(
            last_run_at, case when update_requested_at is null then checked_until end
        )) as first_news,
        coalesce(full_rebuild_is_required or rebuild_cursor is not null) as is_rebuilding
    order by 1
) as handler
