-- The statements that grant what is granted on the view $1, and on those of its columns in $2.
select coalesce(string_agg(format(
    'grant %s %s on %s to %s %s;', privilege_type, columns, $1,
    case grantee when 0 then 'public' else grantee::regrole::text end,
    case when is_grantable then 'with grant option' end
), ''), '')
from (
    select '', relacl from pg_class where oid = $1::regclass
    union all
    select format('(%I)', attname), attacl from pg_attribute
    where attrelid = $1::regclass and attname = any ($2::text[])
) as granted (columns, privileges), aclexplode(privileges)
