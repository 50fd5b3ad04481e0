alter table @.onecdc_published_tables
    -- It holds values that the rules for personal data keep out, so no handler is given it.
    add column is_withheld boolean not null default false,
    -- The tables and columns that its rows were made from, and how those were hashed then.
    add column reads jsonb,
    add column hashing text,
    -- Flagged rows up to this stamp are from before a rule, or from a query that read other
    -- columns. They go once handlers have seen them.
    add column erase_until timestamptz,
    add column erases_for_rule boolean not null default false,
    -- Tells it from a dropped mart of the same name. Null if the first release made it.
    add column created_at timestamptz;
alter table @.onecdc_published_tables alter created_at set default now();

alter table @.onecdc_handlers
    -- Of a mart: the table that does not exist yet, and all that it reads, with or without stamps.
    add column waits_for text,
    add column inputs text[];

-- A process of the first release that still runs knows nothing of the rules for personal data.
create function @.onecdc_refuse_older_worker() returns trigger language plpgsql as $function$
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
create trigger refuse_older before insert or update on @.onecdc_handlers
    execute function @.onecdc_refuse_older_worker();
create trigger refuse_older before insert or update on @.onecdc_jobs
    execute function @.onecdc_refuse_older_worker();

-- What a handler or an import tells operators while it goes on working.
create table @.onecdc_notices (
    -- `outputs.bi` or `imports.pos`.
    owner text,
    -- A subject can hold a row's key, which can be too long for an index. It is not generated,
    -- because under a publication PostgreSQL 18 refuses to change a table with such a key.
    subject_hash text check (subject_hash = md5(subject)),
    subject text not null,
    message text not null,
    raised_at timestamptz not null default now(),
    -- Set by an operator. It holds until the message changes.
    is_dismissed boolean not null default false,
    primary key (owner, subject_hash)
);
