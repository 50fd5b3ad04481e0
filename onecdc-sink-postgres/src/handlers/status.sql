select to_jsonb(handler) from (
    select name, enabled as is_enabled, coalesce(update_on, '{}') as tables,
        case
            when name like 'outputs.%' then 'output'
            -- Beside each schema of marts is one that stores their rows.
            when inputs is not null or name like '%.%' and exists (
                select from pg_namespace where nspname = 'onecdc_' || split_part(name, '.', 1)
            ) or name like 'marts.%' then 'mart'
            else 'embedded'
        end as kind,
        coalesce(inputs, '{}') as inputs, waits_for, last_run_at, last_error,
        case when lease_until > now() then lease_owner end as worker,
        greatest(extract(epoch from now() - behind_since), 0) as lag_seconds,
        behind_since is not null as has_work,
        full_rebuild_is_required or rebuild_started_at is not null as is_rebuilding,
        last_full_rebuild_dt as last_rebuild_at,
        last_full_rebuild_minutes * 60 as last_rebuild_seconds
    from @.onecdc_handlers
    -- The others are Python's.
    where epoch > 0 or update_on is null
    order by name
) as handler
