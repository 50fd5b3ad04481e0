-- Deltas replace the lineage. A mart's first refresh drops it, as it does any parts that it replaces.
alter table @.onecdc_marts
    -- The qualified names of the tables of its stored parts.
    add column parts text[] not null default '{}',
    -- The table of its earlier rows, while another mart reads it. It is whole from that stamp on.
    add column images text,
    add column images_since timestamptz,
    -- The indexes that its refreshes need on other tables.
    add column indexes jsonb not null default '[]',
    add column build_seconds double precision;
update @.onecdc_marts set parts = array[lineage] where lineage is not null;
alter table @.onecdc_marts drop column lineage;

-- A mart whose own rows were edited by hand is built anew, and so are those that read it.
create function @.onecdc_note_edited_mart() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
begin
    with edited as (
        update @.onecdc_marts set fingerprint = null
        where fingerprint is not null and to_regclass(storage) = tg_relid
        returning schema_name || '.' || name
    )
    update @.onecdc_handlers set full_rebuild_is_required = true where name in (table edited);
    return null;
end
$function$;
