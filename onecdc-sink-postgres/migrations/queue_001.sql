-- The job queue that all sources share. `@.` stands for its schema.

-- Jobs name their source, so a name must mean one schema to every process on this queue.
create table @.onecdc_source_names (
    name text primary key,
    schema_name text not null
);

-- Reloads, extracts and whatever else runs again and again under one name.
create table @.onecdc_routines (
    name text primary key,
    first_seen_at timestamptz not null,
    first_run_at timestamptz,
    -- Every firing up to this moment has been taken.
    fired_through timestamptz
);

create table @.onecdc_runs (
    id bigint generated always as identity primary key,
    routine text not null,
    -- `schedule`, or a person's name.
    started_by text not null,
    started_at timestamptz not null,
    -- The earliest firing that it answers. Null for a person's run.
    scheduled_for timestamptz,
    worker text not null
);
create index on @.onecdc_runs (routine, id);

create table @.onecdc_jobs (
    id bigint generated always as identity primary key,
    run_id bigint references @.onecdc_runs on delete cascade,
    routine text,
    source text not null,
    kind text not null,
    name text not null,
    arguments jsonb not null,
    priority integer not null,
    state text not null default 'waiting'
        check (state in ('waiting', 'running', 'done', 'failed', 'cancelled')),
    -- Also the epoch of the lease.
    attempts bigint not null default 0,
    -- Attempts that have failed since the job last made progress.
    failures integer not null default 0,
    worker text,
    lease_until timestamptz,
    due_at timestamptz not null default clock_timestamp(),
    progress jsonb not null default '{}',
    row_count bigint not null default 0,
    expected_row_count bigint,
    error text,
    queued_at timestamptz not null default clock_timestamp(),
    finished_at timestamptz
);
create unique index on @.onecdc_jobs (source, name)
    where state in ('waiting', 'running') and run_id is null;
create unique index on @.onecdc_jobs (run_id, source, name) where run_id is not null;
create index on @.onecdc_jobs (routine, source) where finished_at is null;
create index on @.onecdc_jobs (priority, id) where state = 'waiting';
create index on @.onecdc_jobs (source) where state = 'running';
create index on @.onecdc_jobs (finished_at) where state = 'failed' and run_id is null;
create index on @.onecdc_jobs (source, name, id);

create table @.onecdc_job_attempts (
    job_id bigint not null references @.onecdc_jobs on delete cascade,
    attempt bigint not null,
    worker text not null,
    started_at timestamptz not null default clock_timestamp(),
    finished_at timestamptz,
    error text,
    primary key (job_id, attempt)
);

-- The name that each field has been given in the table of an extract.
create table @.onecdc_extract_columns (
    schema_name text,
    table_name text,
    source_name text,
    identifier text not null,
    primary key (schema_name, table_name, source_name)
);

create view @.onecdc_run_totals as
select run.*, totals.* from @.onecdc_runs as run, lateral (
    select count(*) as items,
        count(*) filter (where state = 'done') as done,
        count(*) filter (where state in ('failed', 'cancelled')) as failed,
        coalesce(sum(row_count), 0)::bigint as row_count,
        case when count(*) = count(finished_at) then coalesce(max(finished_at), run.started_at) end
            as finished_at
    from @.onecdc_jobs where run_id = run.id
) as totals;

-- Claims take turns, so that two cannot both take a source's last free place. In a function the
-- turn ends inside the server, where a frozen client cannot prolong it.
create function @.onecdc_claim_jobs(
    claimant text, term interval, sources text[], limits integer[], kinds text[], chosen bigint[],
    most integer
) returns setof @.onecdc_jobs language plpgsql volatile as $function$
begin
    perform pg_advisory_xact_lock(hashtext('onecdc claim'));
    for claim in 1..most loop
        return query with full_sources as (
            select source from @.onecdc_jobs where state = 'running' group by source
            having count(*) >= limits[array_position(sources, source)]
        ), claimed as (
            update @.onecdc_jobs
            set state = 'running', attempts = attempts + 1, worker = claimant,
                lease_until = clock_timestamp() + term
            where id = (
                select id from @.onecdc_jobs as job
                where state = 'waiting' and kind = any (kinds)
                    and limits[array_position(sources, source)] > 0
                    and source not in (table full_sources)
                    and coalesce(id = any (chosen), due_at <= clock_timestamp())
                    -- On each source, the runs of one routine take turns.
                    and not exists (
                        select from @.onecdc_jobs as other
                        where other.routine = job.routine and other.source = job.source
                            and other.finished_at is null and other.run_id <> job.run_id
                            and (other.run_id < job.run_id or other.state = 'running')
                    )
                order by priority, id limit 1 for update skip locked
            )
            returning *
        ), recorded as (
            insert into @.onecdc_job_attempts (job_id, attempt, worker)
            select id, attempts, worker from claimed
        )
        select * from claimed;
        exit when not found;
    end loop;
end
$function$;
