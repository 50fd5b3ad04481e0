SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA marts;
CREATE SCHEMA onecdc;
CREATE SCHEMA onecdc_marts;
CREATE SCHEMA onecdc_versions;
CREATE SCHEMA onecdc_views;
COMMENT ON SCHEMA onecdc_views IS 'Made by onecdc, whose queue is in onecdc, for the prefix ''''. Keep this comment';
CREATE SCHEMA pos;
CREATE SCHEMA reports;
CREATE SCHEMA "Документ";
COMMENT ON SCHEMA "Документ" IS 'Made by onecdc, whose queue is in onecdc, for the prefix ''''. Keep this comment';
CREATE SCHEMA "Справочник";
COMMENT ON SCHEMA "Справочник" IS 'Made by onecdc, whose queue is in onecdc, for the prefix ''''. Keep this comment';
CREATE FUNCTION onecdc.onecdc_announce_control() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_notify('onecdc', '');
    return null;
end
$$;
CREATE FUNCTION onecdc.onecdc_announce_stamp() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_notify('onecdc', tg_table_schema);
    return null;
end
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE onecdc.onecdc_jobs (
    id bigint NOT NULL,
    run_id bigint,
    routine text,
    source text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    arguments jsonb NOT NULL,
    priority integer NOT NULL,
    state text DEFAULT 'waiting'::text NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    worker text,
    lease_until timestamp with time zone,
    due_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    progress jsonb DEFAULT '{}'::jsonb NOT NULL,
    row_count bigint DEFAULT 0 NOT NULL,
    expected_row_count bigint,
    error text,
    queued_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT onecdc_jobs_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'running'::text, 'done'::text, 'failed'::text, 'cancelled'::text])))
);
CREATE FUNCTION onecdc.onecdc_claim_jobs(claimant text, term interval, sources text[], limits integer[], kinds text[], chosen bigint[], most integer) RETURNS SETOF onecdc.onecdc_jobs
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_advisory_xact_lock(hashtext('onecdc claim'));
    for claim in 1..most loop
        return query with full_sources as (
            select source from "onecdc".onecdc_jobs where state = 'running' group by source
            having count(*) >= limits[array_position(sources, source)]
        ), claimed as (
            update "onecdc".onecdc_jobs
            set state = 'running', attempts = attempts + 1, worker = claimant,
                lease_until = clock_timestamp() + term
            where id = (
                select id from "onecdc".onecdc_jobs as job
                where state = 'waiting' and kind = any (kinds)
                    and limits[array_position(sources, source)] > 0
                    and source not in (table full_sources)
                    and coalesce(id = any (chosen), due_at <= clock_timestamp())
                    -- On each source, the runs of one routine take turns.
                    and not exists (
                        select from "onecdc".onecdc_jobs as other
                        where other.routine = job.routine and other.source = job.source
                            and other.finished_at is null and other.run_id <> job.run_id
                            and (other.run_id < job.run_id or other.state = 'running')
                    )
                order by priority, id limit 1 for update skip locked
            )
            returning *
        ), recorded as (
            insert into "onecdc".onecdc_job_attempts (job_id, attempt, worker)
            select id, attempts, worker from claimed
        )
        select * from claimed;
        exit when not found;
    end loop;
end
$$;
CREATE FUNCTION onecdc.onecdc_date_text(moment timestamp without time zone) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$ select pg_catalog.to_char(moment, 'DD.MM.YYYY HH24:MI:SS') $$;
CREATE FUNCTION onecdc.onecdc_draw_stamp() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    execute format(
        'update %I.onecdc_source
         set stamp = greatest(clock_timestamp(), stamp + interval ''1 microsecond'')',
        tg_table_schema
    );
    return null;
end
$$;
CREATE FUNCTION onecdc.onecdc_first_news(tables text[], on_full_load boolean, since timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '200ms'
    AS $_$
declare
    followed regclass;
    stamp timestamptz;
    earliest timestamptz;
begin
    for followed in
        select own.oid from "onecdc".onecdc_metadata_objects as listed
        join pg_catalog.pg_class as ledger on ledger.oid = listed.tableoid
        join pg_catalog.pg_class as own
            on own.relnamespace = ledger.relnamespace and own.relname = object_full_name_en::name
        where object_full_name_en = any (tables)
    loop
        execute format(
            'select min(merged_on) from %s
             where merged_on > $1 and ($2 or exchange_message_no is distinct from 0)', followed
        ) into stamp using coalesce(since, '-infinity'), on_full_load;
        earliest := least(earliest, stamp);
    end loop;
    return earliest;
exception when lock_not_available then
    return coalesce(earliest, now());
end
$_$;
CREATE FUNCTION onecdc.onecdc_is_python_handler(handler jsonb) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN (((handler ->> 'update_on'::text) IS NOT NULL) AND ((COALESCE((handler ->> 'epoch'::text), '0'::text) = '0'::text) OR jsonb_path_exists(handler, '$."update_on"[*]?(@ like_regex "^[^.]+$")'::jsonpath)));
CREATE FUNCTION onecdc.onecdc_known_moment(name text, moment timestamp with time zone, start timestamp without time zone DEFAULT NULL::timestamp without time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    known_since timestamptz := (
        select greatest(started_at, complete_since) from "onecdc".onecdc_versions
        where table_name = name and started_at is not null
    );
    shortfall record;
begin
    if known_since is null then
        raise 'the table % keeps no versions', name
            using hint = 'Give its name in the database, as `onecdc objects` shows it.';
    elsif moment < known_since then
        raise 'the versions of % begin at %', name, known_since;
    end if;
    select closed_at,
        case lacks
            when 'history' then format('its rows dated before %s, because of `since`', dated_before)
            when 'column' then format('values of %s', column_name)
            else 'rows'
        end as lacked,
        case
            when lacks = 'history' then 'If the query needs no such dates, give its first date as the third argument.'
            when closed_at is null then format('Run `onecdc load %s`, or wait for its load to end.', object)
            else 'Choose a later moment.'
        end as remedy
    into shortfall
    from "onecdc".onecdc_shortfalls as own join "onecdc".onecdc_versions using (object)
    where onecdc_versions.table_name = name and (closed_at is null or moment < closed_at)
        and case lacks
            when 'entries' then true
            when 'history' then moment >= opened_at and dated_before > coalesce(start, '-infinity')
            when 'section' then own.table_name = name
            -- Until its load began, the column had no values at all.
            when 'column' then own.table_name = name and moment >= opened_at
        end
    order by lacks = 'history', closed_at desc limit 1;
    if not found then
        return moment;
    elsif shortfall.closed_at is not null then
        raise 'a load of % ended at %, and until then it lacked %', name, shortfall.closed_at, shortfall.lacked
            using hint = shortfall.remedy;
    end if;
    raise '% is not fully loaded: it lacks %', name, shortfall.lacked using hint = shortfall.remedy;
end
$$;
CREATE FUNCTION onecdc.onecdc_last_poll(object text) RETURNS timestamp with time zone
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    select greatest(
        last_full_load_dt,
        (select polled_at from "onecdc".onecdc_watched_objects as watched where watched.object = $1),
        (select min(polled_at) from "onecdc".onecdc_exchange_nodes where is_in_feed and exchange_name <> '')
    )
    from "onecdc".onecdc_metadata_objects where object_full_name = $1
$_$;
CREATE FUNCTION onecdc.onecdc_note_delete() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
begin
    if exists (select from pg_attribute where attrelid = tg_relid and attname = tg_argv[0]) then
        execute format(
            'update %I.onecdc_metadata_objects
             set doubt = ''rows that exist in 1C were deleted from its table'', doubted_at = null
             where object_full_name_en = $1 and exists (select from deleted where %I is null)',
            tg_table_schema, tg_argv[0]
        ) using tg_table_name;
    end if;
    return null;
end
$_$;
CREATE FUNCTION onecdc.onecdc_note_edited_mart() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    with edited as (
        update "onecdc".onecdc_marts set fingerprint = null
        where fingerprint is not null and to_regclass(storage) = tg_relid
        returning schema_name || '.' || name
    )
    update "onecdc".onecdc_handlers set full_rebuild_is_required = true where name in (table edited);
    return null;
end
$$;
CREATE FUNCTION onecdc.onecdc_note_lost_images() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
declare
    last_lost timestamptz;
begin
    if tg_op = 'TRUNCATE' then
        execute format('select stamp from %I.onecdc_source', tg_table_schema) into last_lost;
    else
        last_lost := (select max(onecdc_to) from lost);
    end if;
    execute format(
        'update %I.onecdc_followed set whole_since = $1 where images = $2 and whole_since < $1',
        tg_table_schema
    ) using last_lost, tg_table_name::text;
    return null;
end
$_$;
CREATE FUNCTION onecdc.onecdc_note_truncate() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
begin
    execute format(
        'update %I.onecdc_metadata_objects
         set full_load_is_required = true, full_load_asked_at = null, generation = generation + 1,
            doubt = ''its table was truncated'', doubted_at = null
         where object_full_name_en = $1', tg_table_schema
    ) using tg_table_name;
    return null;
end
$_$;
CREATE FUNCTION onecdc.onecdc_refuse_older() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    if starts_with(current_setting('application_name'), 'onecdc-rs ')
        and coalesce(current_setting('onecdc.format', true), '') = ''
    then
        raise object_not_in_prerequisite_state
            using message = 'a newer onecdc has upgraded this schema: stop this process';
    end if;
    return null;
end
$$;
CREATE FUNCTION onecdc.onecdc_refuse_older_worker() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    if starts_with(current_setting('application_name'), 'onecdc-rs ')
        and coalesce(current_setting('onecdc.format', true), '') = ''
    then
        raise object_not_in_prerequisite_state
            using message = 'a newer onecdc has upgraded this schema: stop this process';
    end if;
    return null;
end
$$;
CREATE FUNCTION onecdc.onecdc_require_kinds(register text, chart text, items text, subconto jsonb) RETURNS jsonb
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    AS $_$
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
$_$;
CREATE FUNCTION onecdc.onecdc_require_loaded(object text, start timestamp without time zone, retirements integer) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
declare
    state record;
    cause text;
    remedy text;
begin
    select absent_from_metadata, is_excluded, last_full_load_dt, full_load_is_required, doubt, since,
        own.retirements <> $3 as is_caller_outdated,
        exists (
            select from "onecdc".onecdc_dead_letters as letter
            where letter.object = $1 and letter.closed_at is null
        ) as has_dead_letters
    into state from "onecdc".onecdc_metadata_objects as own where object_full_name = $1;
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
                where oid = (select tableoid from "onecdc".onecdc_source)
            ),
            cause
        ),
        hint = coalesce(remedy, format('Run `onecdc load %s`, or wait for its load to end.', object));
end
$_$;
CREATE FUNCTION onecdc.onecdc_require_table(source text, object text) RETURNS boolean
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    AS $_$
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
$_$;
CREATE FUNCTION onecdc.onecdc_save_images() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
declare
    images regclass := to_regclass(format('%I.%I', tg_table_schema, tg_argv[0]));
    columns text := (
        select string_agg(quote_ident(attname), ', ')
        from pg_attribute as own join pg_attribute as image using (attname)
        where own.attrelid = tg_relid and own.attnum > 0 and not own.attisdropped
            and image.attrelid = images
            and (tg_nargs < 3 or (own.atttypid, own.atttypmod) = (image.atttypid, image.atttypmod))
    );
    stamp timestamptz;
begin
    if tg_nargs = 3 and (images is null or tg_op = 'TRUNCATE') then
        return null;
    elsif images is null then
        raise undefined_table using message = format('relation "%s" does not exist', tg_argv[0]);
    end if;
    execute format('select stamp from %I.onecdc_source', tg_table_schema) into stamp;
    -- Nobody has seen a row that this very stamp wrote.
    execute format(
        'insert into %s (onecdc_from, onecdc_to, %s)
         select greatest(merged_on, $1), $2, %2$s from %s where greatest(merged_on, $1) < $2',
        images, columns, case tg_op when 'TRUNCATE' then tg_relid::regclass::text else 'replaced' end
    ) using tg_argv[1]::timestamptz, stamp;
    return null;
end
$_$;
CREATE FUNCTION onecdc.onecdc_serve_python_handler() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    head timestamptz := (select stamp from "onecdc".onecdc_source);
begin
    insert into "onecdc".onecdc_writes_in_process (id, owner, object_name, started_at, heartbeat_at)
    select 'onecdc-rs ' || md5(followed), 'onecdc-rs', followed, head, 'infinity'
    from unnest(new.update_on) as followed
    where not exists (
        select from "onecdc".onecdc_writes_in_process where id = 'onecdc-rs ' || md5(followed)
    )
    order by followed on conflict do nothing;
    -- A row that another loop holds only ends this window sooner.
    update "onecdc".onecdc_writes_in_process set started_at = head where id in (
        select id from "onecdc".onecdc_writes_in_process
        where owner = 'onecdc-rs' and object_name = any (new.update_on) and started_at < head
        for update skip locked
    );
    if (new.last_run_at, new.update_on, new.on_full_load)
        is distinct from (old.last_run_at, old.update_on, old.on_full_load)
    then
        new.checked_until := null;
    end if;
    if new.checked_until is distinct from head and new.last_run_at is not null then
        new.update_requested_at := coalesce(new.update_requested_at, "onecdc".onecdc_first_news(
            new.update_on, new.on_full_load, greatest(new.last_run_at, new.checked_until)
        ));
        new.checked_until := head;
    end if;
    return new;
end
$$;
CREATE FUNCTION onecdc.onecdc_stamp_python_write() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    update "onecdc".onecdc_source set stamp = greatest(clock_timestamp(), stamp + interval '1 microsecond');
    return null;
end
$$;
CREATE FUNCTION onecdc.onecdc_stamp_row() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    stamp timestamptz;
begin
    execute format('select stamp from %I.onecdc_source', tg_table_schema) into stamp;
    -- A change of the rules writes a row once for each column, all under one stamp.
    if new.merged_on is distinct from stamp then
        new.merged_on := stamp;
        new.exchange_message_no := -2;
    end if;
    return new;
end
$$;
CREATE FUNCTION onecdc.onecdc_untyped_id(key jsonb, type_places integer[]) RETURNS uuid
    LANGUAGE sql IMMUTABLE
    AS $$
    select md5(jsonb_agg(part order by place)::text)::uuid
    from jsonb_array_elements(key) with ordinality as parts (part, place)
    where place <> all (type_places)
$$;
CREATE FUNCTION onecdc_views.presentation(text, text, uuid) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$declare query text := E'{"onecdc Catalog_Номенклатура":"select (select coalesce(\\"the target\\".\\"Description\\"::text, \\"the target\\".\\"Code\\"::text) from \\"onecdc\\".\\"Catalog_Nomenklatura\\" as \\"the target\\" where \\"the target\\".\\"Ref_Key\\" = $1 and \\"the target\\".\\"gone_on\\" is null)","onecdc Document_ЗаказКлиента":"select (select case when \\"the target\\".\\"Ref_Key\\" is not null then ''ЗаказКлиента'' || coalesce('' '' || \\"the target\\".\\"Number\\"::text, '''') || '' от '' || \\"onecdc\\".\\"onecdc_date_text\\"(\\"the target\\".\\"Date\\") end from \\"onecdc\\".\\"Document_ZakazKlienta\\" as \\"the target\\" where \\"the target\\".\\"Ref_Key\\" = $1 and \\"the target\\".\\"gone_on\\" is null)"}'::jsonb ->> ($1 || ' ' || $2); presentation text; begin if query is not null then execute query into presentation using $3; end if; return presentation; end$_$;
CREATE TABLE onecdc_marts.prices_rows_74b75195 (
    name character varying,
    price numeric,
    onecdc_id bigint NOT NULL,
    onecdc_hash bigint NOT NULL,
    onecdc_stamp timestamp with time zone NOT NULL,
    onecdc_is_deleted boolean DEFAULT false NOT NULL,
    onecdc_is_new boolean DEFAULT false NOT NULL,
    onecdc_is_from_load boolean DEFAULT false NOT NULL
);
CREATE VIEW marts.prices AS
 SELECT prices_rows_74b75195.name,
    prices_rows_74b75195.price
   FROM onecdc_marts.prices_rows_74b75195
  WHERE (NOT prices_rows_74b75195.onecdc_is_deleted);
