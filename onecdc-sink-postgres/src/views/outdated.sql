-- What the set $1 no longer keeps up to date, each with the users' own objects that still read it.
-- A mart is built anew from its file, so it needs nobody.
with own as (
    select format('%I.%I', schema_name, name) as name, subject, is_function
    from @.onecdc_views where prefix = $1
), outdated as (
    select name, 'pg_proc'::regclass as class, to_regproc(name)::oid as id, null::int2 as place
    from own where subject is null and is_function
    union all
    select name, 'pg_class'::regclass, to_regclass(name)::oid, null
    from own where subject is null and not is_function
    union all
    select format('%s.%I', name, attname), 'pg_class'::regclass, attrelid, attnum
    from own join pg_attribute on attrelid = to_regclass(name)
    where not is_function and attname ~ '_Old_[0-9a-f]{4}$'
)
select outdated.name, string_agg(distinct reader.identity, ', ')
from outdated
join pg_depend on refclassid = class and refobjid = id and deptype = 'n'
    and (place is null or refobjsubid = place)
left join pg_rewrite on classid = 'pg_rewrite'::regclass and pg_rewrite.oid = objid
cross join pg_identify_object(
    case when ev_class is null then classid else 'pg_class'::regclass::oid end,
    coalesce(ev_class, objid), 0
) as reader
where ev_class is distinct from id and not starts_with(coalesce(reader.schema, ''), 'onecdc_')
group by 1
