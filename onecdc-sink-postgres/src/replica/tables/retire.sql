-- For the table $1, or its column $2: the names that a rename must avoid, and the views that
-- will follow it.
select
    array(
        select attname::text from pg_attribute where attrelid = old.oid
        union all
        select relname::text from pg_class where relnamespace = old.relnamespace
    ),
    array(
        select distinct ev_class::regclass::text
        from pg_depend
        join pg_rewrite on pg_rewrite.oid = objid and classid = 'pg_rewrite'::regclass
        left join pg_attribute on attrelid = refobjid and attnum = refobjsubid
        where refobjid = old.oid and ($2::text is null or attname = $2)
            -- Its own versions are taken care of, and so are the views in 1C's names.
            and ev_class is distinct from to_regclass($3)
            and not exists (
                select from pg_class where oid = ev_class
                    and starts_with(obj_description(relnamespace, 'pg_namespace'), 'Made by onecdc')
            )
    )
from pg_class as old
where oid = $1::text::regclass
