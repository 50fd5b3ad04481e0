-- Stores what new rules make of each table, $1, in the schema $2 at the stamp $3.
-- $4: whether they replace known rules.
with outcome as (
    select * from jsonb_to_recordset($1) as outcome (
        name text, object text, is_excluded boolean, excluded_columns text[], hashed_columns jsonb,
        is_personal boolean, needs_load boolean, doubt text, leftovers jsonb
    )
), parked as (
    -- An object that no table could hold may fit now.
    (
        select object from @.onecdc_dead_letters where closed_at is null and $4
        union select owner_name from @.onecdc_metadata_objects
        where last_full_load_dt is not null and not is_adopted and $4
    )
    intersect select object from outcome where is_personal
), changed as (
    select outcome.*, outcome.needs_load or declaration is null and name in (table parked) as is_due
    from outcome join @.onecdc_metadata_objects on object_full_name = name
), stored as (
    update @.onecdc_metadata_objects as stored
    -- Listing the tables clears `is_excluded`, once it has seen it.
    set is_excluded = changed.is_excluded or stored.is_excluded,
        excluded_columns = changed.excluded_columns, hashed_columns = changed.hashed_columns,
        is_outdated = is_outdated or $4,
        full_load_is_required = full_load_is_required or is_due,
        full_load_asked_at = case when is_due then $3 else full_load_asked_at end,
        doubt = coalesce(changed.doubt, stored.doubt),
        doubted_at = case when changed.doubt is null then doubted_at else $3 end
    from changed
    where object_full_name = name and ($4 or is_personal)
), excluded as (
    select object from outcome where is_excluded and name = object
), rereads as (
    delete from @.onecdc_rereads where object in (table excluded) returning entry_id
), letters as (
    -- A key can be personal too.
    delete from @.onecdc_dead_letters where object in (table excluded) returning entry_id
), confirmations as (
    delete from @.onecdc_confirmations where entry_id in (table rereads union table letters)
), cleared as (
    update @.onecdc_dead_letters set xml = null
    where object in (select object from outcome where is_personal except table excluded)
)
insert into @.onecdc_leftovers (schema_name, table_name, column_name, source)
select distinct $2, leftover ->> 0, leftover ->> 1, ''
from outcome, jsonb_array_elements(leftovers) as leftover
