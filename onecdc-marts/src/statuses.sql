-- The marts of the schema $1.
select name, refreshed_at, refresh_seconds, sizes[1] as bytes, sizes[2] as lineage_bytes
from @.onecdc_marts, lateral (
    select array(
        select (
            select sum(relpages)::bigint * current_setting('block_size')::bigint from pg_class
            where oid = any (ids) or oid in (select indexrelid from pg_index where indrelid = any (ids))
        )
        from (values (array[storage]), (parts || images)) as groups (names),
            lateral (select array(select to_regclass(unnest(names))::oid)) as tables (ids)
    )
) as measured (sizes)
where schema_name = $1 and storage is not null
order by name
