-- Those of the tables $1 that each source has, with their columns.
select name::text as base, schema_name::text as schema_name, relname::text as table_name, columns, types
from @.onecdc_source_names
join pg_namespace on nspname = schema_name
join pg_class on relnamespace = pg_namespace.oid and relname = any ($1::text[]::name[]) and relkind in ('r', 'p')
cross join lateral (
    select array_agg(attname::text order by attnum), array_agg(format_type(atttypid, -1) order by attnum)
    from pg_attribute where attrelid = pg_class.oid and attnum > 0 and not attisdropped
) as described (columns, types)
order by 1
