-- The tables of the schema $1 that exist and are not excluded, each with such of its columns:
-- their names in 1C, their names here, and their types. A domain counts as its base type.
select object_full_name, relname::text, gone_column, retirements, coalesce(own.declared, '{}'),
    coalesce(own.names, '{}'), coalesce(own.types, '{}')
from @.onecdc_metadata_objects
join pg_class on relname = object_full_name_en::name
    and relnamespace = (select oid from pg_namespace where nspname = $1)
cross join lateral (
    select array_agg(source_name::text) as declared, array_agg(attname::text) as names,
        array_agg(coalesce(
            (select nullif(typbasetype, 0) from pg_type where oid = atttypid and atttypid >= 16384),
            atttypid
        )::regtype::text) as types
    from @.onecdc_name_claims
    join pg_attribute on attrelid = pg_class.oid and attname = identifier::name
    where scope = 'field:' || object_full_name and identifier <> all (excluded_columns)
) as own
where not is_excluded
    and exists (select from pg_attribute where attrelid = pg_class.oid and attname = gone_column::name)
