-- The journal of imports. `@.` stands for the schema of the job queue.

-- The last attempt at each file.
create table @.onecdc_import_files (
    import text,
    file text,
    modified_at timestamptz not null,
    size bigint not null,
    tried_at timestamptz not null default now(),
    error text,
    primary key (import, file)
);

-- What fills each day of each table. The day of a whole table is -infinity.
create table @.onecdc_import_loads (
    import text,
    table_name text,
    day date,
    file text not null,
    modified_at timestamptz not null,
    fingerprint text not null,
    row_count bigint not null,
    loaded_at timestamptz not null default now(),
    -- The last script run before it, so that no clock decides which are due.
    after_script bigint not null,
    primary key (import, table_name, day)
);

create table @.onecdc_import_scripts (
    import text,
    id bigint generated always as identity,
    script text not null,
    job_id bigint not null,
    finished_at timestamptz not null default now(),
    duration interval not null,
    error text,
    primary key (import, id)
);
