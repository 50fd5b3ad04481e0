-- For the view or function $1: the statements that take from a new one what it gets by default, and
-- those that grant what is granted now, on it and on those of its columns in $2.
with granted (what, privileges) as (
    select 'on table', relacl from pg_class where oid = to_regclass($1)
    union all
    select format('(%I) on table', attname), attacl from pg_attribute
    where attrelid = to_regclass($1) and attname = any ($2::text[])
    union all
    select 'on function', coalesce(proacl, acldefault('f', proowner)) from pg_proc
    where oid = to_regproc($1)
), favoured (role) as (
    select 'public'
    union
    select grantee::regrole::text
    from pg_default_acl join pg_roles on pg_roles.oid = defaclrole, aclexplode(defaclacl)
    where rolname = current_user and grantee not in (0, defaclrole)
)
select (
    select string_agg(format('revoke all %s %s from %s;', what, $1, role), '')
    from granted, favoured where what in ('on table', 'on function')
), (
    select coalesce(string_agg(format(
        'grant %s %s %s to %s %s;', privilege_type, what, $1,
        case grantee when 0 then 'public' else grantee::regrole::text end,
        case when is_grantable then 'with grant option' end
    ), ''), '')
    from granted, aclexplode(privileges)
)
