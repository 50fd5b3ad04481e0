-- The script $2 of the import $1 has run. Runs older than $6 seconds go, unless they are the
-- proof that a script is not due.
with expired as (
    delete from @.onecdc_import_scripts
    where import = $1 and finished_at < now() - make_interval(secs => $6) and (
        error is not null
        or id <= (select max(after_script) from @.onecdc_import_loads where import = $1)
    )
)
insert into @.onecdc_import_scripts (import, script, job_id, duration, error)
values ($1, $2, $3, make_interval(secs => $4), $5)
