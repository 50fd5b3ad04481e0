-- What each mart was built from, and how far it has come. `@.` stands for the schema of the job
-- queue. A refresh locks its mart's row, and commits it together with the mart's rows.
create table @.onecdc_marts (
    schema_name text,
    name text,
    -- Of the query and of the tables that it reads. Another one calls for a build.
    fingerprint uuid,
    -- Of the mart's columns, key and indexes. Another one calls for a new table of rows.
    layout uuid,
    -- The names and types of the key's columns.
    key_layout text,
    -- The qualified names of the table of its rows, and of the table of what fed them.
    storage text,
    lineage text,
    -- For each table that it reads, the last stamp that it has seen.
    positions jsonb not null default '{}',
    -- The last stamp that it has given to a row of its own.
    stamp timestamptz,
    refreshed_at timestamptz,
    refresh_seconds double precision,
    primary key (schema_name, name)
);