CREATE TABLE onecdc."Catalog_Nomenklatura" (
    "Ref_Key" uuid NOT NULL,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Code" character varying,
    "Description" character varying,
    "Predefined" boolean,
    "PredefinedDataName" character varying,
    "Artikul" character varying,
    "Tsena" numeric,
    "Ves" numeric,
    "Usluga" boolean,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone,
    gone_on timestamp with time zone
);
COMMENT ON TABLE onecdc."Catalog_Nomenklatura" IS 'Catalog_Номенклатура';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."DataVersion" IS 'DataVersion';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."DeletionMark" IS 'DeletionMark';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Code" IS 'Code';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Description" IS 'Description';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Predefined" IS 'Predefined';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."PredefinedDataName" IS 'PredefinedDataName';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Artikul" IS 'Артикул';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Tsena" IS 'Цена';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Ves" IS 'Вес';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Usluga" IS 'Услуга';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Versiya" IS 'Версия';
CREATE TABLE onecdc."Document_ZakazKlienta" (
    "Ref_Key" uuid NOT NULL,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Number" character varying,
    "Date" timestamp without time zone,
    "Posted" boolean,
    "Kontragent_Key" uuid,
    "SummaDokumenta" numeric,
    "Kommentarij" character varying,
    "Osnovanie" character varying,
    "Versiya" bigint,
    "Osnovanie_Type" character varying,
    "Osnovanie_Guid" uuid,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone,
    gone_on timestamp with time zone
);
COMMENT ON TABLE onecdc."Document_ZakazKlienta" IS 'Document_ЗаказКлиента';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."DataVersion" IS 'DataVersion';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."DeletionMark" IS 'DeletionMark';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Number" IS 'Number';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Date" IS 'Date';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Posted" IS 'Posted';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Kontragent_Key" IS 'Контрагент_Key → Catalog_Контрагенты';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."SummaDokumenta" IS 'СуммаДокумента';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Kommentarij" IS 'Комментарий';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Osnovanie" IS 'Основание';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Versiya" IS 'Версия';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Osnovanie_Type" IS 'Основание_Type';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Osnovanie_Guid" IS 'Основание_Guid';
CREATE TABLE onecdc."Document_ZakazKlienta_EtapyOplaty" (
    "Ref_Key" uuid NOT NULL,
    "LineNumber" bigint NOT NULL,
    "DataPlatezha" timestamp without time zone,
    "SummaPlatezha" numeric,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone,
    gone_on timestamp with time zone
);
COMMENT ON TABLE onecdc."Document_ZakazKlienta_EtapyOplaty" IS 'Document_ЗаказКлиента_ЭтапыОплаты';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."LineNumber" IS 'LineNumber';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."DataPlatezha" IS 'ДатаПлатежа';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."SummaPlatezha" IS 'СуммаПлатежа';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."Versiya" IS 'Версия';
CREATE TABLE onecdc."Document_ZakazKlienta_Tovary" (
    "Ref_Key" uuid NOT NULL,
    "LineNumber" bigint NOT NULL,
    "Nomenklatura_Key" uuid,
    "Kolichestvo" numeric,
    "Tsena" numeric,
    "Summa" numeric,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone,
    gone_on timestamp with time zone
);
COMMENT ON TABLE onecdc."Document_ZakazKlienta_Tovary" IS 'Document_ЗаказКлиента_Товары';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."LineNumber" IS 'LineNumber';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Nomenklatura_Key" IS 'Номенклатура_Key → Catalog_Номенклатура';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Kolichestvo" IS 'Количество';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Tsena" IS 'Цена';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Summa" IS 'Сумма';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Versiya" IS 'Версия';
CREATE TABLE onecdc.onecdc_alert_state (
    is_the_row boolean DEFAULT true NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    problems jsonb DEFAULT '[]'::jsonb NOT NULL,
    CONSTRAINT onecdc_alert_state_is_the_row_check CHECK (is_the_row)
);
CREATE TABLE onecdc.onecdc_alerts (
    number bigint NOT NULL,
    message jsonb NOT NULL,
    raised_at timestamp with time zone DEFAULT now() NOT NULL,
    sender text,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    error text,
    delivered_at timestamp with time zone
);
ALTER TABLE onecdc.onecdc_alerts ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_alerts_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_confirmations (
    entry_id uuid NOT NULL,
    stamp timestamp with time zone NOT NULL,
    data_version text
)
WITH (fillfactor='80');
CREATE TABLE onecdc.onecdc_cursors (
    handler character varying(255) NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    key_shape text NOT NULL,
    stamp timestamp with time zone,
    key text[],
    until timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_dead_letters (
    id bigint NOT NULL,
    entry_id uuid NOT NULL,
    object text NOT NULL,
    key jsonb NOT NULL,
    cause text NOT NULL,
    xml text,
    message_no bigint NOT NULL,
    parked_at timestamp with time zone NOT NULL,
    closed_at timestamp with time zone,
    first_parked_at timestamp with time zone
);
ALTER TABLE onecdc.onecdc_dead_letters ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_dead_letters_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_document_types (
    name text NOT NULL,
    since timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_errors (
    node text NOT NULL,
    error text NOT NULL,
    noted_at timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_exchange_nodes (
    queue_guid character varying(64) NOT NULL,
    exchange_name character varying(255),
    reader_owner character varying(255),
    reader_heartbeat_at timestamp with time zone,
    code text,
    epoch bigint DEFAULT 0 NOT NULL,
    lease_until timestamp with time zone,
    committed_no bigint,
    received_no bigint,
    selecting_since timestamp with time zone,
    packet_since timestamp with time zone,
    polled_at timestamp with time zone,
    last_packet_at timestamp with time zone,
    last_error text,
    first_packet_stamp timestamp with time zone
);
CREATE TABLE onecdc.onecdc_extract_columns (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    source_name text NOT NULL,
    identifier text NOT NULL
);
CREATE TABLE onecdc.onecdc_followed (
    images text NOT NULL,
    table_name text NOT NULL,
    whole_since timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_handlers (
    name character varying(255) NOT NULL,
    enabled boolean NOT NULL,
    last_run_at timestamp with time zone,
    last_error character varying,
    update_on character varying[],
    on_full_load boolean DEFAULT true NOT NULL,
    update_requested_at timestamp with time zone,
    full_rebuild_is_required boolean DEFAULT false NOT NULL,
    last_full_rebuild_dt timestamp with time zone,
    lease_owner character varying(255),
    lease_heartbeat_at timestamp with time zone,
    last_full_rebuild_minutes double precision,
    rebuild_cursor character varying(255),
    epoch bigint DEFAULT 0 NOT NULL,
    lease_until timestamp with time zone,
    behind_since timestamp with time zone,
    rebuild_started_at timestamp with time zone,
    waits_for text,
    inputs text[],
    checked_until timestamp with time zone
);
CREATE TABLE onecdc.onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a (
    onecdc_from timestamp with time zone NOT NULL,
    onecdc_to timestamp with time zone NOT NULL,
    "Ref_Key" uuid,
    "LineNumber" bigint,
    "Nomenklatura_Key" uuid,
    "Kolichestvo" numeric,
    "Tsena" numeric,
    "Summa" numeric,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone,
    gone_on timestamp with time zone
);
ALTER TABLE ONLY onecdc.onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a REPLICA IDENTITY FULL;
COMMENT ON TABLE onecdc.onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a IS 'Earlier rows of Document_ZakazKlienta_Tovary';
CREATE TABLE onecdc.onecdc_images_76e00c6e26b14285bf082e01162d8a14 (
    onecdc_from timestamp with time zone NOT NULL,
    onecdc_to timestamp with time zone NOT NULL,
    "Ref_Key" uuid,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Number" character varying,
    "Date" timestamp without time zone,
    "Posted" boolean,
    "Kontragent_Key" uuid,
    "SummaDokumenta" numeric,
    "Kommentarij" character varying,
    "Osnovanie" character varying,
    "Versiya" bigint,
    "Osnovanie_Type" character varying,
    "Osnovanie_Guid" uuid,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone,
    gone_on timestamp with time zone
);
ALTER TABLE ONLY onecdc.onecdc_images_76e00c6e26b14285bf082e01162d8a14 REPLICA IDENTITY FULL;
COMMENT ON TABLE onecdc.onecdc_images_76e00c6e26b14285bf082e01162d8a14 IS 'Earlier rows of Document_ZakazKlienta';
CREATE TABLE onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 (
    onecdc_from timestamp with time zone NOT NULL,
    onecdc_to timestamp with time zone NOT NULL,
    "Ref_Key" uuid,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Code" character varying,
    "Description" character varying,
    "Predefined" boolean,
    "PredefinedDataName" character varying,
    "Artikul" character varying,
    "Tsena" numeric,
    "Ves" numeric,
    "Usluga" boolean,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone,
    gone_on timestamp with time zone
);
ALTER TABLE ONLY onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 REPLICA IDENTITY FULL;
COMMENT ON TABLE onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 IS 'Earlier rows of Catalog_Nomenklatura';
CREATE TABLE onecdc.onecdc_images_d07cf9c104114b769600174643af08dc (
    onecdc_from timestamp with time zone NOT NULL,
    onecdc_to timestamp with time zone NOT NULL,
    "Ref_Key" uuid,
    "LineNumber" bigint,
    "DataPlatezha" timestamp without time zone,
    "SummaPlatezha" numeric,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone,
    gone_on timestamp with time zone
);
ALTER TABLE ONLY onecdc.onecdc_images_d07cf9c104114b769600174643af08dc REPLICA IDENTITY FULL;
COMMENT ON TABLE onecdc.onecdc_images_d07cf9c104114b769600174643af08dc IS 'Earlier rows of Document_ZakazKlienta_EtapyOplaty';
CREATE TABLE onecdc.onecdc_import_files (
    import text NOT NULL,
    file text NOT NULL,
    modified_at timestamp with time zone NOT NULL,
    size bigint NOT NULL,
    tried_at timestamp with time zone DEFAULT now() NOT NULL,
    error text
);
CREATE TABLE onecdc.onecdc_import_loads (
    import text NOT NULL,
    table_name text NOT NULL,
    day date NOT NULL,
    file text NOT NULL,
    modified_at timestamp with time zone NOT NULL,
    fingerprint text NOT NULL,
    row_count bigint NOT NULL,
    loaded_at timestamp with time zone DEFAULT now() NOT NULL,
    after_script bigint NOT NULL
);
CREATE TABLE onecdc.onecdc_import_scripts (
    import text NOT NULL,
    id bigint NOT NULL,
    script text NOT NULL,
    job_id bigint NOT NULL,
    finished_at timestamp with time zone DEFAULT now() NOT NULL,
    duration interval NOT NULL,
    error text
);
ALTER TABLE onecdc.onecdc_import_scripts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_import_scripts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_job_attempts (
    job_id bigint NOT NULL,
    attempt bigint NOT NULL,
    worker text NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    finished_at timestamp with time zone,
    error text
);
ALTER TABLE onecdc.onecdc_jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_jobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_leftovers (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    column_name text NOT NULL,
    source text NOT NULL,
    last_run bigint
);
CREATE TABLE onecdc.onecdc_runs (
    id bigint NOT NULL,
    routine text NOT NULL,
    started_by text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    scheduled_for timestamp with time zone,
    worker text NOT NULL
);
CREATE VIEW onecdc.onecdc_run_totals AS
 SELECT run.id,
    run.routine,
    run.started_by,
    run.started_at,
    run.scheduled_for,
    run.worker,
    totals.items,
    totals.done,
    totals.failed,
    totals.row_count,
    totals.finished_at
   FROM onecdc.onecdc_runs run,
    LATERAL ( SELECT count(*) AS items,
            count(*) FILTER (WHERE (onecdc_jobs.state = 'done'::text)) AS done,
            count(*) FILTER (WHERE (onecdc_jobs.state = ANY (ARRAY['failed'::text, 'cancelled'::text]))) AS failed,
            (COALESCE(sum(onecdc_jobs.row_count), (0)::numeric))::bigint AS row_count,
                CASE
                    WHEN (count(*) = count(onecdc_jobs.finished_at)) THEN COALESCE(max(onecdc_jobs.finished_at), run.started_at)
                    ELSE NULL::timestamp with time zone
                END AS finished_at
           FROM onecdc.onecdc_jobs
          WHERE (onecdc_jobs.run_id = run.id)) totals;
CREATE VIEW onecdc.onecdc_listed_runs AS
 SELECT run.id,
    run.routine,
    run.started_by,
    run.started_at,
    run.scheduled_for,
    run.worker,
    run.items,
    run.done,
    run.failed,
    run.row_count,
    run.finished_at,
    ( SELECT count(*) AS count
           FROM onecdc.onecdc_jobs
          WHERE ((onecdc_jobs.run_id = run.id) AND (onecdc_jobs.state = 'cancelled'::text) AND ((onecdc_jobs.attempts > 0) OR (onecdc_jobs.error IS NULL)))) AS cancelled
   FROM onecdc.onecdc_run_totals run;
CREATE TABLE onecdc.onecdc_marts (
    schema_name text NOT NULL,
    name text NOT NULL,
    fingerprint uuid,
    layout uuid,
    key_layout text,
    storage text,
    positions jsonb DEFAULT '{}'::jsonb NOT NULL,
    stamp timestamp with time zone,
    refreshed_at timestamp with time zone,
    refresh_seconds double precision,
    parts text[] DEFAULT '{}'::text[] NOT NULL,
    images text,
    images_since timestamp with time zone,
    indexes jsonb DEFAULT '[]'::jsonb NOT NULL,
    build_seconds double precision
);
CREATE TABLE onecdc.onecdc_metadata (
    version uuid NOT NULL,
    document bytea NOT NULL,
    fetched_at timestamp with time zone NOT NULL,
    mismatches text[] NOT NULL
);
CREATE TABLE onecdc.onecdc_metadata_objects (
    object_full_name character varying NOT NULL,
    object_full_name_en character varying,
    object_name character varying,
    object_type character varying,
    fields jsonb,
    fields_en jsonb,
    full_load_is_required boolean,
    last_full_load_dt timestamp with time zone,
    last_full_load_rows_modified integer,
    last_full_load_minutes double precision,
    full_load_owner character varying,
    full_load_heartbeat_at timestamp with time zone,
    absent_from_metadata boolean,
    merged_on timestamp with time zone,
    owner_name character varying,
    declaration jsonb,
    metadata_version uuid,
    is_adopted boolean DEFAULT false NOT NULL,
    is_in_feed boolean DEFAULT false NOT NULL,
    full_load_asked_at timestamp with time zone,
    is_outdated boolean DEFAULT false NOT NULL,
    gone_column text,
    is_excluded boolean DEFAULT false NOT NULL,
    excluded_columns text[] DEFAULT '{}'::text[] NOT NULL,
    hashed_columns jsonb DEFAULT '{}'::jsonb NOT NULL,
    generation integer DEFAULT 0 NOT NULL,
    retirements integer DEFAULT 0 NOT NULL,
    doubt text,
    doubted_at timestamp with time zone,
    since timestamp without time zone
);
CREATE TABLE onecdc.onecdc_migrations (
    component text NOT NULL,
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE onecdc.onecdc_name_claims (
    scope character varying(255) NOT NULL,
    source_name character varying(255) NOT NULL,
    identifier character varying(63) NOT NULL,
    claimed_at timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_notices (
    owner text NOT NULL,
    subject_hash text NOT NULL,
    subject text NOT NULL,
    message text NOT NULL,
    raised_at timestamp with time zone DEFAULT now() NOT NULL,
    is_dismissed boolean DEFAULT false NOT NULL,
    CONSTRAINT onecdc_notices_check CHECK ((subject_hash = md5(subject)))
);
CREATE TABLE onecdc.onecdc_processes (
    worker text NOT NULL,
    reloads_asked bigint DEFAULT 0 NOT NULL,
    reloads_answered bigint DEFAULT 0 NOT NULL,
    settings_error text,
    needs_restart boolean NOT NULL
);
CREATE TABLE onecdc.onecdc_published_tables (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    storage text NOT NULL,
    key text[] NOT NULL,
    stamp timestamp with time zone NOT NULL,
    is_withheld boolean DEFAULT false NOT NULL,
    reads jsonb,
    hashing text,
    erase_until timestamp with time zone,
    erases_for_rule boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT now()
);
CREATE TABLE onecdc.onecdc_purged (
    entry_id uuid NOT NULL,
    object text NOT NULL,
    recorder text,
    dates timestamp without time zone[] DEFAULT '{}'::timestamp without time zone[] NOT NULL,
    purged_at timestamp with time zone DEFAULT now() NOT NULL,
    type_places integer[],
    untyped_id uuid
);
CREATE VIEW onecdc.onecdc_python_handlers AS
 SELECT handler.name,
    handler.enabled,
    handler.last_run_at,
    handler.last_error,
    handler.update_on,
    handler.on_full_load,
    handler.full_rebuild_is_required,
    handler.last_full_rebuild_dt,
    handler.last_full_rebuild_minutes,
    handler.rebuild_cursor,
    handler.lease_owner,
    handler.update_requested_at,
    handler.checked_until,
    COALESCE((handler.lease_heartbeat_at > (now() - '00:01:00'::interval)), false) AS is_running,
    (handler.full_rebuild_is_required OR (handler.rebuild_cursor IS NOT NULL)) AS is_rebuilding
   FROM onecdc.onecdc_handlers handler
  WHERE onecdc.onecdc_is_python_handler(to_jsonb(handler.*));
CREATE TABLE onecdc.onecdc_replicator_log (
    id bigint NOT NULL,
    exchange character varying,
    object character varying,
    type character varying,
    message_no bigint,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    inserted_row_count integer,
    updated_row_count integer,
    deleted_row_count integer,
    total_time numeric,
    job_id bigint
);
CREATE SEQUENCE onecdc.onecdc_replicator_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE onecdc.onecdc_replicator_log_id_seq OWNED BY onecdc.onecdc_replicator_log.id;
CREATE TABLE onecdc.onecdc_rereads (
    entry_id uuid NOT NULL,
    object text NOT NULL,
    key jsonb NOT NULL,
    due_at timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_routines (
    name text NOT NULL,
    first_seen_at timestamp with time zone NOT NULL,
    first_run_at timestamp with time zone,
    fired_through timestamp with time zone
);
ALTER TABLE onecdc.onecdc_runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_shortfalls (
    object text NOT NULL,
    table_name text NOT NULL,
    lacks text NOT NULL,
    column_name text,
    dated_before timestamp without time zone,
    opened_at timestamp with time zone NOT NULL,
    closed_at timestamp with time zone,
    id bigint NOT NULL,
    CONSTRAINT onecdc_shortfalls_lacks_check CHECK ((lacks = ANY (ARRAY['entries'::text, 'history'::text, 'section'::text, 'column'::text])))
);
ALTER TABLE onecdc.onecdc_shortfalls ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_shortfalls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_source (
    is_the_row boolean DEFAULT true NOT NULL,
    stamp timestamp with time zone NOT NULL,
    address text,
    rows_changed bigint DEFAULT 0 NOT NULL,
    metadata_version uuid,
    rules text,
    is_listed boolean DEFAULT true NOT NULL,
    keep_versions text[] DEFAULT '{}'::text[] NOT NULL,
    keep_versions_for interval,
    keep_versions_stamp timestamp with time zone,
    CONSTRAINT onecdc_source_is_the_row_check CHECK (is_the_row)
);
CREATE TABLE onecdc.onecdc_source_names (
    name text NOT NULL,
    schema_name text NOT NULL
);
CREATE TABLE onecdc.onecdc_versions (
    table_name text NOT NULL,
    object text NOT NULL,
    images text NOT NULL,
    started_at timestamp with time zone,
    complete_since timestamp with time zone NOT NULL,
    view_digest uuid,
    fingerprint text
);
CREATE TABLE onecdc.onecdc_view_names (
    prefix text NOT NULL,
    scope text NOT NULL,
    subject text NOT NULL,
    name text NOT NULL
);
CREATE TABLE onecdc.onecdc_views (
    prefix text NOT NULL,
    schema_name text NOT NULL,
    name text NOT NULL,
    subject text,
    is_function boolean NOT NULL,
    digest uuid NOT NULL
);
CREATE TABLE onecdc.onecdc_watched_objects (
    object text NOT NULL,
    polled_at timestamp with time zone,
    poll_seconds double precision NOT NULL,
    changed_at timestamp with time zone,
    swept_at timestamp with time zone,
    sweep_began_at timestamp with time zone,
    swept_back_to timestamp without time zone,
    poll_error text,
    sweep_error text
);
CREATE TABLE onecdc.onecdc_writes_in_process (
    id character varying(64) NOT NULL,
    owner character varying(255) NOT NULL,
    object_name character varying(255) NOT NULL,
    started_at timestamp with time zone NOT NULL,
    heartbeat_at timestamp with time zone NOT NULL,
    signal_source character varying(16)
);
CREATE TABLE onecdc_marts.prices_part_69b3ce88 (
    _4 character varying,
    _5 bigint,
    _7 numeric,
    _8 bigint,
    _9 numeric,
    onecdc_hash bigint
)
WITH (fillfactor='90');
ALTER TABLE ONLY onecdc_marts.prices_part_69b3ce88 REPLICA IDENTITY FULL;
ALTER TABLE onecdc_marts.prices_rows_74b75195 ALTER COLUMN onecdc_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc_marts.prices_rows_74b75195_onecdc_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW onecdc_versions."Catalog_Nomenklatura" AS
 SELECT GREATEST(onecdc_images_8456122cb40f4a179611726a11dce804.onecdc_from, ( SELECT onecdc_versions.complete_since
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Catalog_Nomenklatura'::text))) AS valid_from,
    onecdc_images_8456122cb40f4a179611726a11dce804.onecdc_to AS valid_to,
    onecdc_images_8456122cb40f4a179611726a11dce804."Ref_Key",
    onecdc_images_8456122cb40f4a179611726a11dce804."DataVersion",
    onecdc_images_8456122cb40f4a179611726a11dce804."DeletionMark",
    onecdc_images_8456122cb40f4a179611726a11dce804."Code",
    onecdc_images_8456122cb40f4a179611726a11dce804."Description",
    onecdc_images_8456122cb40f4a179611726a11dce804."Predefined",
    onecdc_images_8456122cb40f4a179611726a11dce804."PredefinedDataName",
    onecdc_images_8456122cb40f4a179611726a11dce804."Artikul",
    onecdc_images_8456122cb40f4a179611726a11dce804."Tsena",
    onecdc_images_8456122cb40f4a179611726a11dce804."Ves",
    onecdc_images_8456122cb40f4a179611726a11dce804."Usluga",
    onecdc_images_8456122cb40f4a179611726a11dce804."Versiya",
    onecdc_images_8456122cb40f4a179611726a11dce804.is_deleted_or_empty,
    onecdc_images_8456122cb40f4a179611726a11dce804.exchange_message_no,
    onecdc_images_8456122cb40f4a179611726a11dce804.merged_on,
    onecdc_images_8456122cb40f4a179611726a11dce804.inserted_on,
    onecdc_images_8456122cb40f4a179611726a11dce804.gone_on
   FROM onecdc.onecdc_images_8456122cb40f4a179611726a11dce804
  WHERE (onecdc_images_8456122cb40f4a179611726a11dce804.onecdc_to > ( SELECT onecdc_versions.complete_since
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Catalog_Nomenklatura'::text)))
UNION ALL
 SELECT GREATEST("Catalog_Nomenklatura".merged_on, ( SELECT GREATEST(onecdc_versions.started_at, onecdc_versions.complete_since) AS "greatest"
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Catalog_Nomenklatura'::text))) AS valid_from,
    NULL::timestamp with time zone AS valid_to,
    "Catalog_Nomenklatura"."Ref_Key",
    "Catalog_Nomenklatura"."DataVersion",
    "Catalog_Nomenklatura"."DeletionMark",
    "Catalog_Nomenklatura"."Code",
    "Catalog_Nomenklatura"."Description",
    "Catalog_Nomenklatura"."Predefined",
    "Catalog_Nomenklatura"."PredefinedDataName",
    "Catalog_Nomenklatura"."Artikul",
    "Catalog_Nomenklatura"."Tsena",
    "Catalog_Nomenklatura"."Ves",
    "Catalog_Nomenklatura"."Usluga",
    "Catalog_Nomenklatura"."Versiya",
    "Catalog_Nomenklatura".is_deleted_or_empty,
    "Catalog_Nomenklatura".exchange_message_no,
    "Catalog_Nomenklatura".merged_on,
    "Catalog_Nomenklatura".inserted_on,
    "Catalog_Nomenklatura".gone_on
   FROM onecdc."Catalog_Nomenklatura";
CREATE VIEW onecdc_versions."Document_ZakazKlienta" AS
 SELECT GREATEST(onecdc_images_76e00c6e26b14285bf082e01162d8a14.onecdc_from, ( SELECT onecdc_versions.complete_since
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta'::text))) AS valid_from,
    onecdc_images_76e00c6e26b14285bf082e01162d8a14.onecdc_to AS valid_to,
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Ref_Key",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."DataVersion",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."DeletionMark",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Number",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Date",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Posted",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Kontragent_Key",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."SummaDokumenta",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Kommentarij",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Osnovanie",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Versiya",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Osnovanie_Type",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14."Osnovanie_Guid",
    onecdc_images_76e00c6e26b14285bf082e01162d8a14.is_deleted_or_empty,
    onecdc_images_76e00c6e26b14285bf082e01162d8a14.exchange_message_no,
    onecdc_images_76e00c6e26b14285bf082e01162d8a14.merged_on,
    onecdc_images_76e00c6e26b14285bf082e01162d8a14.inserted_on,
    onecdc_images_76e00c6e26b14285bf082e01162d8a14.gone_on
   FROM onecdc.onecdc_images_76e00c6e26b14285bf082e01162d8a14
  WHERE (onecdc_images_76e00c6e26b14285bf082e01162d8a14.onecdc_to > ( SELECT onecdc_versions.complete_since
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta'::text)))
UNION ALL
 SELECT GREATEST("Document_ZakazKlienta".merged_on, ( SELECT GREATEST(onecdc_versions.started_at, onecdc_versions.complete_since) AS "greatest"
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta'::text))) AS valid_from,
    NULL::timestamp with time zone AS valid_to,
    "Document_ZakazKlienta"."Ref_Key",
    "Document_ZakazKlienta"."DataVersion",
    "Document_ZakazKlienta"."DeletionMark",
    "Document_ZakazKlienta"."Number",
    "Document_ZakazKlienta"."Date",
    "Document_ZakazKlienta"."Posted",
    "Document_ZakazKlienta"."Kontragent_Key",
    "Document_ZakazKlienta"."SummaDokumenta",
    "Document_ZakazKlienta"."Kommentarij",
    "Document_ZakazKlienta"."Osnovanie",
    "Document_ZakazKlienta"."Versiya",
    "Document_ZakazKlienta"."Osnovanie_Type",
    "Document_ZakazKlienta"."Osnovanie_Guid",
    "Document_ZakazKlienta".is_deleted_or_empty,
    "Document_ZakazKlienta".exchange_message_no,
    "Document_ZakazKlienta".merged_on,
    "Document_ZakazKlienta".inserted_on,
    "Document_ZakazKlienta".gone_on
   FROM onecdc."Document_ZakazKlienta";
CREATE VIEW onecdc_versions."Document_ZakazKlienta_EtapyOplaty" AS
 SELECT GREATEST(onecdc_images_d07cf9c104114b769600174643af08dc.onecdc_from, ( SELECT onecdc_versions.complete_since
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta_EtapyOplaty'::text))) AS valid_from,
    onecdc_images_d07cf9c104114b769600174643af08dc.onecdc_to AS valid_to,
    onecdc_images_d07cf9c104114b769600174643af08dc."Ref_Key",
    onecdc_images_d07cf9c104114b769600174643af08dc."LineNumber",
    onecdc_images_d07cf9c104114b769600174643af08dc."DataPlatezha",
    onecdc_images_d07cf9c104114b769600174643af08dc."SummaPlatezha",
    onecdc_images_d07cf9c104114b769600174643af08dc."Versiya",
    onecdc_images_d07cf9c104114b769600174643af08dc.is_deleted_or_empty,
    onecdc_images_d07cf9c104114b769600174643af08dc.exchange_message_no,
    onecdc_images_d07cf9c104114b769600174643af08dc.merged_on,
    onecdc_images_d07cf9c104114b769600174643af08dc.inserted_on,
    onecdc_images_d07cf9c104114b769600174643af08dc.gone_on
   FROM onecdc.onecdc_images_d07cf9c104114b769600174643af08dc
  WHERE (onecdc_images_d07cf9c104114b769600174643af08dc.onecdc_to > ( SELECT onecdc_versions.complete_since
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta_EtapyOplaty'::text)))
UNION ALL
 SELECT GREATEST("Document_ZakazKlienta_EtapyOplaty".merged_on, ( SELECT GREATEST(onecdc_versions.started_at, onecdc_versions.complete_since) AS "greatest"
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta_EtapyOplaty'::text))) AS valid_from,
    NULL::timestamp with time zone AS valid_to,
    "Document_ZakazKlienta_EtapyOplaty"."Ref_Key",
    "Document_ZakazKlienta_EtapyOplaty"."LineNumber",
    "Document_ZakazKlienta_EtapyOplaty"."DataPlatezha",
    "Document_ZakazKlienta_EtapyOplaty"."SummaPlatezha",
    "Document_ZakazKlienta_EtapyOplaty"."Versiya",
    "Document_ZakazKlienta_EtapyOplaty".is_deleted_or_empty,
    "Document_ZakazKlienta_EtapyOplaty".exchange_message_no,
    "Document_ZakazKlienta_EtapyOplaty".merged_on,
    "Document_ZakazKlienta_EtapyOplaty".inserted_on,
    "Document_ZakazKlienta_EtapyOplaty".gone_on
   FROM onecdc."Document_ZakazKlienta_EtapyOplaty";
CREATE VIEW onecdc_versions."Document_ZakazKlienta_Tovary" AS
 SELECT GREATEST(onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a.onecdc_from, ( SELECT onecdc_versions.complete_since
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta_Tovary'::text))) AS valid_from,
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a.onecdc_to AS valid_to,
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a."Ref_Key",
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a."LineNumber",
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a."Nomenklatura_Key",
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a."Kolichestvo",
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a."Tsena",
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a."Summa",
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a."Versiya",
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a.is_deleted_or_empty,
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a.exchange_message_no,
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a.merged_on,
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a.inserted_on,
    onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a.gone_on
   FROM onecdc.onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a
  WHERE (onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a.onecdc_to > ( SELECT onecdc_versions.complete_since
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta_Tovary'::text)))
UNION ALL
 SELECT GREATEST("Document_ZakazKlienta_Tovary".merged_on, ( SELECT GREATEST(onecdc_versions.started_at, onecdc_versions.complete_since) AS "greatest"
           FROM onecdc.onecdc_versions
          WHERE (onecdc_versions.table_name = 'Document_ZakazKlienta_Tovary'::text))) AS valid_from,
    NULL::timestamp with time zone AS valid_to,
    "Document_ZakazKlienta_Tovary"."Ref_Key",
    "Document_ZakazKlienta_Tovary"."LineNumber",
    "Document_ZakazKlienta_Tovary"."Nomenklatura_Key",
    "Document_ZakazKlienta_Tovary"."Kolichestvo",
    "Document_ZakazKlienta_Tovary"."Tsena",
    "Document_ZakazKlienta_Tovary"."Summa",
    "Document_ZakazKlienta_Tovary"."Versiya",
    "Document_ZakazKlienta_Tovary".is_deleted_or_empty,
    "Document_ZakazKlienta_Tovary".exchange_message_no,
    "Document_ZakazKlienta_Tovary".merged_on,
    "Document_ZakazKlienta_Tovary".inserted_on,
    "Document_ZakazKlienta_Tovary".gone_on
   FROM onecdc."Document_ZakazKlienta_Tovary";
CREATE TABLE pos."Sales" (
    file_date date,
    "Item" text,
    "Sum" numeric
);
COMMENT ON TABLE pos."Sales" IS 'onecdc: import pos';
CREATE TABLE reports.names (
    source text NOT NULL,
    run_id bigint NOT NULL,
    extracted_on timestamp with time zone DEFAULT now() NOT NULL,
    "Ref_Key" uuid,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Code" character varying,
    "Description" character varying,
    "Predefined" boolean,
    "PredefinedDataName" character varying,
    "Artikul" character varying,
    "Tsena" numeric,
    "Ves" numeric,
    "Usluga" boolean,
    "Versiya" bigint
);
ALTER TABLE ONLY reports.names REPLICA IDENTITY FULL;
COMMENT ON COLUMN reports.names."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN reports.names."DataVersion" IS 'DataVersion';
COMMENT ON COLUMN reports.names."DeletionMark" IS 'DeletionMark';
COMMENT ON COLUMN reports.names."Code" IS 'Code';
COMMENT ON COLUMN reports.names."Description" IS 'Description';
COMMENT ON COLUMN reports.names."Predefined" IS 'Predefined';
COMMENT ON COLUMN reports.names."PredefinedDataName" IS 'PredefinedDataName';
COMMENT ON COLUMN reports.names."Artikul" IS 'Артикул';
COMMENT ON COLUMN reports.names."Tsena" IS 'Цена';
COMMENT ON COLUMN reports.names."Ves" IS 'Вес';
COMMENT ON COLUMN reports.names."Usluga" IS 'Услуга';
COMMENT ON COLUMN reports.names."Versiya" IS 'Версия';
CREATE TABLE reports.names_history (
    source text NOT NULL,
    run_id bigint NOT NULL,
    extracted_on timestamp with time zone DEFAULT now() NOT NULL,
    archived_on timestamp with time zone DEFAULT now() NOT NULL,
    "Ref_Key" uuid,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Code" character varying,
    "Description" character varying,
    "Predefined" boolean,
    "PredefinedDataName" character varying,
    "Artikul" character varying,
    "Tsena" numeric,
    "Ves" numeric,
    "Usluga" boolean,
    "Versiya" bigint
);
ALTER TABLE ONLY reports.names_history REPLICA IDENTITY FULL;
COMMENT ON COLUMN reports.names_history."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN reports.names_history."DataVersion" IS 'DataVersion';
COMMENT ON COLUMN reports.names_history."DeletionMark" IS 'DeletionMark';
COMMENT ON COLUMN reports.names_history."Code" IS 'Code';
COMMENT ON COLUMN reports.names_history."Description" IS 'Description';
COMMENT ON COLUMN reports.names_history."Predefined" IS 'Predefined';
COMMENT ON COLUMN reports.names_history."PredefinedDataName" IS 'PredefinedDataName';
COMMENT ON COLUMN reports.names_history."Artikul" IS 'Артикул';
COMMENT ON COLUMN reports.names_history."Tsena" IS 'Цена';
COMMENT ON COLUMN reports.names_history."Ves" IS 'Вес';
COMMENT ON COLUMN reports.names_history."Usluga" IS 'Услуга';
COMMENT ON COLUMN reports.names_history."Versiya" IS 'Версия';
CREATE VIEW "Документ"."Все" AS
 SELECT own."Ref_Key" AS "Ссылка",
        CASE
            WHEN (own."Ref_Key" IS NOT NULL) THEN ((('ЗаказКлиента'::text || COALESCE((' '::text || (own."Number")::text), ''::text)) || ' от '::text) || onecdc.onecdc_date_text(own."Date"))
            ELSE NULL::text
        END AS "Ссылка_Имя",
    'Document_ЗаказКлиента'::text AS "Тип",
    (own."Number")::text AS "Номер",
    own."Date" AS "Дата",
    own."Posted" AS "Проведен",
    own."DeletionMark" AS "ПометкаУдаления"
   FROM onecdc."Document_ZakazKlienta" own
  WHERE (own.gone_on IS NULL);
COMMENT ON VIEW "Документ"."Все" IS 'Все документы';
CREATE VIEW "Документ"."ЗаказКлиента" AS
 SELECT own."Ref_Key" AS "Ссылка",
        CASE
            WHEN (own."Ref_Key" IS NOT NULL) THEN ((('ЗаказКлиента'::text || COALESCE((' '::text || (own."Number")::text), ''::text)) || ' от '::text) || onecdc.onecdc_date_text(own."Date"))
            ELSE NULL::text
        END AS "Ссылка_Имя",
    (own."DataVersion")::text AS "ВерсияДанных",
    own."DeletionMark" AS "ПометкаУдаления",
    (own."Number")::text AS "Номер",
    own."Date" AS "Дата",
    own."Posted" AS "Проведен",
    own."Kontragent_Key" AS "Контрагент",
    NULL::text AS "Контрагент_Имя",
    own."SummaDokumenta" AS "СуммаДокумента",
    (own."Kommentarij")::text AS "Комментарий",
    (own."Osnovanie")::text AS "Основание",
    (own."Osnovanie_Type")::text AS "Основание_Тип",
    own."Osnovanie_Guid" AS "Основание_Ссылка",
        CASE
            WHEN (own."Osnovanie_Guid" IS NOT NULL) THEN
            CASE own."Osnovanie_Type"
                WHEN 'Catalog_Номенклатура'::text THEN ( SELECT COALESCE(("the target"."Description")::text, ("the target"."Code")::text) AS "coalesce"
                   FROM onecdc."Catalog_Nomenklatura" "the target"
                  WHERE (("the target"."Ref_Key" = own."Osnovanie_Guid") AND ("the target".gone_on IS NULL)))
                WHEN 'Document_ЗаказКлиента'::text THEN ( SELECT
                        CASE
                            WHEN ("the target"."Ref_Key" IS NOT NULL) THEN ((('ЗаказКлиента'::text || COALESCE((' '::text || ("the target"."Number")::text), ''::text)) || ' от '::text) || onecdc.onecdc_date_text("the target"."Date"))
                            ELSE NULL::text
                        END AS "case"
                   FROM onecdc."Document_ZakazKlienta" "the target"
                  WHERE (("the target"."Ref_Key" = own."Osnovanie_Guid") AND ("the target".gone_on IS NULL)))
                ELSE NULL::text
            END
            ELSE NULLIF(NULLIF((own."Osnovanie")::text, ''::text), '00000000-0000-0000-0000-000000000000'::text)
        END AS "Основание_Имя",
    own."Versiya" AS "Версия"
   FROM onecdc."Document_ZakazKlienta" own
  WHERE (own.gone_on IS NULL);
COMMENT ON VIEW "Документ"."ЗаказКлиента" IS 'Документ.ЗаказКлиента';
CREATE VIEW "Документ"."ЗаказКлиента_Товары" AS
 SELECT own."Ref_Key" AS "Ссылка",
        CASE
            WHEN ("target 0"."Ref_Key" IS NOT NULL) THEN ((('ЗаказКлиента'::text || COALESCE((' '::text || ("target 0"."Number")::text), ''::text)) || ' от '::text) || onecdc.onecdc_date_text("target 0"."Date"))
            ELSE NULL::text
        END AS "Ссылка_Имя",
    own."LineNumber" AS "НомерСтроки",
    own."Nomenklatura_Key" AS "Номенклатура",
    COALESCE(("target 2"."Description")::text, ("target 2"."Code")::text) AS "Номенклатура_Имя",
    own."Kolichestvo" AS "Количество",
    own."Tsena" AS "Цена",
    own."Summa" AS "Сумма",
    own."Versiya" AS "Версия"
   FROM ((onecdc."Document_ZakazKlienta_Tovary" own
     LEFT JOIN onecdc."Document_ZakazKlienta" "target 0" ON ((("target 0"."Ref_Key" = own."Ref_Key") AND ("target 0".gone_on IS NULL))))
     LEFT JOIN onecdc."Catalog_Nomenklatura" "target 2" ON ((("target 2"."Ref_Key" = own."Nomenklatura_Key") AND ("target 2".gone_on IS NULL))))
  WHERE (own.gone_on IS NULL);
COMMENT ON VIEW "Документ"."ЗаказКлиента_Товары" IS 'Документ.ЗаказКлиента.Товары';
CREATE VIEW "Документ"."ЗаказКлиента_ЭтапыОплаты" AS
 SELECT own."Ref_Key" AS "Ссылка",
        CASE
            WHEN ("target 0"."Ref_Key" IS NOT NULL) THEN ((('ЗаказКлиента'::text || COALESCE((' '::text || ("target 0"."Number")::text), ''::text)) || ' от '::text) || onecdc.onecdc_date_text("target 0"."Date"))
            ELSE NULL::text
        END AS "Ссылка_Имя",
    own."LineNumber" AS "НомерСтроки",
    own."DataPlatezha" AS "ДатаПлатежа",
    own."SummaPlatezha" AS "СуммаПлатежа",
    own."Versiya" AS "Версия"
   FROM (onecdc."Document_ZakazKlienta_EtapyOplaty" own
     LEFT JOIN onecdc."Document_ZakazKlienta" "target 0" ON ((("target 0"."Ref_Key" = own."Ref_Key") AND ("target 0".gone_on IS NULL))))
  WHERE (own.gone_on IS NULL);
COMMENT ON VIEW "Документ"."ЗаказКлиента_ЭтапыОплаты" IS 'Документ.ЗаказКлиента.ЭтапыОплаты';
CREATE VIEW "Справочник"."Номенклатура" AS
 SELECT own."Ref_Key" AS "Ссылка",
    COALESCE((own."Description")::text, (own."Code")::text) AS "Ссылка_Имя",
    (own."DataVersion")::text AS "ВерсияДанных",
    own."DeletionMark" AS "ПометкаУдаления",
    (own."Code")::text AS "Код",
    (own."Description")::text AS "Наименование",
    own."Predefined" AS "Предопределенный",
    (own."PredefinedDataName")::text AS "ИмяПредопределенныхДанных",
    (own."Artikul")::text AS "Артикул",
    own."Tsena" AS "Цена",
    own."Ves" AS "Вес",
    own."Usluga" AS "Услуга",
    own."Versiya" AS "Версия"
   FROM onecdc."Catalog_Nomenklatura" own
  WHERE (own.gone_on IS NULL);
COMMENT ON VIEW "Справочник"."Номенклатура" IS 'Справочник.Номенклатура';
ALTER TABLE ONLY onecdc.onecdc_replicator_log ALTER COLUMN id SET DEFAULT nextval('onecdc.onecdc_replicator_log_id_seq'::regclass);
COPY onecdc."Catalog_Nomenklatura" ("Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on, gone_on) FROM stdin;
00000000-0000-4000-8000-000000000001	AAAAAAAAAAM=	f	\N	Стол	f	\N	\N	10.5	0	f	3	f	1	2027-01-01 01:09:22.431478+00	2027-01-01 01:09:22.431478+00	\N
\.
COPY onecdc."Document_ZakazKlienta" ("Ref_Key", "DataVersion", "DeletionMark", "Number", "Date", "Posted", "Kontragent_Key", "SummaDokumenta", "Kommentarij", "Osnovanie", "Versiya", "Osnovanie_Type", "Osnovanie_Guid", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on, gone_on) FROM stdin;
00000000-0000-4000-8000-000000000003	AAAAAAAAAAI=	f	\N	2026-01-02 03:04:05	f	\N	0	\N	\N	2	Undefined	\N	f	1	2027-01-01 01:09:22.431478+00	2027-01-01 01:09:22.431478+00	\N
\.
COPY onecdc."Document_ZakazKlienta_EtapyOplaty" ("Ref_Key", "LineNumber", "DataPlatezha", "SummaPlatezha", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on, gone_on) FROM stdin;
\.
COPY onecdc."Document_ZakazKlienta_Tovary" ("Ref_Key", "LineNumber", "Nomenklatura_Key", "Kolichestvo", "Tsena", "Summa", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on, gone_on) FROM stdin;
00000000-0000-4000-8000-000000000003	1	\N	1	0	0	2	f	1	2027-01-01 01:09:22.431478+00	2027-01-01 01:09:22.431478+00	\N
00000000-0000-4000-8000-000000000003	2	\N	2	0	0	2	f	1	2027-01-01 01:09:22.431478+00	2027-01-01 01:09:22.431478+00	\N
\.
COPY onecdc.onecdc_alert_state (is_the_row, version, problems) FROM stdin;
t	0	[]
\.
COPY onecdc.onecdc_alerts (number, message, raised_at, sender, due_at, attempts, error, delivered_at) FROM stdin;
\.
COPY onecdc.onecdc_confirmations (entry_id, stamp, data_version) FROM stdin;
2f36538f-aa24-a7c0-93d7-05531d731d44	2027-01-01 01:09:22.547249+00	\N
f889a1c9-8704-58a4-44b4-4ef3bc3099a7	2027-01-01 01:09:22.557158+00	\N
8468aba7-aaf0-39f5-47e5-72d3d0e6361c	2027-01-01 01:09:22.557158+00	\N
\.
COPY onecdc.onecdc_cursors (handler, schema_name, table_name, key_shape, stamp, key, until) FROM stdin;
marts.prices	onecdc	Catalog_Nomenklatura	Ref_Key Uuid	2027-01-01 01:09:22.431478+00	\N	2027-01-01 01:09:22.431478+00
outputs.hook	onecdc	Catalog_Nomenklatura	Ref_Key Uuid	2027-01-01 01:09:22.431478+00	\N	2027-01-01 01:09:22.431478+00
outputs.hook	onecdc	Document_ZakazKlienta	Ref_Key Uuid	2027-01-01 01:09:22.431478+00	\N	2027-01-01 01:09:22.431478+00
outputs.hook	onecdc	Document_ZakazKlienta_EtapyOplaty	Ref_Key Uuid, LineNumber Int64	1970-01-01 00:00:00+00	\N	1970-01-01 00:00:00+00
outputs.hook	onecdc	Document_ZakazKlienta_Tovary	Ref_Key Uuid, LineNumber Int64	2027-01-01 01:09:22.431478+00	\N	2027-01-01 01:09:22.431478+00
\.
COPY onecdc.onecdc_dead_letters (id, entry_id, object, key, cause, xml, message_no, parked_at, closed_at, first_parked_at) FROM stdin;
1	8468aba7-aaf0-39f5-47e5-72d3d0e6361c	Catalog_Номенклатура	["00000000-0000-4000-8000-000000000002"]	Catalog_Номенклатура.Цена is not a number	<entry>\r\n\t\t<id>http://127.0.0.1:43207/onecdc/odata/standard.odata/Catalog_Номенклатура(guid'00000000-0000-4000-8000-000000000002')</id>\r\n\t\t<category term="StandardODATA.Catalog_Номенклатура"\r\n\t\t\t\tscheme="http://schemas.microsoft.com/ado/2007/08/dataservices/scheme"/>\r\n\t\t<title type="text"/>\r\n\t\t<updated>2027-01-01T01:09:22</updated>\r\n\t\t<author/>\r\n\t\t<summary/>\r\n\t\t<link rel="edit"\r\n\t\t\t\thref="Catalog_Номенклатура(guid'00000000-0000-4000-8000-000000000002')"\r\n\t\t\t\ttitle="edit-link"/>\r\n\t\t<content type="application/xml"><m:properties xmlns:d="http://schemas.microsoft.com/ado/2007/08/dataservices" xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata">\n\t<d:DataVersion>AAAAAAAAAAQ=</d:DataVersion>\n\t<d:Версия>4</d:Версия>\n\t<d:PredefinedDataName/>\n\t<d:Description>Стул</d:Description>\n\t<d:Вес>0</d:Вес>\n\t<d:DeletionMark>false</d:DeletionMark>\n\t<d:Услуга>false</d:Услуга>\n\t<d:Ref_Key>00000000-0000-4000-8000-000000000002</d:Ref_Key>\n\t<d:Артикул/>\n\t<d:Цена>x</d:Цена>\n\t<d:Code/>\n\t<d:Predefined>false</d:Predefined>\n</m:properties>\r\n\t\t</content>\r\n\t</entry>	0	2027-01-01 01:09:22.557158+00	\N	2027-01-01 01:09:22.431478+00
\.
COPY onecdc.onecdc_document_types (name, since) FROM stdin;
Document_ЗаказКлиента	2027-01-01 01:09:22.350903+00
\.
COPY onecdc.onecdc_errors (node, error, noted_at) FROM stdin;
\.
COPY onecdc.onecdc_exchange_nodes (queue_guid, exchange_name, reader_owner, reader_heartbeat_at, code, epoch, lease_until, committed_no, received_no, selecting_since, packet_since, polled_at, last_packet_at, last_error, first_packet_stamp) FROM stdin;
a9bc23c5-3689-11f1-926c-0800270bc6cb	ДляODATA	\N	\N	CDC	1	\N	1	1	\N	\N	2027-01-01 01:09:22.393587+00	2027-01-01 01:09:22.43897+00	\N	2027-01-01 01:09:22.431478+00
\.
COPY onecdc.onecdc_extract_columns (schema_name, table_name, source_name, identifier) FROM stdin;
reports	names	Ref_Key	Ref_Key
reports	names	DataVersion	DataVersion
reports	names	DeletionMark	DeletionMark
reports	names	Code	Code
reports	names	Description	Description
reports	names	Predefined	Predefined
reports	names	PredefinedDataName	PredefinedDataName
reports	names	Артикул	Artikul
reports	names	Цена	Tsena
reports	names	Вес	Ves
reports	names	Услуга	Usluga
reports	names	Версия	Versiya
\.
COPY onecdc.onecdc_followed (images, table_name, whole_since) FROM stdin;
onecdc_images_8456122cb40f4a179611726a11dce804	Catalog_Nomenklatura	2027-01-01 01:09:22.664186+00
\.
COPY onecdc.onecdc_handlers (name, enabled, last_run_at, last_error, update_on, on_full_load, update_requested_at, full_rebuild_is_required, last_full_rebuild_dt, lease_owner, lease_heartbeat_at, last_full_rebuild_minutes, rebuild_cursor, epoch, lease_until, behind_since, rebuild_started_at, waits_for, inputs, checked_until) FROM stdin;
marts.prices	t	2027-01-01 01:09:22.705161+00	\N	{onecdc.Catalog_Nomenklatura}	t	\N	f	\N	\N	2027-01-01 01:09:22.645315+00	\N	\N	1	\N	\N	\N	\N	{onecdc.Catalog_Nomenklatura}	\N
outputs.hook	t	2027-01-01 01:09:22.739014+00	\N	{onecdc.*}	t	\N	f	\N	\N	2027-01-01 01:09:22.710694+00	\N	\N	1	\N	\N	\N	\N	\N	\N
\.
COPY onecdc.onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a (onecdc_from, onecdc_to, "Ref_Key", "LineNumber", "Nomenklatura_Key", "Kolichestvo", "Tsena", "Summa", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on, gone_on) FROM stdin;
\.
COPY onecdc.onecdc_images_76e00c6e26b14285bf082e01162d8a14 (onecdc_from, onecdc_to, "Ref_Key", "DataVersion", "DeletionMark", "Number", "Date", "Posted", "Kontragent_Key", "SummaDokumenta", "Kommentarij", "Osnovanie", "Versiya", "Osnovanie_Type", "Osnovanie_Guid", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on, gone_on) FROM stdin;
\.
COPY onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 (onecdc_from, onecdc_to, "Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on, gone_on) FROM stdin;
\.
COPY onecdc.onecdc_images_d07cf9c104114b769600174643af08dc (onecdc_from, onecdc_to, "Ref_Key", "LineNumber", "DataPlatezha", "SummaPlatezha", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on, gone_on) FROM stdin;
\.
COPY onecdc.onecdc_import_files (import, file, modified_at, size, tried_at, error) FROM stdin;
pos	20260102_Sales.csv	1970-01-01 00:00:00+00	22	2027-01-01 01:09:23.042034+00	\N
\.
COPY onecdc.onecdc_import_loads (import, table_name, day, file, modified_at, fingerprint, row_count, loaded_at, after_script) FROM stdin;
pos	Sales	2026-01-02	20260102_Sales.csv	1970-01-01 00:00:00+00	7764d4de:22	1	2027-01-01 01:09:23.039971+00	0
\.
COPY onecdc.onecdc_import_scripts (import, id, script, job_id, finished_at, duration, error) FROM stdin;
\.
COPY onecdc.onecdc_job_attempts (job_id, attempt, worker, started_at, finished_at, error) FROM stdin;
2	1	host:1	2027-01-01 01:09:22.508414+00	2027-01-01 01:09:22.581126+00	\N
1	1	host:1	2027-01-01 01:09:22.507812+00	2027-01-01 01:09:22.585504+00	\N
3	1	host:1	2027-01-01 01:09:22.862771+00	2027-01-01 01:09:22.885039+00	\N
4	1	host:1	2027-01-01 01:09:22.985678+00	2027-01-01 01:09:23.043384+00	\N
\.
COPY onecdc.onecdc_jobs (id, run_id, routine, source, kind, name, arguments, priority, state, attempts, failures, worker, lease_until, due_at, progress, row_count, expected_row_count, error, queued_at, finished_at) FROM stdin;
4	2	pos	imports.pos	import	import pos	"pos"	50	done	1	0	host:1	2027-01-01 01:09:34.985594+00	2027-01-01 01:09:23.043384+00	{}	1	\N	\N	2027-01-01 01:09:22.975432+00	2027-01-01 01:09:23.043384+00
2	\N	\N	onecdc	load	load Document_ЗаказКлиента	{"object": "Document_ЗаказКлиента", "period": {"from": null, "until": null}, "priority": 100, "is_only_if_wanted": true, "allow_mass_deletion": false}	100	done	1	0	host:1	2027-01-01 01:09:34.50838+00	2027-01-01 01:09:22.581126+00	{"stage": {"scan": 1, "since": null, "stored": 1, "counted": 1, "started": 1798765762471157, "rows_before": 1}}	1	1	\N	2027-01-01 01:09:22.502686+00	2027-01-01 01:09:22.581126+00
1	\N	\N	onecdc	load	load Catalog_Номенклатура	{"object": "Catalog_Номенклатура", "period": {"from": null, "until": null}, "priority": 100, "is_only_if_wanted": true, "allow_mass_deletion": false}	100	done	1	0	host:1	2027-01-01 01:09:34.507663+00	2027-01-01 01:09:22.585504+00	{"stage": {"scan": 1, "since": null, "stored": 1, "counted": 2, "started": 1798765762471157, "rows_before": 1}}	1	2	\N	2027-01-01 01:09:22.501425+00	2027-01-01 01:09:22.585504+00
3	1	names	onecdc	extract	extract names	{"query": {"set": "Catalog_Номенклатура", "fields": [], "filter": null, "parameters": []}, "target": {"mode": "archive", "table": "names", "schema": "reports"}}	50	done	1	0	host:1	2027-01-01 01:09:34.862685+00	2027-01-01 01:09:22.885039+00	{"hashed": [], "stored": true}	2	\N	\N	2027-01-01 01:09:22.85325+00	2027-01-01 01:09:22.885039+00
\.
COPY onecdc.onecdc_leftovers (schema_name, table_name, column_name, source, last_run) FROM stdin;
\.
COPY onecdc.onecdc_marts (schema_name, name, fingerprint, layout, key_layout, storage, positions, stamp, refreshed_at, refresh_seconds, parts, images, images_since, indexes, build_seconds) FROM stdin;
marts	prices	240d8d8b-6d84-ba6d-8be9-d3e576e7478f	e62b7d71-6e02-4fd7-9bf0-ef01e3ef25b9	name character varying	"onecdc_marts"."prices_rows_74b75195"	{"\\"onecdc\\".\\"Catalog_Nomenklatura\\"": "2027-01-01 01:09:22.664186+00"}	2027-01-01 01:09:22.687932+00	2027-01-01 01:09:22.701401+00	0.020155696	{"\\"onecdc_marts\\".\\"prices_part_69b3ce88\\""}	\N	\N	[]	0.008973977
\.
COPY onecdc.onecdc_metadata (version, document, fetched_at, mismatches) FROM stdin;
fdfb7828-3bd8-6647-c215-97d33ce622c3	\\x3c3f786d6c2076657273696f6e3d22312e302220656e636f64696e673d225554462d38223f3e0a3c65646d783a45646d7820786d6c6e733a65646d783d22687474703a2f2f736368656d61732e6d6963726f736f66742e636f6d2f61646f2f323030372f30362f65646d78222056657273696f6e3d22312e30223e0a3c65646d783a44617461536572766963657320786d6c6e733a6d3d22687474703a2f2f736368656d61732e6d6963726f736f66742e636f6d2f61646f2f323030372f30382f6461746173657276696365732f6d6574616461746122206d3a446174615365727669636556657273696f6e3d22332e3022206d3a4d6178446174615365727669636556657273696f6e3d22332e30223e0a3c536368656d6120786d6c6e733d22687474703a2f2f736368656d61732e6d6963726f736f66742e636f6d2f61646f2f323030392f31312f65646d22204e616d6573706163653d225374616e646172644f44415441223e0a3c456e7469747954797065204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b822204f70656e547970653d2274727565223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265636f72646572222f3e3c50726f7065727479526566204e616d653d225265636f726465725f54797065222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265636f726465722220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d225265636f72645365742220547970653d22436f6c6c656374696f6e285374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f526f77547970652922204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d225265636f726465725f547970652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f72645479706522204f70656e547970653d2274727565223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265636f72646572222f3e3c50726f7065727479526566204e616d653d225265636f726465725f54797065222f3e3c50726f7065727479526566204e616d653d224c696e654e756d626572222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265636f726465722220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224163746976652220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22506572696f642220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd1825f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be2220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d225265636f726465725f547970652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c4e617669676174696f6e50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222052656c6174696f6e736869703d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970655fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222046726f6d526f6c653d22426567696e2220546f526f6c653d22456e64222f3e0a093c4e617669676174696f6e50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182222052656c6174696f6e736869703d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970655fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182222046726f6d526f6c653d22426567696e2220546f526f6c653d22456e64222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224461746156657273696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2244656c6574696f6e4d61726b2220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22436f64652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d224465736372697074696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22507265646566696e65642220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22507265646566696e6564446174614e616d652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d098d09dd09d2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f2220547970653d22436f6c6c656374696f6e285374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f5f526f77547970652922204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c50726f7065727479526566204e616d653d224c696e654e756d626572222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d0a2d0b8d0bf2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09fd180d0b5d0b4d181d182d0b0d0b2d0bbd0b5d0bdd0b8d0b52220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224461746156657273696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2244656c6574696f6e4d61726b2220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22436f64652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d224465736372697074696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22507265646566696e65642220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22507265646566696e6564446174614e616d652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d090d180d182d0b8d0bad183d0bb2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a6d0b5d0bdd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d1812220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a3d181d0bbd183d0b3d0b02220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b022204f70656e547970653d2274727565223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224461746156657273696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2244656c6574696f6e4d61726b2220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d224e756d6265722220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22446174652220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22506f737465642220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd1825f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b0d094d0bed0bad183d0bcd0b5d0bdd182d0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bcd0bcd0b5d0bdd182d0b0d180d0b8d0b92220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ed181d0bdd0bed0b2d0b0d0bdd0b8d0b52220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a2d0bed0b2d0b0d180d18b2220547970653d22436f6c6c656374696f6e285374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b5f526f77547970652922204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b2220547970653d22436f6c6c656374696f6e285374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b5f526f77547970652922204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ed181d0bdd0bed0b2d0b0d0bdd0b8d0b55f547970652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c4e617669676174696f6e50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182222052656c6174696f6e736869703d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182222046726f6d526f6c653d22426567696e2220546f526f6c653d22456e64222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c50726f7065727479526566204e616d653d224c696e654e756d626572222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be2220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a6d0b5d0bdd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c4e617669676174696f6e50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222052656c6174696f6e736869703d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b5fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222046726f6d526f6c653d22426567696e2220546f526f6c653d22456e64222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c50726f7065727479526566204e616d653d224c696e654e756d626572222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d094d0b0d182d0b0d09fd0bbd0b0d182d0b5d0b6d0b02220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b0d09fd0bbd0b0d182d0b5d0b6d0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d2245786368616e6765506c616e5fd094d0bbd18f4f44415441223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224461746156657273696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2244656c6574696f6e4d61726b2220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22436f64652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d224465736372697074696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2253656e744e6f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2252656365697665644e6f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2245786368616e6765446174652220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c436f6d706c657854797065204e616d653d22547970654465736372697074696f6e223e0a093c50726f7065727479204e616d653d2254797065732220547970653d22436f6c6c656374696f6e2845646d2e537472696e672922204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224e756d6265725175616c6966696572732220547970653d225374616e646172644f444154412e4e756d6265725175616c69666965727322204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22537472696e675175616c6966696572732220547970653d225374616e646172644f444154412e537472696e675175616c69666965727322204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22446174655175616c6966696572732220547970653d225374616e646172644f444154412e446174655175616c69666965727322204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d2242696e617279446174615175616c6966696572732220547970653d225374616e646172644f444154412e42696e617279446174615175616c69666965727322204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d224e756d6265725175616c696669657273223e0a093c50726f7065727479204e616d653d22416c6c6f7765645369676e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224469676974732220547970653d2245646d2e496e74313622204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224672616374696f6e4469676974732220547970653d2245646d2e496e74313622204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22537472696e675175616c696669657273223e0a093c50726f7065727479204e616d653d22416c6c6f7765644c656e6774682220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c656e6774682220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22446174655175616c696669657273223e0a093c50726f7065727479204e616d653d22446174654672616374696f6e732220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d2242696e617279446174615175616c696669657273223e0a093c50726f7065727479204e616d653d22416c6c6f7765644c656e6774682220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c656e6774682220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f526f7754797065223e0a093c50726f7065727479204e616d653d225265636f726465722220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224163746976652220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22506572696f642220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd1825f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be2220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d225265636f726465725f547970652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5475726e6f766572223e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd1825f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be5475726e6f7665722220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b05475726e6f7665722220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f5f526f7754797065223e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d0a2d0b8d0bf2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09fd180d0b5d0b4d181d182d0b0d0b2d0bbd0b5d0bdd0b8d0b52220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b5f526f7754797065223e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be2220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a6d0b5d0bdd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b5f526f7754797065223e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d094d0b0d182d0b0d09fd0bbd0b0d182d0b5d0b6d0b02220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b0d09fd0bbd0b0d182d0b5d0b6d0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f436f6d706c6578547970653e0a3c456e756d54797065204e616d653d22416c6c6f7765644c656e6774682220556e6465726c79696e67547970653d2245646d2e496e743332223e3c4d656d626572204e616d653d224669786564222f3e3c4d656d626572204e616d653d225661726961626c65222f3e3c2f456e756d547970653e0a3c456e756d54797065204e616d653d22416c6c6f7765644c656e6774682220556e6465726c79696e67547970653d2245646d2e496e743332223e3c4d656d626572204e616d653d224669786564222f3e3c4d656d626572204e616d653d225661726961626c65222f3e3c2f456e756d547970653e0a3c4173736f63696174696f6e204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970655fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0223e0a093c456e6420526f6c653d22426567696e2220547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f72645479706522204d756c7469706c69636974793d222a222f3e0a093c456e6420526f6c653d22456e642220547970653d225374616e646172644f444154412e436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b022204d756c7469706c69636974793d22302e2e31222f3e0a3c2f4173736f63696174696f6e3e0a3c4173736f63696174696f6e204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970655fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182223e0a093c456e6420526f6c653d22426567696e2220547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f72645479706522204d756c7469706c69636974793d222a222f3e0a093c456e6420526f6c653d22456e642220547970653d225374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b22204d756c7469706c69636974793d22302e2e31222f3e0a3c2f4173736f63696174696f6e3e0a3c4173736f63696174696f6e204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182223e0a093c456e6420526f6c653d22426567696e2220547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b022204d756c7469706c69636974793d222a222f3e0a093c456e6420526f6c653d22456e642220547970653d225374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b22204d756c7469706c69636974793d22302e2e31222f3e0a3c2f4173736f63696174696f6e3e0a3c4173736f63696174696f6e204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b5fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0223e0a093c456e6420526f6c653d22426567696e2220547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b22204d756c7469706c69636974793d222a222f3e0a093c456e6420526f6c653d22456e642220547970653d225374616e646172644f444154412e436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b022204d756c7469706c69636974793d22302e2e31222f3e0a3c2f4173736f63696174696f6e3e0a3c456e74697479436f6e7461696e6572204e616d653d22456e7465727072697365563822206d3a497344656661756c74456e74697479436f6e7461696e65723d2274727565223e0a3c456e74697479536574204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b82220456e74697479547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b8222f3e0a3c456e74697479536574204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970652220456e74697479547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f726454797065222f3e0a3c456e74697479536574204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b2220456e74697479547970653d225374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b222f3e0a3c456e74697479536574204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f2220456e74697479547970653d225374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f222f3e0a3c456e74697479536574204e616d653d22436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b02220456e74697479547970653d225374616e646172644f444154412e436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222f3e0a3c456e74697479536574204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b02220456e74697479547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b0222f3e0a3c456e74697479536574204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b2220456e74697479547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b222f3e0a3c456e74697479536574204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b2220456e74697479547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b222f3e0a3c456e74697479536574204e616d653d2245786368616e6765506c616e5fd094d0bbd18f4f444154412220456e74697479547970653d225374616e646172644f444154412e45786368616e6765506c616e5fd094d0bbd18f4f44415441222f3e0a3c46756e6374696f6e496d706f7274204e616d653d225475726e6f766572732220497342696e6461626c653d22747275652220497353696465456666656374696e673d2266616c7365222052657475726e547970653d22436f6c6c656374696f6e285374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5475726e6f76657229223e0a093c506172616d65746572204e616d653d2262696e64696e67506172616d657465722220547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b8222f3e0a093c506172616d65746572204e616d653d22436f6e646974696f6e2220547970653d2245646d2e537472696e67222f3e0a093c506172616d65746572204e616d653d2244696d656e73696f6e732220547970653d2245646d2e537472696e67222f3e0a093c506172616d65746572204e616d653d22456e64506572696f642220547970653d2245646d2e4461746554696d65222f3e0a093c506172616d65746572204e616d653d225374617274506572696f642220547970653d2245646d2e4461746554696d65222f3e0a3c2f46756e6374696f6e496d706f72743e0a3c46756e6374696f6e496d706f7274204e616d653d22506f73742220497342696e6461626c653d22747275652220497353696465456666656374696e673d2274727565223e0a093c506172616d65746572204e616d653d2262696e64696e67506172616d657465722220547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b0222f3e0a093c506172616d65746572204e616d653d22506f7374696e674d6f64654f7065726174696f6e616c2220547970653d2245646d2e426f6f6c65616e222f3e0a3c2f46756e6374696f6e496d706f72743e0a3c46756e6374696f6e496d706f7274204e616d653d22556e706f73742220497342696e6461626c653d22747275652220497353696465456666656374696e673d2274727565223e0a093c506172616d65746572204e616d653d2262696e64696e67506172616d657465722220547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b0222f3e0a093c506172616d65746572204e616d653d22506f7374696e674d6f64654f7065726174696f6e616c2220547970653d2245646d2e426f6f6c65616e222f3e0a3c2f46756e6374696f6e496d706f72743e0a3c2f456e74697479436f6e7461696e65723e0a3c2f536368656d613e0a3c2f65646d783a4461746153657276696365733e0a3c2f65646d783a45646d783e	2027-01-01 01:09:22.397731+00	{"Catalog_Номенклатура.Цена is not a number","Catalog_Номенклатура.Цена is omitted"}
\.
COPY onecdc.onecdc_metadata_objects (object_full_name, object_full_name_en, object_name, object_type, fields, fields_en, full_load_is_required, last_full_load_dt, last_full_load_rows_modified, last_full_load_minutes, full_load_owner, full_load_heartbeat_at, absent_from_metadata, merged_on, owner_name, declaration, metadata_version, is_adopted, is_in_feed, full_load_asked_at, is_outdated, gone_column, is_excluded, excluded_columns, hashed_columns, generation, retirements, doubt, doubted_at, since) FROM stdin;
AccumulationRegister_Продажи	AccumulationRegister_Prodazhi	AccumulationRegister_Продажи	AccumulationRegister	["Recorder", "LineNumber", "Active", "Period", "Номенклатура_Key", "Контрагент_Key", "Количество", "Сумма", "Версия", "Recorder_Type"]	\N	f	\N	\N	\N	\N	\N	f	2027-01-01 01:09:22.350903+00	AccumulationRegister_Продажи	\N	\N	f	f	\N	f	\N	f	{}	{}	0	0	\N	\N	\N
Catalog_Контрагенты	Catalog_Kontragenty	Catalog_Контрагенты	Catalog	["Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "ИНН", "Версия"]	\N	f	\N	\N	\N	\N	\N	f	2027-01-01 01:09:22.350903+00	Catalog_Контрагенты	\N	\N	f	f	\N	f	\N	f	{}	{}	0	0	\N	\N	\N
Catalog_Контрагенты_КонтактнаяИнформация	Catalog_Kontragenty_KontaktnayaInformatsiya	Catalog_Контрагенты_КонтактнаяИнформация	Catalog	["Ref_Key", "LineNumber", "Тип", "Представление", "Версия"]	\N	f	\N	\N	\N	\N	\N	f	2027-01-01 01:09:22.350903+00	Catalog_Контрагенты	\N	\N	f	f	\N	f	\N	f	{}	{}	0	0	\N	\N	\N
ExchangePlan_ДляODATA	ExchangePlan_DlyaODATA	ExchangePlan_ДляODATA	ExchangePlan	["Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "SentNo", "ReceivedNo", "ExchangeDate"]	\N	f	\N	\N	\N	\N	\N	f	2027-01-01 01:09:22.350903+00	ExchangePlan_ДляODATA	\N	\N	f	f	\N	f	\N	f	{}	{}	0	0	\N	\N	\N
Catalog_Номенклатура	Catalog_Nomenklatura	Catalog_Номенклатура	Catalog	["Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Артикул", "Цена", "Вес", "Услуга", "Версия"]	["Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya"]	f	2027-01-01 01:09:22.583239+00	0	0.0006142	\N	\N	f	2027-01-01 01:09:22.451731+00	Catalog_Номенклатура	{"key": ["Ref_Key"], "columns": {"Code": "text", "Вес": "number", "Ref_Key": "uuid", "Цена": "number", "Predefined": "boolean", "DataVersion": "text", "Description": "text", "DeletionMark": "boolean", "Версия": "int64", "Услуга": "boolean", "Артикул": "text", "PredefinedDataName": "text"}}	fdfb7828-3bd8-6647-c215-97d33ce622c3	f	t	\N	f	gone_on	f	{}	{}	0	0	\N	\N	\N
Document_ЗаказКлиента_Товары	Document_ZakazKlienta_Tovary	Document_ЗаказКлиента_Товары	Document	["Ref_Key", "LineNumber", "Номенклатура_Key", "Количество", "Цена", "Сумма", "Версия"]	["Ref_Key", "LineNumber", "Nomenklatura_Key", "Kolichestvo", "Tsena", "Summa", "Versiya"]	f	2027-01-01 01:09:22.578591+00	0	0.0005853	\N	\N	f	2027-01-01 01:09:22.470807+00	Document_ЗаказКлиента	{"key": ["LineNumber", "Ref_Key"], "columns": {"Ref_Key": "uuid", "Цена": "number", "LineNumber": "int64", "Сумма": "number", "Версия": "int64", "Количество": "number", "Номенклатура_Key": "uuid"}}	fdfb7828-3bd8-6647-c215-97d33ce622c3	f	t	\N	f	gone_on	f	{}	{}	0	0	\N	\N	\N
Document_ЗаказКлиента_ЭтапыОплаты	Document_ZakazKlienta_EtapyOplaty	Document_ЗаказКлиента_ЭтапыОплаты	Document	["Ref_Key", "LineNumber", "ДатаПлатежа", "СуммаПлатежа", "Версия"]	["Ref_Key", "LineNumber", "DataPlatezha", "SummaPlatezha", "Versiya"]	f	2027-01-01 01:09:22.578591+00	0	0.0005851333333333333	\N	\N	f	2027-01-01 01:09:22.470807+00	Document_ЗаказКлиента	{"key": ["LineNumber", "Ref_Key"], "columns": {"Ref_Key": "uuid", "LineNumber": "int64", "Версия": "int64", "ДатаПлатежа": "date_time", "СуммаПлатежа": "number"}}	fdfb7828-3bd8-6647-c215-97d33ce622c3	f	t	\N	f	gone_on	f	{}	{}	0	0	\N	\N	\N
Document_ЗаказКлиента	Document_ZakazKlienta	Document_ЗаказКлиента	Document	["Ref_Key", "DataVersion", "DeletionMark", "Number", "Date", "Posted", "Контрагент_Key", "СуммаДокумента", "Комментарий", "Основание", "Версия", "Основание_Type", "Основание_Guid"]	["Ref_Key", "DataVersion", "DeletionMark", "Number", "Date", "Posted", "Kontragent_Key", "SummaDokumenta", "Kommentarij", "Osnovanie", "Versiya", "Osnovanie_Type", "Osnovanie_Guid"]	f	2027-01-01 01:09:22.578591+00	0	0.0005868333333333333	\N	\N	f	2027-01-01 01:09:22.470807+00	Document_ЗаказКлиента	{"key": ["Ref_Key"], "columns": {"Date": "date_time", "Number": "text", "Posted": "boolean", "Ref_Key": "uuid", "DataVersion": "text", "DeletionMark": "boolean", "Версия": "int64", "Основание": "text", "Комментарий": "text", "Основание_Guid": "uuid", "Основание_Type": "text", "Контрагент_Key": "uuid", "СуммаДокумента": "number"}}	fdfb7828-3bd8-6647-c215-97d33ce622c3	f	t	\N	f	gone_on	f	{}	{}	0	0	\N	\N	\N
\.
COPY onecdc.onecdc_migrations (component, version, applied_at) FROM stdin;
queue	1	2027-01-01 01:09:22.230716+00
queue	2	2027-01-01 01:09:22.230716+00
handlers	1	2027-01-01 01:09:22.255064+00
handlers	2	2027-01-01 01:09:22.255064+00
replica	1	2027-01-01 01:09:22.277879+00
replica	2	2027-01-01 01:09:22.277879+00
versions	1	2027-01-01 01:09:22.301541+00
query	1	2027-01-01 01:09:22.309331+00
python	1	2027-01-01 01:09:22.312283+00
marts	1	2027-01-01 01:09:22.327557+00
marts	2	2027-01-01 01:09:22.327557+00
views	1	2027-01-01 01:09:22.598231+00
imports	1	2027-01-01 01:09:22.988088+00
\.
COPY onecdc.onecdc_name_claims (scope, source_name, identifier, claimed_at) FROM stdin;
object	AccumulationRegister_Продажи	AccumulationRegister_Prodazhi	2027-01-01 01:09:22.350903+00
object	Catalog_Контрагенты	Catalog_Kontragenty	2027-01-01 01:09:22.350903+00
object	Catalog_Контрагенты_КонтактнаяИнформация	Catalog_Kontragenty_KontaktnayaInformatsiya	2027-01-01 01:09:22.350903+00
object	Catalog_Номенклатура	Catalog_Nomenklatura	2027-01-01 01:09:22.350903+00
object	Document_ЗаказКлиента	Document_ZakazKlienta	2027-01-01 01:09:22.350903+00
object	Document_ЗаказКлиента_Товары	Document_ZakazKlienta_Tovary	2027-01-01 01:09:22.350903+00
object	Document_ЗаказКлиента_ЭтапыОплаты	Document_ZakazKlienta_EtapyOplaty	2027-01-01 01:09:22.350903+00
object	ExchangePlan_ДляODATA	ExchangePlan_DlyaODATA	2027-01-01 01:09:22.350903+00
field:Catalog_Номенклатура	Ref_Key	Ref_Key	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	DataVersion	DataVersion	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	DeletionMark	DeletionMark	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	Code	Code	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	Description	Description	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	Predefined	Predefined	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	PredefinedDataName	PredefinedDataName	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	Артикул	Artikul	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	Цена	Tsena	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	Вес	Ves	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	Услуга	Usluga	2027-01-01 01:09:22.399156+00
field:Catalog_Номенклатура	Версия	Versiya	2027-01-01 01:09:22.399156+00
field:Document_ЗаказКлиента	Ref_Key	Ref_Key	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	DataVersion	DataVersion	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	DeletionMark	DeletionMark	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Number	Number	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Date	Date	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Posted	Posted	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Контрагент_Key	Kontragent_Key	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	СуммаДокумента	SummaDokumenta	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Комментарий	Kommentarij	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Основание	Osnovanie	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Версия	Versiya	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Основание_Type	Osnovanie_Type	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента	Основание_Guid	Osnovanie_Guid	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_Товары	Ref_Key	Ref_Key	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_Товары	LineNumber	LineNumber	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_Товары	Номенклатура_Key	Nomenklatura_Key	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_Товары	Количество	Kolichestvo	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_Товары	Цена	Tsena	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_Товары	Сумма	Summa	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_Товары	Версия	Versiya	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_ЭтапыОплаты	Ref_Key	Ref_Key	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_ЭтапыОплаты	LineNumber	LineNumber	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_ЭтапыОплаты	ДатаПлатежа	DataPlatezha	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_ЭтапыОплаты	СуммаПлатежа	SummaPlatezha	2027-01-01 01:09:22.408435+00
field:Document_ЗаказКлиента_ЭтапыОплаты	Версия	Versiya	2027-01-01 01:09:22.408435+00
\.
COPY onecdc.onecdc_notices (owner, subject_hash, subject, message, raised_at, is_dismissed) FROM stdin;
\.
COPY onecdc.onecdc_processes (worker, reloads_asked, reloads_answered, settings_error, needs_restart) FROM stdin;
\.
COPY onecdc.onecdc_published_tables (schema_name, table_name, storage, key, stamp, is_withheld, reads, hashing, erase_until, erases_for_rule, created_at) FROM stdin;
marts	prices	"onecdc_marts"."prices_rows_74b75195"	{name}	2027-01-01 01:09:22.687932+00	f	[{"table": "Catalog_Nomenklatura", "schema": "onecdc", "columns": ["Description", "Tsena", "is_deleted_or_empty"]}]		\N	f	2027-01-01 01:09:22.686308+00
\.
COPY onecdc.onecdc_purged (entry_id, object, recorder, dates, purged_at, type_places, untyped_id) FROM stdin;
\.
COPY onecdc.onecdc_replicator_log (id, exchange, object, type, message_no, started_at, finished_at, inserted_row_count, updated_row_count, deleted_row_count, total_time, job_id) FROM stdin;
1	ДляODATA	Catalog_Номенклатура	changes	1	2027-01-01 01:09:22.401233+00	2027-01-01 01:09:22.438096+00	1	0	0	0.037	\N
2	ДляODATA	Document_ЗаказКлиента	changes	1	2027-01-01 01:09:22.401368+00	2027-01-01 01:09:22.43823+00	1	0	0	0.037	\N
3	ДляODATA	Document_ЗаказКлиента_Товары	changes	1	2027-01-01 01:09:22.401374+00	2027-01-01 01:09:22.438236+00	2	0	0	0.037	\N
4	ДляODATA	Document_ЗаказКлиента_ЭтапыОплаты	changes	1	2027-01-01 01:09:22.401376+00	2027-01-01 01:09:22.438238+00	0	0	0	0.037	\N
5	\N	Document_ЗаказКлиента	full	0	2027-01-01 01:09:22.543381+00	2027-01-01 01:09:22.555557+00	0	0	0	0.012	2
6	\N	Document_ЗаказКлиента_Товары	full	0	2027-01-01 01:09:22.543473+00	2027-01-01 01:09:22.55565+00	0	0	0	0.012	2
7	\N	Document_ЗаказКлиента_ЭтапыОплаты	full	0	2027-01-01 01:09:22.543483+00	2027-01-01 01:09:22.555659+00	0	0	0	0.012	2
8	\N	Catalog_Номенклатура	full	0	2027-01-01 01:09:22.546387+00	2027-01-01 01:09:22.567415+00	0	0	0	0.021	1
\.
COPY onecdc.onecdc_rereads (entry_id, object, key, due_at) FROM stdin;
\.
COPY onecdc.onecdc_routines (name, first_seen_at, first_run_at, fired_through) FROM stdin;
names	2027-01-01 01:09:22.446434+00	2027-01-01 01:09:22.843324+00	\N
pos	2027-01-01 01:09:22.446434+00	2027-01-01 01:09:22.971252+00	\N
\.
COPY onecdc.onecdc_runs (id, routine, started_by, started_at, scheduled_for, worker) FROM stdin;
1	names	user	2027-01-01 01:09:22.843324+00	\N	host:1
2	pos	user	2027-01-01 01:09:22.971252+00	\N	host:1
\.
COPY onecdc.onecdc_shortfalls (object, table_name, lacks, column_name, dated_before, opened_at, closed_at, id) FROM stdin;
Document_ЗаказКлиента	Document_ZakazKlienta	entries	\N	\N	2027-01-01 01:09:22.408681+00	2027-01-01 01:09:22.557158+00	2
Catalog_Номенклатура	Catalog_Nomenklatura	entries	\N	\N	2027-01-01 01:09:22.399324+00	2027-01-01 01:09:22.557158+00	1
\.
COPY onecdc.onecdc_source (is_the_row, stamp, address, rows_changed, metadata_version, rules, is_listed, keep_versions, keep_versions_for, keep_versions_stamp) FROM stdin;
t	2027-01-01 01:09:22.664186+00	127.0.0.1:43207/onecdc	4	fdfb7828-3bd8-6647-c215-97d33ce622c3	8f0e8c881b41b9c33164a4acd5dead67	t	{*}	\N	2027-01-01 01:09:22.376811+00
\.
COPY onecdc.onecdc_source_names (name, schema_name) FROM stdin;
onecdc	onecdc
\.
COPY onecdc.onecdc_versions (table_name, object, images, started_at, complete_since, view_digest, fingerprint) FROM stdin;
Catalog_Nomenklatura	Catalog_Номенклатура	onecdc_images_8456122cb40f4a179611726a11dce804	2027-01-01 01:09:22.376811+00	2027-01-01 01:09:22.376811+00	8d5870f9-2b51-229f-2d45-03afc6f5db99	-1173903336130279180
Document_ZakazKlienta	Document_ЗаказКлиента	onecdc_images_76e00c6e26b14285bf082e01162d8a14	2027-01-01 01:09:22.376811+00	2027-01-01 01:09:22.376811+00	3f9a184f-a302-1093-a82a-130dcf1ea37f	14088622224089513209
Document_ZakazKlienta_Tovary	Document_ЗаказКлиента	onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a	2027-01-01 01:09:22.376811+00	2027-01-01 01:09:22.376811+00	13505ece-ce05-b449-ef34-fa08726bc80a	14088622224089513209
Document_ZakazKlienta_EtapyOplaty	Document_ЗаказКлиента	onecdc_images_d07cf9c104114b769600174643af08dc	2027-01-01 01:09:22.376811+00	2027-01-01 01:09:22.376811+00	d002c8de-69a1-9706-ffcd-d24b21c6e1c5	14088622224089513209
\.
COPY onecdc.onecdc_view_names (prefix, scope, subject, name) FROM stdin;
\.
COPY onecdc.onecdc_views (prefix, schema_name, name, subject, is_function, digest) FROM stdin;
	onecdc_views	presentation	presentation	t	7761a794-860b-f60a-6394-32dbcd42bf09
	Документ	Все	Все документы	f	ae7871c6-ab6a-b200-e99b-9eaa70cf7be4
	Документ	ЗаказКлиента	Документ.ЗаказКлиента	f	6ae1b776-b589-eda4-92ed-2a704d48dfea
	Документ	ЗаказКлиента_Товары	Документ.ЗаказКлиента.Товары	f	19434731-935e-55ce-7260-d106af6921d1
	Документ	ЗаказКлиента_ЭтапыОплаты	Документ.ЗаказКлиента.ЭтапыОплаты	f	a5e19bfa-775d-7ff7-54d1-2a18955a981d
	Справочник	Номенклатура	Справочник.Номенклатура	f	cd03533a-87b0-34e0-d4b4-104d2bfe6d68
\.
COPY onecdc.onecdc_watched_objects (object, polled_at, poll_seconds, changed_at, swept_at, sweep_began_at, swept_back_to, poll_error, sweep_error) FROM stdin;
\.
COPY onecdc.onecdc_writes_in_process (id, owner, object_name, started_at, heartbeat_at, signal_source) FROM stdin;
\.
COPY onecdc_marts.prices_part_69b3ce88 (_4, _5, _7, _8, _9, onecdc_hash) FROM stdin;
Стол	1	1000000000000	1	10.5	7861478913669076683
\.
COPY onecdc_marts.prices_rows_74b75195 (name, price, onecdc_id, onecdc_hash, onecdc_stamp, onecdc_is_deleted, onecdc_is_new, onecdc_is_from_load) FROM stdin;
Стол	10.5	1	7861478913669076683	2027-01-01 01:09:22.687932+00	f	t	t
\.
COPY pos."Sales" (file_date, "Item", "Sum") FROM stdin;
2026-01-02	Стол	1.5
\.
COPY reports.names (source, run_id, extracted_on, "Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya") FROM stdin;
onecdc	1	2027-01-01 01:09:22.88067+00	00000000-0000-4000-8000-000000000001	AAAAAAAAAAM=	f	\N	Стол	f	\N	\N	10.5	0	f	3
onecdc	1	2027-01-01 01:09:22.88067+00	00000000-0000-4000-8000-000000000002	AAAAAAAAAAc=	f	\N	Стул	f	\N	\N	1	0	f	7
\.
COPY reports.names_history (source, run_id, extracted_on, archived_on, "Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya") FROM stdin;
\.
SELECT pg_catalog.setval('onecdc.onecdc_alerts_number_seq', 1, false);
SELECT pg_catalog.setval('onecdc.onecdc_dead_letters_id_seq', 2, true);
SELECT pg_catalog.setval('onecdc.onecdc_import_scripts_id_seq', 1, false);
SELECT pg_catalog.setval('onecdc.onecdc_jobs_id_seq', 4, true);
SELECT pg_catalog.setval('onecdc.onecdc_replicator_log_id_seq', 8, true);
SELECT pg_catalog.setval('onecdc.onecdc_runs_id_seq', 2, true);
SELECT pg_catalog.setval('onecdc.onecdc_shortfalls_id_seq', 2, true);
SELECT pg_catalog.setval('onecdc_marts.prices_rows_74b75195_onecdc_id_seq', 1, true);
ALTER TABLE ONLY onecdc."Catalog_Nomenklatura"
    ADD CONSTRAINT "Catalog_Nomenklatura_pkey" PRIMARY KEY ("Ref_Key");
ALTER TABLE ONLY onecdc."Document_ZakazKlienta_EtapyOplaty"
    ADD CONSTRAINT "Document_ZakazKlienta_EtapyOplaty_pkey" PRIMARY KEY ("Ref_Key", "LineNumber");
ALTER TABLE ONLY onecdc."Document_ZakazKlienta_Tovary"
    ADD CONSTRAINT "Document_ZakazKlienta_Tovary_pkey" PRIMARY KEY ("Ref_Key", "LineNumber");
ALTER TABLE ONLY onecdc."Document_ZakazKlienta"
    ADD CONSTRAINT "Document_ZakazKlienta_pkey" PRIMARY KEY ("Ref_Key");
ALTER TABLE ONLY onecdc.onecdc_alert_state
    ADD CONSTRAINT onecdc_alert_state_pkey PRIMARY KEY (is_the_row);
ALTER TABLE ONLY onecdc.onecdc_alerts
    ADD CONSTRAINT onecdc_alerts_pkey PRIMARY KEY (number);
ALTER TABLE ONLY onecdc.onecdc_confirmations
    ADD CONSTRAINT onecdc_confirmations_pkey PRIMARY KEY (entry_id);
ALTER TABLE ONLY onecdc.onecdc_cursors
    ADD CONSTRAINT onecdc_cursors_pkey PRIMARY KEY (handler, schema_name, table_name);
ALTER TABLE ONLY onecdc.onecdc_dead_letters
    ADD CONSTRAINT onecdc_dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_document_types
    ADD CONSTRAINT onecdc_document_types_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onecdc.onecdc_errors
    ADD CONSTRAINT onecdc_errors_pkey PRIMARY KEY (node);
ALTER TABLE ONLY onecdc.onecdc_exchange_nodes
    ADD CONSTRAINT onecdc_exchange_nodes_pkey PRIMARY KEY (queue_guid);
ALTER TABLE ONLY onecdc.onecdc_extract_columns
    ADD CONSTRAINT onecdc_extract_columns_pkey PRIMARY KEY (schema_name, table_name, source_name);
ALTER TABLE ONLY onecdc.onecdc_followed
    ADD CONSTRAINT onecdc_followed_pkey PRIMARY KEY (images);
ALTER TABLE ONLY onecdc.onecdc_handlers
    ADD CONSTRAINT onecdc_handlers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onecdc.onecdc_import_files
    ADD CONSTRAINT onecdc_import_files_pkey PRIMARY KEY (import, file);
ALTER TABLE ONLY onecdc.onecdc_import_loads
    ADD CONSTRAINT onecdc_import_loads_pkey PRIMARY KEY (import, table_name, day);
ALTER TABLE ONLY onecdc.onecdc_import_scripts
    ADD CONSTRAINT onecdc_import_scripts_pkey PRIMARY KEY (import, id);
ALTER TABLE ONLY onecdc.onecdc_job_attempts
    ADD CONSTRAINT onecdc_job_attempts_pkey PRIMARY KEY (job_id, attempt);
ALTER TABLE ONLY onecdc.onecdc_jobs
    ADD CONSTRAINT onecdc_jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_leftovers
    ADD CONSTRAINT onecdc_leftovers_pkey PRIMARY KEY (schema_name, table_name, column_name, source);
ALTER TABLE ONLY onecdc.onecdc_marts
    ADD CONSTRAINT onecdc_marts_pkey PRIMARY KEY (schema_name, name);
ALTER TABLE ONLY onecdc.onecdc_metadata_objects
    ADD CONSTRAINT onecdc_metadata_objects_pkey PRIMARY KEY (object_full_name);
ALTER TABLE ONLY onecdc.onecdc_metadata
    ADD CONSTRAINT onecdc_metadata_pkey PRIMARY KEY (version);
ALTER TABLE ONLY onecdc.onecdc_migrations
    ADD CONSTRAINT onecdc_migrations_pkey PRIMARY KEY (component, version);
ALTER TABLE ONLY onecdc.onecdc_name_claims
    ADD CONSTRAINT onecdc_name_claims_pkey PRIMARY KEY (scope, source_name);
ALTER TABLE ONLY onecdc.onecdc_notices
    ADD CONSTRAINT onecdc_notices_pkey PRIMARY KEY (owner, subject_hash);
ALTER TABLE ONLY onecdc.onecdc_processes
    ADD CONSTRAINT onecdc_processes_pkey PRIMARY KEY (worker);
ALTER TABLE ONLY onecdc.onecdc_published_tables
    ADD CONSTRAINT onecdc_published_tables_pkey PRIMARY KEY (schema_name, table_name);
ALTER TABLE ONLY onecdc.onecdc_purged
    ADD CONSTRAINT onecdc_purged_pkey PRIMARY KEY (entry_id);
ALTER TABLE ONLY onecdc.onecdc_replicator_log
    ADD CONSTRAINT onecdc_replicator_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_rereads
    ADD CONSTRAINT onecdc_rereads_pkey PRIMARY KEY (entry_id);
ALTER TABLE ONLY onecdc.onecdc_routines
    ADD CONSTRAINT onecdc_routines_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onecdc.onecdc_runs
    ADD CONSTRAINT onecdc_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_shortfalls
    ADD CONSTRAINT onecdc_shortfalls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_source_names
    ADD CONSTRAINT onecdc_source_names_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onecdc.onecdc_source
    ADD CONSTRAINT onecdc_source_pkey PRIMARY KEY (is_the_row);
ALTER TABLE ONLY onecdc.onecdc_versions
    ADD CONSTRAINT onecdc_versions_pkey PRIMARY KEY (table_name);
ALTER TABLE ONLY onecdc.onecdc_views
    ADD CONSTRAINT onecdc_views_pkey PRIMARY KEY (schema_name, name);
ALTER TABLE ONLY onecdc.onecdc_watched_objects
    ADD CONSTRAINT onecdc_watched_objects_pkey PRIMARY KEY (object);
ALTER TABLE ONLY onecdc.onecdc_writes_in_process
    ADD CONSTRAINT onecdc_writes_in_process_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc_marts.prices_rows_74b75195
    ADD CONSTRAINT prices_rows_74b75195_pkey PRIMARY KEY (onecdc_id);
CREATE INDEX "Catalog_Nomenklatura_merged_on_idx" ON onecdc."Catalog_Nomenklatura" USING btree (merged_on);
CREATE INDEX "Document_ZakazKlienta_EtapyOplaty_merged_on_idx" ON onecdc."Document_ZakazKlienta_EtapyOplaty" USING btree (merged_on);
CREATE INDEX "Document_ZakazKlienta_Tovary_merged_on_idx" ON onecdc."Document_ZakazKlienta_Tovary" USING btree (merged_on);
CREATE INDEX "Document_ZakazKlienta_merged_on_idx" ON onecdc."Document_ZakazKlienta" USING btree (merged_on);
CREATE INDEX ix_onecdc_replicator_log_started_at ON onecdc.onecdc_replicator_log USING btree (started_at);
CREATE INDEX onecdc_alerts_number_idx ON onecdc.onecdc_alerts USING btree (number) WHERE (delivered_at IS NULL);
CREATE UNIQUE INDEX onecdc_dead_letters_entry_id_idx ON onecdc.onecdc_dead_letters USING btree (entry_id) WHERE (closed_at IS NULL);
CREATE INDEX "onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a_Ref_Key_idx" ON onecdc.onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a USING btree ("Ref_Key");
CREATE INDEX onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a_onecdc_to_idx ON onecdc.onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a USING btree (onecdc_to);
CREATE INDEX "onecdc_images_76e00c6e26b14285bf082e01162d8a14_Ref_Key_idx" ON onecdc.onecdc_images_76e00c6e26b14285bf082e01162d8a14 USING btree ("Ref_Key");
CREATE INDEX onecdc_images_76e00c6e26b14285bf082e01162d8a14_onecdc_to_idx ON onecdc.onecdc_images_76e00c6e26b14285bf082e01162d8a14 USING btree (onecdc_to);
CREATE INDEX "onecdc_images_8456122cb40f4a179611726a11dce804_Ref_Key_idx" ON onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 USING btree ("Ref_Key");
CREATE INDEX onecdc_images_8456122cb40f4a179611726a11dce804_onecdc_to_idx ON onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 USING btree (onecdc_to);
CREATE INDEX "onecdc_images_d07cf9c104114b769600174643af08dc_Ref_Key_idx" ON onecdc.onecdc_images_d07cf9c104114b769600174643af08dc USING btree ("Ref_Key");
CREATE INDEX onecdc_images_d07cf9c104114b769600174643af08dc_onecdc_to_idx ON onecdc.onecdc_images_d07cf9c104114b769600174643af08dc USING btree (onecdc_to);
CREATE INDEX onecdc_jobs_finished_at_idx ON onecdc.onecdc_jobs USING btree (finished_at) WHERE ((state = 'failed'::text) AND (run_id IS NULL));
CREATE INDEX onecdc_jobs_priority_id_idx ON onecdc.onecdc_jobs USING btree (priority, id) WHERE (state = 'waiting'::text);
CREATE INDEX onecdc_jobs_routine_source_idx ON onecdc.onecdc_jobs USING btree (routine, source) WHERE (finished_at IS NULL);
CREATE UNIQUE INDEX onecdc_jobs_run_id_source_name_idx ON onecdc.onecdc_jobs USING btree (run_id, source, name) WHERE (run_id IS NOT NULL);
CREATE INDEX onecdc_jobs_source_idx ON onecdc.onecdc_jobs USING btree (source) WHERE (state = 'running'::text);
CREATE INDEX onecdc_jobs_source_name_id_idx ON onecdc.onecdc_jobs USING btree (source, name, id);
CREATE UNIQUE INDEX onecdc_jobs_source_name_idx ON onecdc.onecdc_jobs USING btree (source, name) WHERE ((state = ANY (ARRAY['waiting'::text, 'running'::text])) AND (run_id IS NULL));
CREATE UNIQUE INDEX onecdc_replicator_log_job_id_object_idx ON onecdc.onecdc_replicator_log USING btree (job_id, object) WHERE (job_id IS NOT NULL);
CREATE INDEX onecdc_runs_routine_id_idx ON onecdc.onecdc_runs USING btree (routine, id);
CREATE INDEX onecdc_shortfalls_object_idx ON onecdc.onecdc_shortfalls USING btree (object);
CREATE UNIQUE INDEX ux_onecdc_name_claims_identifier ON onecdc.onecdc_name_claims USING btree (scope, identifier);
CREATE INDEX prices_part_69b3ce88_onecdc_hash_idx ON onecdc_marts.prices_part_69b3ce88 USING btree (onecdc_hash);
CREATE INDEX prices_rows_74b75195_onecdc_hash_idx ON onecdc_marts.prices_rows_74b75195 USING btree (onecdc_hash);
CREATE INDEX prices_rows_74b75195_onecdc_stamp_idx ON onecdc_marts.prices_rows_74b75195 USING btree (onecdc_stamp);
CREATE INDEX "Sales_file_date_idx" ON pos."Sales" USING btree (file_date);
CREATE INDEX names_history_source_run_id_idx ON reports.names_history USING btree (source, run_id);
CREATE INDEX names_source_run_id_idx ON reports.names USING btree (source, run_id);
CREATE TRIGGER announce_control AFTER UPDATE OF enabled, full_rebuild_is_required ON onecdc.onecdc_handlers FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_announce_control();
CREATE TRIGGER announce_stamp AFTER UPDATE OF stamp ON onecdc.onecdc_source FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_announce_stamp();
CREATE TRIGGER onecdc_draw_stamp BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON onecdc."Catalog_Nomenklatura" FOR EACH STATEMENT WHEN ((current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text)) EXECUTE FUNCTION onecdc.onecdc_draw_stamp();
CREATE TRIGGER onecdc_draw_stamp BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON onecdc."Document_ZakazKlienta" FOR EACH STATEMENT WHEN ((current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text)) EXECUTE FUNCTION onecdc.onecdc_draw_stamp();
CREATE TRIGGER onecdc_draw_stamp BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON onecdc."Document_ZakazKlienta_EtapyOplaty" FOR EACH STATEMENT WHEN ((current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text)) EXECUTE FUNCTION onecdc.onecdc_draw_stamp();
CREATE TRIGGER onecdc_draw_stamp BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON onecdc."Document_ZakazKlienta_Tovary" FOR EACH STATEMENT WHEN ((current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text)) EXECUTE FUNCTION onecdc.onecdc_draw_stamp();
CREATE TRIGGER onecdc_image_delete AFTER DELETE ON onecdc."Catalog_Nomenklatura" REFERENCING OLD TABLE AS replaced FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_8456122cb40f4a179611726a11dce804', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_delete AFTER DELETE ON onecdc."Document_ZakazKlienta" REFERENCING OLD TABLE AS replaced FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_76e00c6e26b14285bf082e01162d8a14', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_delete AFTER DELETE ON onecdc."Document_ZakazKlienta_EtapyOplaty" REFERENCING OLD TABLE AS replaced FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_d07cf9c104114b769600174643af08dc', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_delete AFTER DELETE ON onecdc."Document_ZakazKlienta_Tovary" REFERENCING OLD TABLE AS replaced FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_truncate BEFORE TRUNCATE ON onecdc."Catalog_Nomenklatura" FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_8456122cb40f4a179611726a11dce804', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_truncate BEFORE TRUNCATE ON onecdc."Document_ZakazKlienta" FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_76e00c6e26b14285bf082e01162d8a14', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_truncate BEFORE TRUNCATE ON onecdc."Document_ZakazKlienta_EtapyOplaty" FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_d07cf9c104114b769600174643af08dc', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_truncate BEFORE TRUNCATE ON onecdc."Document_ZakazKlienta_Tovary" FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_update AFTER UPDATE ON onecdc."Catalog_Nomenklatura" REFERENCING OLD TABLE AS replaced FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_8456122cb40f4a179611726a11dce804', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_update AFTER UPDATE ON onecdc."Document_ZakazKlienta" REFERENCING OLD TABLE AS replaced FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_76e00c6e26b14285bf082e01162d8a14', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_update AFTER UPDATE ON onecdc."Document_ZakazKlienta_EtapyOplaty" REFERENCING OLD TABLE AS replaced FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_d07cf9c104114b769600174643af08dc', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_image_update AFTER UPDATE ON onecdc."Document_ZakazKlienta_Tovary" REFERENCING OLD TABLE AS replaced FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_save_images('onecdc_images_2c845aa65e2a4e2d950f4a5df8e1475a', '2027-01-01T01:09:22.376811Z');
CREATE TRIGGER onecdc_note_delete AFTER DELETE ON onecdc."Catalog_Nomenklatura" REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_delete('gone_on');
CREATE TRIGGER onecdc_note_delete AFTER DELETE ON onecdc."Document_ZakazKlienta" REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_delete('gone_on');
CREATE TRIGGER onecdc_note_delete AFTER DELETE ON onecdc."Document_ZakazKlienta_EtapyOplaty" REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_delete('gone_on');
CREATE TRIGGER onecdc_note_delete AFTER DELETE ON onecdc."Document_ZakazKlienta_Tovary" REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_delete('gone_on');
CREATE TRIGGER onecdc_note_delete AFTER DELETE ON onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 REFERENCING OLD TABLE AS lost FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_lost_images();
CREATE TRIGGER onecdc_note_truncate AFTER TRUNCATE ON onecdc."Catalog_Nomenklatura" FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_truncate();
CREATE TRIGGER onecdc_note_truncate AFTER TRUNCATE ON onecdc."Document_ZakazKlienta" FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_truncate();
CREATE TRIGGER onecdc_note_truncate AFTER TRUNCATE ON onecdc."Document_ZakazKlienta_EtapyOplaty" FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_truncate();
CREATE TRIGGER onecdc_note_truncate AFTER TRUNCATE ON onecdc."Document_ZakazKlienta_Tovary" FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_truncate();
CREATE TRIGGER onecdc_note_truncate AFTER TRUNCATE ON onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_lost_images();
CREATE TRIGGER onecdc_note_update AFTER UPDATE ON onecdc.onecdc_images_8456122cb40f4a179611726a11dce804 REFERENCING OLD TABLE AS lost FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_note_lost_images();
CREATE TRIGGER onecdc_stamp_insert BEFORE INSERT ON onecdc."Catalog_Nomenklatura" FOR EACH ROW WHEN ((current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text)) EXECUTE FUNCTION onecdc.onecdc_stamp_row();
CREATE TRIGGER onecdc_stamp_insert BEFORE INSERT ON onecdc."Document_ZakazKlienta" FOR EACH ROW WHEN ((current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text)) EXECUTE FUNCTION onecdc.onecdc_stamp_row();
CREATE TRIGGER onecdc_stamp_insert BEFORE INSERT ON onecdc."Document_ZakazKlienta_EtapyOplaty" FOR EACH ROW WHEN ((current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text)) EXECUTE FUNCTION onecdc.onecdc_stamp_row();
CREATE TRIGGER onecdc_stamp_insert BEFORE INSERT ON onecdc."Document_ZakazKlienta_Tovary" FOR EACH ROW WHEN ((current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text)) EXECUTE FUNCTION onecdc.onecdc_stamp_row();
CREATE TRIGGER onecdc_stamp_update BEFORE UPDATE ON onecdc."Catalog_Nomenklatura" FOR EACH ROW WHEN (((NOT (new.merged_on IS DISTINCT FROM old.merged_on)) OR (current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text))) EXECUTE FUNCTION onecdc.onecdc_stamp_row();
CREATE TRIGGER onecdc_stamp_update BEFORE UPDATE ON onecdc."Document_ZakazKlienta" FOR EACH ROW WHEN (((NOT (new.merged_on IS DISTINCT FROM old.merged_on)) OR (current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text))) EXECUTE FUNCTION onecdc.onecdc_stamp_row();
CREATE TRIGGER onecdc_stamp_update BEFORE UPDATE ON onecdc."Document_ZakazKlienta_EtapyOplaty" FOR EACH ROW WHEN (((NOT (new.merged_on IS DISTINCT FROM old.merged_on)) OR (current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text))) EXECUTE FUNCTION onecdc.onecdc_stamp_row();
CREATE TRIGGER onecdc_stamp_update BEFORE UPDATE ON onecdc."Document_ZakazKlienta_Tovary" FOR EACH ROW WHEN (((NOT (new.merged_on IS DISTINCT FROM old.merged_on)) OR (current_setting('onecdc.write_lock'::text, true) IS DISTINCT FROM 'onecdc'::text))) EXECUTE FUNCTION onecdc.onecdc_stamp_row();
CREATE TRIGGER refuse_older BEFORE INSERT OR UPDATE ON onecdc.onecdc_exchange_nodes FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_refuse_older();
CREATE TRIGGER refuse_older BEFORE INSERT OR UPDATE ON onecdc.onecdc_handlers FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_refuse_older_worker();
CREATE TRIGGER refuse_older BEFORE INSERT OR UPDATE ON onecdc.onecdc_jobs FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_refuse_older_worker();
CREATE TRIGGER refuse_older BEFORE UPDATE ON onecdc.onecdc_source FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_refuse_older();
CREATE TRIGGER serve_python_handler BEFORE INSERT OR UPDATE ON onecdc.onecdc_handlers FOR EACH ROW WHEN (onecdc.onecdc_is_python_handler(to_jsonb(new.*))) EXECUTE FUNCTION onecdc.onecdc_serve_python_handler();
CREATE TRIGGER stamp_python_write AFTER DELETE ON onecdc.onecdc_writes_in_process FOR EACH ROW WHEN (((old.owner)::text <> 'onecdc-rs'::text)) EXECUTE FUNCTION onecdc.onecdc_stamp_python_write();
CREATE TRIGGER onecdc_note_delete AFTER DELETE ON onecdc_marts.prices_rows_74b75195 FOR EACH ROW WHEN (((NOT old.onecdc_is_deleted) AND (current_setting('onecdc.is_mart'::text, true) IS DISTINCT FROM 'on'::text))) EXECUTE FUNCTION onecdc.onecdc_note_edited_mart();
CREATE TRIGGER onecdc_note_edit AFTER INSERT OR UPDATE OR TRUNCATE ON onecdc_marts.prices_rows_74b75195 FOR EACH STATEMENT WHEN ((current_setting('onecdc.is_mart'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION onecdc.onecdc_note_edited_mart();
ALTER TABLE ONLY onecdc.onecdc_cursors
    ADD CONSTRAINT onecdc_cursors_handler_fkey FOREIGN KEY (handler) REFERENCES onecdc.onecdc_handlers(name) ON DELETE CASCADE;
ALTER TABLE ONLY onecdc.onecdc_job_attempts
    ADD CONSTRAINT onecdc_job_attempts_job_id_fkey FOREIGN KEY (job_id) REFERENCES onecdc.onecdc_jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY onecdc.onecdc_jobs
    ADD CONSTRAINT onecdc_jobs_run_id_fkey FOREIGN KEY (run_id) REFERENCES onecdc.onecdc_runs(id) ON DELETE CASCADE;
