-- $1: the tables of the object $2, of class $3, as prepared for the $metadata $4.
with prepared as (
    select * from jsonb_to_recordset($1)
        as prepared (name text, name_en text, fields jsonb, fields_en jsonb, declaration jsonb)
), removed as (
    update @.onecdc_metadata_objects set declaration = null
    where owner_name = $2 and declaration is not null
        and object_full_name not in (select name from prepared)
)
insert into @.onecdc_metadata_objects as stored (
    object_full_name, object_full_name_en, object_name, object_type, fields, fields_en,
    full_load_is_required, absent_from_metadata, merged_on, owner_name, declaration,
    metadata_version
)
select name, name_en, name, $3, fields, fields_en, false, false, now(), $2, declaration, $4
from prepared
on conflict (object_full_name) do update
set fields = excluded.fields, fields_en = excluded.fields_en, merged_on = now(),
    owner_name = $2, declaration = excluded.declaration, metadata_version = $4
where (stored.declaration, stored.metadata_version) is distinct from (excluded.declaration, $4)
