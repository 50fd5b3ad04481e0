-- For each of the tables $1 in the schema $2, the times in which a load added history to it.
-- A table that only a node feeds is left out: its new rows come in packets.
select listed.object_full_name_en::text, own.object_full_name_en::text, (
    select attname::text from pg_attribute
    where attrelid = to_regclass(quote_ident($2) || '.' || quote_ident(own.object_full_name_en))
        and atttypid = 'timestamp'::regtype
        and (attname = 'Date'
            or attname in ('RegistrationPeriod', 'Period') and own.object_type like '%Register')
    order by array_position(array['RegistrationPeriod', 'Period', 'Date'], attname::text) limit 1
), dated_before, opened_at, closed_at
from @.onecdc_metadata_objects as listed
join @.onecdc_metadata_objects as own on own.object_full_name = listed.owner_name
cross join lateral (
    select dated_before, opened_at, closed_at from @.onecdc_shortfalls
    where object = listed.owner_name and (lacks in ('entries', 'history')
        or lacks = 'section' and table_name = listed.object_full_name_en)
    union all
    -- The table is from before shortfalls were noted.
    select null, 'epoch', own.last_full_load_dt
    where not exists (
        select from @.onecdc_shortfalls where object = listed.owner_name and lacks = 'entries'
    )
) as shortfall
where listed.object_full_name = any($1) and own.object_full_name_en is not null
    and (listed.owner_name in (select object from @.onecdc_watched_objects)
        or listed.owner_name not in (
            select owner_name from @.onecdc_metadata_objects
            where is_in_feed and owner_name is not null
        ))
order by opened_at
