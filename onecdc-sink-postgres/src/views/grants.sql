-- The statements that grant on $2 what is granted on the view or function $1, and on those of its
-- columns in $3.
with granted (what, privileges) as (
    select 'on table', relacl from pg_class where oid = to_regclass($1)
    union all
    select format('(%I) on table', attname), attacl from pg_attribute
    where attrelid = to_regclass($1) and attname = any ($3::text[])
    union all
    select 'on function', proacl from pg_proc where oid = to_regproc($1)
)
select concat(
    (
        select format('revoke all on function %s from public;', $2::text)
        from granted where what = 'on function' and privileges is not null
    ),
    string_agg(format(
        'grant %s %s %s to %s %s;', privilege_type, what, $2,
        case grantee when 0 then 'public' else grantee::regrole::text end,
        case when is_grantable then 'with grant option' end
    ), '')
)
from granted, aclexplode(privileges)
