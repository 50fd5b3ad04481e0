-- The columns of the tables $1, in order. A domain counts as its base type.
select place, attname::text, coalesce(base.typname, own.typname)::text,
    format_type(atttypid, atttypmod), not attnotnull, col_description(attrelid, attnum),
    array_position(indkey::int2[], attnum)
from unnest($1::text[]) with ordinality as wanted (storage, place)
join pg_attribute on attrelid = to_regclass(storage) and attnum > 0 and not attisdropped
join pg_type as own on own.oid = atttypid
left join pg_type as base on base.oid = own.typbasetype
left join pg_index on indrelid = attrelid and indisprimary
order by place, attnum
