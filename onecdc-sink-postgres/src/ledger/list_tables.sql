-- Brings the list of tables in the schema $2 in step with those that $metadata declares, $1.
with declared as (
    select * from jsonb_to_recordset($1)
        as declared (name text, name_en text, owner text, class text, fields jsonb)
), absent as (
    update @.onecdc_metadata_objects set absent_from_metadata = true, merged_on = now()
    where absent_from_metadata is not true and object_full_name not in (select name from declared)
)
insert into @.onecdc_metadata_objects as stored (
    object_full_name, object_full_name_en, object_name, object_type, fields,
    full_load_is_required, absent_from_metadata, merged_on, owner_name, is_adopted
)
select name, name_en, name, class, fields, false, false, now(), owner,
    to_regclass(format('%I.%I', $2::text, name_en)) is not null
from declared
on conflict (object_full_name) do update
set owner_name = excluded.owner_name, fields = excluded.fields, absent_from_metadata = false,
    merged_on = now(),
    is_adopted = stored.is_adopted or (stored.owner_name is null and excluded.is_adopted),
    -- What is published again may have changed unseen.
    full_load_is_required = stored.full_load_is_required
        or (stored.absent_from_metadata is true and stored.declaration is not null)
where stored.owner_name is null or stored.absent_from_metadata
    or stored.fields is distinct from excluded.fields
