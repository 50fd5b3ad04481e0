-- What the SQL of `onecdc-query` needs in a source's schema.

-- True if the replica has every entry of the object that is dated `start` or later, or for all
-- time if that is null. Otherwise it raises an error. Readers need no right to the ledger.
-- `retirements` is what the object had when the caller was written.
create function @.onecdc_require_loaded(object text, start timestamp, retirements integer)
returns boolean
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp
as $function$
declare
    state record;
    cause text;
    remedy text;
begin
    select absent_from_metadata, is_excluded, last_full_load_dt, full_load_is_required, doubt, since,
        own.retirements <> $3 as is_caller_outdated,
        exists (
            select from @.onecdc_dead_letters as letter
            where letter.object = $1 and letter.closed_at is null
        ) as has_dead_letters
    into state from @.onecdc_metadata_objects as own where object_full_name = $1;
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
        cause := format('`since` leaves out its history before %s', state.since);
        remedy := 'Remove `since` from the source, and onecdc loads the rest.';
    elsif state.has_dead_letters then
        cause := 'it is not fully loaded: some of its entries are dead letters';
        remedy := 'See `onecdc dead-letters list`.';
    elsif state.is_caller_outdated then
        cause := 'a type or its key has changed, and this query still reads the former table or column';
        remedy := 'Run `onecdc sync` with all of the sources, which makes the functions anew.';
    else
        return true;
    end if;
    raise object_not_in_prerequisite_state using
        message = format(
            '%s in the schema %s would give a partial result, because %s', object,
            (
                select relnamespace::regnamespace from pg_class
                where oid = (select tableoid from @.onecdc_source)
            ),
            cause
        ),
        hint = coalesce(remedy, format('Run `onecdc load %s`, or wait for its load to end.', object));
end
$function$;

-- Stands for a source that a union of sources cannot do without, and that has no such table yet,
-- or no longer publishes it.
create function @.onecdc_require_table(source text, object text) returns boolean
language plpgsql stable parallel safe as $function$
begin
    raise object_not_in_prerequisite_state using
        message = format(
            '%s would give a partial result, because it is not fully loaded in the source %s',
            object, source
        ),
        hint = format(
            'Run `onecdc load %1$s`. If that base no longer has it, run '
            '`onecdc objects drop %1$s --source %2$s`.', object, source
        );
end
$function$;

-- Raises an error if one of a posting's `subconto` is under a name that none of the chart's `items` has.
-- A kind that had no name is stored under its GUID.
create function @.onecdc_require_kinds(register text, chart text, items text, subconto jsonb)
returns jsonb language plpgsql stable strict parallel safe as $function$
declare
    kind text;
begin
    execute format(
        'select kind.name from jsonb_object_keys($1) as kind (name) where strpos(kind.name, ''-'') = 0
         except select "PredefinedDataName"::text from %s', items::regclass
    ) into kind using subconto;
    if kind is null then
        return null;
    end if;
    raise object_not_in_prerequisite_state using
        message = format(
            '%s would give a partial result, because its postings have a kind of subconto named %s, '
            'and %s has no such predefined name', register, kind, chart
        ),
        hint = format('The kind has probably been renamed. Run `onecdc load %s %s`.', chart, register);
end
$function$;

-- `to_char` is stable only for the formats that depend on a locale. Marts need an immutable one.
create function @.onecdc_date_text(moment timestamp) returns text
language sql immutable strict parallel safe
as $function$ select pg_catalog.to_char(moment, 'DD.MM.YYYY HH24:MI:SS') $function$;

-- When the object was last known to be current: by its load, its watcher, or the slowest node.
create function @.onecdc_last_poll(object text) returns timestamptz
language sql stable security definer set search_path = pg_catalog, pg_temp as $function$
    select greatest(
        last_full_load_dt,
        (select polled_at from @.onecdc_watched_objects as watched where watched.object = $1),
        (select min(polled_at) from @.onecdc_exchange_nodes where is_in_feed and exchange_name <> '')
    )
    from @.onecdc_metadata_objects where object_full_name = $1
$function$;
