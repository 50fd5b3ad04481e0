-- The structure of the relations $1, and the activity of those for which $2 is true.
select
    md5(coalesce(string_agg(
        concat_ws(
            ' ', name, id::oid,
            case when not is_unstamped then pg_relation_filenode(id) end,
            (select md5(ev_action::text) from pg_rewrite where ev_class = id and ev_type = '1'),
            (
                select string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod, attcollation),
                    ',' order by attnum)
                from pg_attribute where attrelid = id and attnum > 0
            )
        ),
        ';' order by name
    ), '')) as structure,
    coalesce(string_agg(
        (
            select concat_ws(
                ' ', sum(pg_relation_filenode(part)::bigint),
                sum(pg_stat_get_tuples_inserted(part) + pg_stat_get_tuples_updated(part)
                    + pg_stat_get_tuples_deleted(part))
            )
            from (select id union select relid from pg_partition_tree(id)) as parts (part)
            where is_unstamped
        ),
        ';' order by name
    ), '') as activity
from unnest($1::text[], $2::boolean[]) as sources (name, is_unstamped), to_regclass(name) as id
