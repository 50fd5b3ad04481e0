-- The structure of the relations $1 and of the functions $3, and the activity that no stamp shows:
-- every write where $2 is true, and deletions where it is false. The triggers of $4 do not count.
select
    md5(concat(string_agg(
        concat_ws(
            ' ', name, id::oid,
            case when is_unstamped is not true then pg_relation_filenode(id) end,
            (select md5(ev_action::text) from pg_rewrite where ev_class = id and ev_type = '1'),
            (
                select string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod, attcollation),
                    ',' order by attnum)
                from pg_attribute where attrelid = id and attnum > 0
            ),
            (select 'has children' from pg_class where oid = id and relhassubclass),
            -- A trigger that was switched off for a while has a new `xmin`.
            (
                select string_agg(xmin::text, ',' order by tgname) from pg_trigger
                where tgrelid = id and starts_with(tgname::text, 'onecdc_') and name <> all ($4::text[])
            )
        ),
        ';' order by name
    ), (
        select string_agg(md5(concat(prosqlbody, proargdefaults)), ',' order by oid)
        from pg_proc where oid = any ($3::bigint[]::oid[])
    ))) as structure,
    coalesce(string_agg(
        case is_unstamped when false then pg_stat_get_tuples_deleted(id)::text when true then (
            -- Its partitions, and the tables that inherit from it.
            with recursive parts (part) as (
                select id::oid union select inhrelid from parts join pg_inherits on inhparent = part
            )
            select concat_ws(
                ' ', sum(pg_relation_filenode(part)::bigint),
                sum(pg_stat_get_tuples_inserted(part) + pg_stat_get_tuples_updated(part)
                    + pg_stat_get_tuples_deleted(part))
            )
            from parts
        ) end,
        ';' order by name
    ), '') as activity
from unnest($1::text[], $2::boolean[]) as sources (name, is_unstamped), to_regclass(name) as id
