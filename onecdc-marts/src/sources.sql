-- The relations that the view $1 reads, through other views too, but not through marts.
with recursive marts as (
    select to_regclass(format('%I.%I', schema_name, table_name))::oid as id, storage
    from @.onecdc_published_tables
), reached (id) as (
    select $1::regclass::oid
    union
    select refobjid
    from reached
    join pg_class on pg_class.oid = id and relkind = 'v'
    join pg_rewrite on ev_class = id
    join pg_depend on classid = 'pg_rewrite'::regclass and objid = pg_rewrite.oid
        and refclassid = 'pg_class'::regclass
    where not exists (select from marts where marts.id = reached.id)
), queries as (
    select oid, ev_class, ev_action from pg_rewrite
    where ev_class in (select id from reached except select id from marts)
), used as (
    select ev_class as reader, refobjid as id, attname::text as name
    from queries
    join pg_depend on classid = 'pg_rewrite'::regclass and objid = queries.oid
        and refclassid = 'pg_class'::regclass
    join pg_attribute on attrelid = refobjid and attnum = refobjsubid
)
select nspname::text as schema_name, relname::text as table_name, array[id::regclass::text, format('%I.%I', nspname, relname)] as written,
    relkind::text as kind, storage,
    relkind in ('r', 'm') and not relhassubclass and relpages <= 1000 as is_small,
    relhassubclass as has_children,
    exists (
        select from pg_class as service
        where service.relnamespace = pg_namespace.oid and service.relname = 'onecdc_source'
    ) as is_in_replica,
    array(
        select attname::text from pg_attribute
        where attrelid = id and attnum > 0 and not attisdropped order by attnum
    ) as columns,
    array(
        select concat(
            format_type(atttypid, atttypmod), ' collate ' || nullif(attcollation, typcollation)::regcollation::text
        )
        from pg_attribute join pg_type on pg_type.oid = atttypid
        where attrelid = id and attnum > 0 and not attisdropped order by attnum
    ) as types,
    array(select name from used where used.id = reached.id and reader = $1::regclass) as named,
    -- PostgreSQL records no columns for a whole row that is used as a value.
    case when not exists (select from queries where ev_action::text ~ ':varattno 0 ') then
        array(select distinct name from used where used.id = reached.id order by 1)
    end as read,
    array(
        select attname::text
        from pg_index join pg_attribute on attrelid = indrelid and attnum = any (indkey)
        where indrelid = id and indisprimary order by attnum
    ) as key,
    array(
        select attname::text
        from pg_index join pg_attribute on attrelid = indrelid and attnum = indkey[0]
        where indrelid = coalesce(to_regclass(storage), id) and indisvalid and indpred is null
            and indexrelid::regclass::text !~ 'onecdc_mart_[0-9a-f]{8}_[0-9a-f]{32}$'
    ) as indexed
from reached
join pg_class on pg_class.oid = id
join pg_namespace on pg_namespace.oid = relnamespace
left join marts using (id)
where id <> $1::regclass and relkind in ('r', 'p', 'v', 'm', 'f')
order by 1, 2
