-- The handlers that all sources share. `@.` stands for the schema of the job queue.

-- The Python onecdc may have made it first.
create table if not exists @.onecdc_handlers (
    name varchar(255) primary key,
    enabled boolean not null,
    last_run_at timestamptz,
    last_error varchar,
    update_on varchar[],
    on_full_load boolean not null default true,
    update_requested_at timestamptz,
    full_rebuild_is_required boolean not null default false,
    last_full_rebuild_dt timestamptz,
    lease_owner varchar(255),
    lease_heartbeat_at timestamptz,
    last_full_rebuild_minutes double precision,
    rebuild_cursor varchar(255)
);
alter table @.onecdc_handlers
    add column epoch bigint not null default 0,
    add column lease_until timestamptz,
    -- Set from when work is noticed until a run succeeds.
    add column behind_since timestamptz,
    -- Set from when `full_rebuild_is_required` is taken up until a run succeeds.
    add column rebuild_started_at timestamptz;

create function @.onecdc_announce_control() returns trigger language plpgsql as $function$
begin
    perform pg_notify('onecdc', '');
    return null;
end
$function$;
create trigger announce_control after update of enabled, full_rebuild_is_required
    on @.onecdc_handlers execute function @.onecdc_announce_control();

create table @.onecdc_cursors (
    handler varchar(255) references @.onecdc_handlers on delete cascade,
    schema_name text,
    table_name text,
    -- The key's columns and types. A table with another key is read from nothing.
    key_shape text not null,
    stamp timestamptz,
    -- The last row seen with that stamp; null if all have been.
    key text[],
    -- The end of the last window that was begun.
    until timestamptz not null,
    primary key (handler, schema_name, table_name)
);

-- Tables outside any replica that can be followed: marts.
create table @.onecdc_published_tables (
    schema_name text,
    table_name text,
    -- The qualified name of the table that holds its rows, the flagged ones too.
    storage text not null,
    key text[] not null,
    stamp timestamptz not null,
    primary key (schema_name, table_name)
);
