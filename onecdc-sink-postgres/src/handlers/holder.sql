-- Who holds the handler $1, and whether that still counts.
-- A living process has an idle session, its listener, so a killed one is succeeded at once. That
-- says nothing of one that has not been heard from since the server restarted.
select epoch, lease_owner::text,
    coalesce(lease_until > now(), false) and (
        lease_heartbeat_at < pg_postmaster_start_time()
        or exists (
            select from pg_stat_activity
            where application_name = lease_owner and state is distinct from 'active'
        )
    )
from @.onecdc_handlers
where name = $1
