-- What the SQL of `onecdc-query` needs in a source's schema.

-- True if the replica has every entry of the object that is dated `start` or later, or for all
-- time if that is null. Otherwise it raises an error. Readers need no right to the ledger.
create function @.onecdc_require_loaded(object text, start timestamp) returns boolean
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp
as $function$
declare
    state record;
    cause text;
    remedy text := format('Run `onecdc load %s`, or wait for the load that is under way.', object);
begin
    select * into state from @.onecdc_metadata_objects where object_full_name = object;
    if state.absent_from_metadata or state.is_excluded then
        cause := 'it is no longer replicated';
        remedy := 'Publish it in OData, and check `include` and `exclude`.';
    elsif state.last_full_load_dt is null then
        cause := 'it is not fully loaded yet';
    elsif state.full_load_is_required then
        cause := 'it is not fully loaded: it waits for a full load';
    elsif state.doubt is not null then
        cause := 'it is not fully loaded: ' || state.doubt;
    elsif state.since > coalesce(start, '-infinity') then
        cause := format('`since` has left out its history before %s', state.since);
        remedy := 'Remove `since` from the source, and onecdc loads the rest.';
    elsif exists (
        select from @.onecdc_dead_letters as letter
        where letter.object = $1 and letter.closed_at is null
    ) then
        cause := 'it is not fully loaded: some of its entries are dead letters';
        remedy := 'See `onecdc dead-letters list`.';
    else
        return true;
    end if;
    raise object_not_in_prerequisite_state using
        message = format('%s would give a partial result, because %s', object, cause), hint = remedy;
end
$function$;
