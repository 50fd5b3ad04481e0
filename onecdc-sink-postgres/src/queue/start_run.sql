-- $1 routine, $2 who, $3 now, $4 the firing (null for a person), $5 fired_through as seen, $6 items.
-- One statement, so that a frozen client holds no lock. Of rival processes, one wins the update.
with taken as (
    update @.onecdc_routines
    set first_run_at = coalesce(first_run_at, $3),
        fired_through = case when $4::timestamptz is null then fired_through else $3 end
    where name = $1 and ($4 is null or fired_through is not distinct from $5)
    returning name
), unfinished as (
    select * from @.onecdc_jobs where $4 is not null and routine = $1 and finished_at is null
), behind as (
    -- A source that is slow or offline has two unfinished runs, and never more.
    select source from unfinished group by source having count(distinct run_id) > 1
), offered as (
    -- An item is needless if one that has yet to begin will bring all that it would.
    select *, exists (
        select from unfinished as waiting
        where (waiting.source, waiting.name, waiting.attempts) = (item.source, item.name, 0) and (
            item.kind in ('reload', 'import')
            or item.arguments #>> '{target,mode}' = 'replace' and waiting.arguments = item.arguments
        )
    ) as is_needless
    from jsonb_to_recordset($6)
        as item (source text, kind text, name text, arguments jsonb, priority integer)
), items as (
    select *, is_needless or source in (table behind) as is_skipped from offered
), run as (
    -- Even with every item skipped: the record is all that tells of the rows that were not read.
    insert into @.onecdc_runs (routine, started_by, started_at, scheduled_for, worker)
    select name, $2, $3, $4, current_setting('application_name') from taken
    where $4 is null or exists (select from items where not is_needless)
    returning id
), queued as (
    insert into @.onecdc_jobs
        (run_id, routine, source, kind, name, arguments, priority, state, finished_at, error)
    select id, $1, source, kind, name, coalesce(arguments, 'null'), priority,
        case when is_skipped then 'cancelled' else 'waiting' end,
        case when is_skipped then now() end,
        case when is_skipped then 'skipped: an earlier run still waits on this source' end
    from run, items
)
table run
