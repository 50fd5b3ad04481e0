-- The functions in the view $1 that are only a query with parameters.
select pg_proc.oid::bigint as id, pg_proc.oid::regproc::text as written, proname::text as name,
    proargnames as names, array(select format_type(unnest(proallargtypes), -1)) as types,
    array(select pg_get_function_arg_default(pg_proc.oid, generate_series(1, pronargs))) as defaults
from pg_proc
join (
    select distinct refobjid from pg_rewrite
    join pg_depend on classid = 'pg_rewrite'::regclass and objid = pg_rewrite.oid
    where ev_class = $1::regclass and refclassid = 'pg_proc'::regclass
) as called on refobjid = pg_proc.oid
where prosqlbody is not null and proargmodes <@ '{i,t}' and 't' = any (proargmodes)
    and provolatile <> 'v' and not prosecdef and not proisstrict and proconfig is null
    and not exists (
        select from pg_proc as twin
        where (twin.proname, twin.pronamespace) = (pg_proc.proname, pg_proc.pronamespace)
            and twin.oid <> pg_proc.oid
    )
