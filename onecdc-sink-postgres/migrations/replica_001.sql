-- The service tables of one source. `@.` stands for its schema.
-- Those made `if not exists` are shared with the Python onecdc, which may have made them first.

-- One row. Updating it takes the schema's write lock and draws the next stamp.
create table @.onecdc_source (
    is_the_row boolean primary key default true check (is_the_row),
    stamp timestamptz not null,
    address text,
    rows_changed bigint not null default 0,
    metadata_version uuid
);
insert into @.onecdc_source (stamp) values (clock_timestamp());

-- Apart from the row above, so that a large document is not written under the write lock.
create table @.onecdc_metadata (
    version uuid primary key,
    document bytea not null,
    fetched_at timestamptz not null,
    mismatches text[] not null
);

create table if not exists @.onecdc_name_claims (
    scope varchar(255) not null,
    source_name varchar(255) not null,
    identifier varchar(63) not null,
    claimed_at timestamptz not null,
    primary key (scope, source_name)
);
create unique index if not exists ux_onecdc_name_claims_identifier
    on @.onecdc_name_claims (scope, identifier);

create table if not exists @.onecdc_metadata_objects (
    object_full_name varchar primary key,
    object_full_name_en varchar,
    object_name varchar,
    object_type varchar,
    fields jsonb,
    fields_en jsonb,
    full_load_is_required boolean,
    last_full_load_dt timestamptz,
    last_full_load_rows_modified integer,
    last_full_load_minutes double precision,
    full_load_owner varchar,
    full_load_heartbeat_at timestamptz,
    absent_from_metadata boolean,
    merged_on timestamptz
);
alter table @.onecdc_metadata_objects
    -- The object that the table belongs to: itself, unless it is a tabular section.
    add column owner_name varchar,
    -- The declared types and key that the table was last prepared for, and their $metadata.
    add column declaration jsonb,
    add column metadata_version uuid,
    -- The table was there before we were.
    add column is_adopted boolean not null default false,
    add column is_in_feed boolean not null default false,
    -- Only a load that started at this stamp or later clears `full_load_is_required`.
    add column full_load_asked_at timestamptz;

create table if not exists @.onecdc_exchange_nodes (
    queue_guid varchar(64) primary key,
    exchange_name varchar(255),
    reader_owner varchar(255),
    reader_heartbeat_at timestamptz
);
alter table @.onecdc_exchange_nodes
    add column code text,
    add column epoch bigint not null default 0,
    add column lease_until timestamptz,
    add column committed_no bigint,
    add column received_no bigint,
    -- Set while 1C may be working on a selection.
    add column selecting_since timestamptz,
    -- Set from a selection's request until its packet is committed or given up.
    add column packet_since timestamptz,
    -- The replica holds all that the node had at this time.
    add column polled_at timestamptz,
    add column last_packet_at timestamptz,
    add column last_error text;

-- The last error that came before any lease, of each node as the settings name it.
create table @.onecdc_errors (
    node text primary key,
    error text not null,
    noted_at timestamptz not null
);

create table if not exists @.onecdc_replicator_log (
    id serial primary key,
    exchange varchar,
    object varchar,
    type varchar,
    message_no integer,
    started_at timestamptz,
    finished_at timestamptz,
    inserted_row_count integer,
    updated_row_count integer,
    deleted_row_count integer,
    total_time numeric
);
-- A row for each table of each packet would use up 32 bits within years.
alter table @.onecdc_replicator_log
    alter column id type bigint,
    alter column message_no type bigint,
    add column job_id bigint;
alter sequence @.onecdc_replicator_log_id_seq as bigint;
create index if not exists ix_onecdc_replicator_log_started_at
    on @.onecdc_replicator_log (started_at);
create unique index on @.onecdc_replicator_log (job_id, object) where job_id is not null;

-- The last commit that put, deleted or parked each entry, even if it changed no value.
create table @.onecdc_confirmations (
    entry_id uuid primary key,
    stamp timestamptz not null
) with (fillfactor = 80);

create table @.onecdc_rereads (
    entry_id uuid primary key,
    object text not null,
    key jsonb not null,
    due_at timestamptz not null
);

create table @.onecdc_dead_letters (
    id bigint generated always as identity primary key,
    entry_id uuid not null,
    object text not null,
    key jsonb not null,
    cause text not null,
    xml text,
    message_no bigint not null,
    parked_at timestamptz not null,
    closed_at timestamptz
);
create unique index on @.onecdc_dead_letters (entry_id) where closed_at is null;

-- Wakes handlers sooner. They miss nothing without it.
create function @.onecdc_announce_stamp() returns trigger language plpgsql as $function$
begin
    perform pg_notify('onecdc', tg_table_schema);
    return null;
end
$function$;
create trigger announce_stamp after update of stamp on @.onecdc_source
    execute function @.onecdc_announce_stamp();
