-- The processes that run until stopped. One counts for as long as it has a connection.
create table @.onecdc_processes (
    worker text primary key,
    reloads_asked bigint not null default 0,
    reloads_answered bigint not null default 0,
    -- Why it does not run by its settings file as it last read it.
    settings_error text,
    needs_restart boolean not null
);

-- One row: the problems that alerts keep track of. Of rival processes, one raises its version.
create table @.onecdc_alert_state (
    is_the_row boolean primary key default true check (is_the_row),
    version bigint not null default 0,
    problems jsonb not null default '[]'
);
insert into @.onecdc_alert_state default values;

-- A message is stored before it is sent, so it keeps its id however often it is sent.
create table @.onecdc_alerts (
    number bigint generated always as identity primary key,
    message jsonb not null,
    raised_at timestamptz not null default now(),
    -- The process that is sending it, until `due_at`.
    sender text,
    due_at timestamptz not null default now(),
    attempts integer not null default 0,
    error text,
    delivered_at timestamptz
);
create index on @.onecdc_alerts (number) where delivered_at is null;

-- An item that a schedule has skipped is stored as cancelled too, but nobody chose that.
create view @.onecdc_listed_runs as
select run.*, (
    select count(*) from @.onecdc_jobs
    where run_id = run.id and state = 'cancelled' and (attempts > 0 or error is null)
) as cancelled
from @.onecdc_run_totals as run;
