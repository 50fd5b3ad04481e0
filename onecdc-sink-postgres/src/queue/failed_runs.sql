-- $1 routines, $2 sources, $3 names: the items that runs would have now. Each source is judged by
-- the newest run that failed or ended well there, so few runs are read however many are kept.
with seen (routine, source, run_id) as (
    select routine, source, (
        select run_id from @.onecdc_jobs
        where (routine, source, name) = (item.routine, item.source, item.name)
        order by id desc limit 1
    )
    from unnest($1::text[], $2::text[], $3::text[]) as item (routine, source, name)
    union all
    -- A program's own routine may have other items each time.
    select routine, source, run_id from @.onecdc_jobs where run_id = any (array(
        select (select id from @.onecdc_runs where routine = name order by id desc limit 1)
        from @.onecdc_routines where name = any ($1)
    ))
), judged as (
    select routine, source, max(run_id) as last_run from seen group by routine, source
), failed as (
    select verdict.id, sum(failures)::bigint as open_failures from judged, lateral (
        select run.id, failures from @.onecdc_runs as run, lateral (
            select bool_and(state = 'done') as has_ended_well,
                -- As in onecdc_listed_runs, a skipped item is a failure and a cancelled one is not.
                count(*) filter (
                    where state = 'failed' or state = 'cancelled' and attempts = 0 and error is not null
                ) as failures
            from @.onecdc_jobs where run_id = run.id and source = judged.source
        ) as items
        where run.routine = judged.routine and run.id <= last_run and (failures > 0 or has_ended_well)
        order by run.id desc limit 1
    ) as verdict
    where failures > 0 group by verdict.id
)
select run.*, open_failures
from failed, lateral (select * from @.onecdc_listed_runs where id = failed.id limit 1) as run
order by run.id
