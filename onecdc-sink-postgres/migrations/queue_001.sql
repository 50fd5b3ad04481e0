-- The job queue that all sources share. `@.` stands for its schema.

create table @.onecdc_jobs (
    id bigint generated always as identity primary key,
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
create unique index on @.onecdc_jobs (source, name) where state in ('waiting', 'running');
create index on @.onecdc_jobs (priority, id) where state = 'waiting';
create index on @.onecdc_jobs (source) where state = 'running';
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

-- Claims take turns, so that two cannot both take a source's last free place. In a function the
-- turn ends inside the server, where a frozen client cannot prolong it.
create function @.onecdc_claim_job(
    claimant text, term interval, sources text[], limits integer[], kinds text[], chosen bigint[]
) returns setof @.onecdc_jobs language sql volatile as $function$
    select pg_advisory_xact_lock(hashtext('onecdc claim'));
    with open_sources as (
        select wanted.source
        from unnest(sources, limits) as wanted (source, places)
        where places > (
            select count(*) from @.onecdc_jobs as job
            where job.state = 'running' and job.source = wanted.source
        )
    ), claimed as (
        update @.onecdc_jobs
        set state = 'running', attempts = attempts + 1, worker = claimant,
            lease_until = clock_timestamp() + term
        where id = (
            select id from @.onecdc_jobs
            where state = 'waiting' and kind = any (kinds)
                and source in (select source from open_sources)
                and coalesce(id = any (chosen), due_at <= clock_timestamp())
            order by priority, id limit 1 for update skip locked
        )
        returning *
    ), recorded as (
        insert into @.onecdc_job_attempts (job_id, attempt, worker)
        select id, attempts, worker from claimed
    )
    select * from claimed;
$function$;
