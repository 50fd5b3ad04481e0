-- Brings the list of tables in the schema $2 in step with those that $metadata declares, $1.
-- Tells whether 1C has published or withdrawn an object. Excluding one is neither.
with declared as (
    select * from jsonb_to_recordset($1)
        as declared (name text, name_en text, owner text, class text, fields jsonb)
), absent as (
    update @.onecdc_metadata_objects set absent_from_metadata = true, merged_on = now()
    where absent_from_metadata is not true and object_full_name not in (select name from declared)
    returning owner_name = object_full_name and not is_excluded as is_withdrawn
), listed as (
    insert into @.onecdc_metadata_objects as stored (
        object_full_name, object_full_name_en, object_name, object_type, fields,
        full_load_is_required, absent_from_metadata, merged_on, owner_name, is_adopted
    )
    select name, name_en, name, class, fields, false, false, now(), owner,
        to_regclass(format('%I.%I', $2::text, name_en)) is not null
    from declared
    on conflict (object_full_name) do update
    set owner_name = excluded.owner_name, fields = excluded.fields, absent_from_metadata = false,
        merged_on = now(), is_excluded = false,
        object_full_name_en = coalesce(stored.object_full_name_en, excluded.object_full_name_en),
        object_type = coalesce(stored.object_type, excluded.object_type),
        is_adopted = stored.is_adopted or (stored.owner_name is null and excluded.is_adopted),
        -- What is published or included again may have changed unseen.
        full_load_is_required = stored.full_load_is_required
            or stored.absent_from_metadata is true and (stored.declaration is not null
                or stored.is_adopted or stored.owner_name is null and excluded.is_adopted),
        full_load_asked_at = case when stored.absent_from_metadata is not true
            then stored.full_load_asked_at end
    where stored.owner_name is null or stored.absent_from_metadata
        or stored.fields is distinct from excluded.fields
)
select exists (select from absent where is_withdrawn) or exists (
    select name from declared where name = owner
    except
    select object_full_name from @.onecdc_metadata_objects
    where absent_from_metadata is not true or is_excluded
)
