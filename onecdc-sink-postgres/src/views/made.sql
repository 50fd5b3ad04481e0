-- What the set $1 has made, and whether that is still there.
select schema_name, name, subject, is_function, digest,
    case when is_function
        then exists (select from pg_proc where pronamespace = space.oid and proname = name::name)
        else exists (
            select from pg_class
            where relnamespace = space.oid and relname = name::name and relkind = 'v'
        )
    end
from @.onecdc_views
left join pg_namespace as space on nspname = schema_name::name
where prefix = $1
