-- Previous images of rows, the versions that are made of them, and purged entries.
-- `@.` stands for the schema of one source.

alter table @.onecdc_source
    -- The settings of those names, as the latest start has stored them at that stamp.
    add column keep_versions text[] not null default '{}',
    add column keep_versions_for interval,
    add column keep_versions_stamp timestamptz;

-- The stamp of the packet that the node's first poll brought: 1C wrote that before onecdc came.
alter table @.onecdc_exchange_nodes add column first_packet_stamp timestamptz;

-- The tables that have versions, or once had.
create table @.onecdc_versions (
    table_name text primary key,
    object text not null,
    -- The table of its images, in this schema.
    images text not null,
    -- Each write after this stamp has left an image. Null while none does.
    started_at timestamptz,
    -- Rows are lacking for earlier moments, so the view shows none for them.
    complete_since timestamptz not null,
    -- Of the statement that made the view.
    view_digest uuid,
    -- Of the columns of the object's tables, when its images and views last followed them.
    fingerprint text
);

-- From `opened_at` until the end of a load, a table lacked what 1C had all along.
create table @.onecdc_shortfalls (
    object text not null,
    table_name text not null,
    lacks text not null check (lacks in ('entries', 'history', 'section', 'column')),
    column_name text,
    -- The history that `since` leaves out.
    dated_before timestamp,
    opened_at timestamptz not null,
    closed_at timestamptz,
    -- With no key, a publication would refuse updates.
    id bigint generated always as identity primary key
);
create index on @.onecdc_shortfalls (object);

-- The images that marts read. None that ended after `whole_since` has been removed or altered.
create table @.onecdc_followed (
    images text primary key,
    table_name text not null,
    whole_since timestamptz not null
);

-- Entries that are never stored again. A key can be personal too, so this has its digest.
create table @.onecdc_purged (
    entry_id uuid primary key,
    object text not null,
    -- The GUID of a set's document, whose type can get another name.
    recorder text,
    -- One for each live row that 1C has, so that counts still agree. Null where there is no date.
    dates timestamp[] not null default '{}',
    purged_at timestamptz not null default now(),
    -- Where a record's key names types, from 1, and the digest of the rest: a type can be renamed.
    type_places integer[],
    untyped_id uuid
);

create function @.onecdc_untyped_id(key jsonb, type_places integer[]) returns uuid
language sql immutable as $function$
    select md5(jsonb_agg(part order by place)::text)::uuid
    from jsonb_array_elements(key) with ordinality as parts (part, place)
    where place <> all (type_places)
$function$;

-- The functions run as their owner: whoever may use a table need not have a right to the ledger.

-- For users' queries. A view has no rows for a moment that it does not know, so this fails instead.
-- `start` is the first date that the query needs.
create function @.onecdc_known_moment(name text, moment timestamptz, start timestamp default null)
returns timestamptz
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $function$
declare
    known_since timestamptz := (
        select greatest(started_at, complete_since) from @.onecdc_versions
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
    from @.onecdc_shortfalls as own join @.onecdc_versions using (object)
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
$function$;

-- A write by hand takes the write lock as onecdc does: before it locks any row.
create function @.onecdc_draw_stamp() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
begin
    execute format(
        'update %I.onecdc_source
         set stamp = greatest(clock_timestamp(), stamp + interval ''1 microsecond'')',
        tg_table_schema
    );
    return null;
end
$function$;

create function @.onecdc_stamp_row() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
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
$function$;

-- The arguments are the table of images, and the stamp since which they are saved. It takes the
-- columns that both tables have now, so that altering one by hand cannot make writes fail.
-- A third argument says that only marts read them. Those notice by themselves what this leaves out.
create function @.onecdc_save_images() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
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
$function$;

create function @.onecdc_note_lost_images() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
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
$function$;
