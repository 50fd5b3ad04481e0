-- The Python handlers that follow the table $2 of the schema $1, like `followers.sql`.
select format('python.%s.%s', $1::text, name), null::text, null::text, last_run_at, is_rebuilding,
    enabled and is_running and last_error is null
from @.onecdc_python_handlers
where $2 = any (update_on) and last_run_at is not null
order by name
