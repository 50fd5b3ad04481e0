-- `gone_on`, and the rules stored with the tables. Each table gets its column when it is next
-- prepared, so this touches none of them.

alter table @.onecdc_source
    -- The id of the rules for personal data and subconto. Null until a process has stored its own.
    add column rules text,
    -- Whether `onecdc_metadata_objects` lists `metadata_version` as those rules leave it.
    add column is_listed boolean not null default true;

alter table @.onecdc_metadata_objects
    -- The table must be prepared again, although $metadata is the same.
    add column is_outdated boolean not null default false,
    -- The name of the service column `gone_on`: another, if the table already had one.
    add column gone_column text,
    -- Handlers are given neither an excluded table nor these columns.
    add column is_excluded boolean not null default false,
    add column excluded_columns text[] not null default '{}',
    -- For each hashed column, the id of its key.
    add column hashed_columns jsonb not null default '{}',
    -- Rises when handlers must read the table from nothing.
    add column generation integer not null default 0,
    -- How often a table or a column of the object has made way for a new one of the same name.
    add column retirements integer not null default 0,
    -- Why the table may differ from 1C. A load or comparison from this stamp on settles it.
    add column doubt text,
    add column doubted_at timestamptz;
update @.onecdc_metadata_objects set is_outdated = true where declaration is not null;

-- Set when a letter is parked again, which moves its `parked_at`.
alter table @.onecdc_dead_letters add column first_parked_at timestamptz;

-- The types of documents that 1C publishes, with those that the rules leave out, and the stamp since
-- which it is known to.
create table @.onecdc_document_types (name text primary key, since timestamptz not null);

-- What was stored before a rule for personal data, and only a person may remove.
create table @.onecdc_leftovers (
    schema_name text,
    table_name text,
    -- Empty for a whole table.
    column_name text,
    -- In the table of an extract: only the rows of this source, up to this run. Otherwise empty.
    source text,
    last_run bigint,
    primary key (schema_name, table_name, column_name, source)
);

-- Whoever may truncate a table or delete from it need not have any right to the ledger.
create function @.onecdc_note_truncate() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
begin
    execute format(
        'update %I.onecdc_metadata_objects
         set full_load_is_required = true, full_load_asked_at = null, generation = generation + 1,
            doubt = ''its table was truncated'', doubted_at = null
         where object_full_name_en = $1', tg_table_schema
    ) using tg_table_name;
    return null;
end
$function$;

-- The argument is the name of the table's `gone_on`.
create function @.onecdc_note_delete() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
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
$function$;

-- A process of the first release that still runs would keep neither `gone_on` nor the rules.
create function @.onecdc_refuse_older() returns trigger language plpgsql as $function$
begin
    if starts_with(current_setting('application_name'), 'onecdc-rs ')
        and coalesce(current_setting('onecdc.format', true), '') = ''
    then
        raise object_not_in_prerequisite_state
            using message = 'a newer onecdc has upgraded this schema: stop this process';
    end if;
    return null;
end
$function$;
create trigger refuse_older before update on @.onecdc_source
    execute function @.onecdc_refuse_older();
create trigger refuse_older before insert or update on @.onecdc_exchange_nodes
    execute function @.onecdc_refuse_older();

-- Watching, and `since`.

-- The date before which loads have left history out.
alter table @.onecdc_metadata_objects add column since timestamp;

-- The `DataVersion` with which a watcher made this confirmation. Any other commit clears it.
alter table @.onecdc_confirmations add column data_version text;

create table @.onecdc_watched_objects (
    object text primary key,
    polled_at timestamptz,
    poll_seconds double precision not null,
    changed_at timestamptz,
    swept_at timestamptz,
    -- The sweep that is under way has compared everything from `swept_back_to` on.
    sweep_began_at timestamptz,
    swept_back_to timestamp,
    poll_error text,
    sweep_error text
);
