-- What one commit writes to the ledger. Every part sees the tables as they were before this statement.
--   $1 stamp   $2 message number   $6 job   $7 row counts by table   $8 seconds taken
-- Only a packet has these:
--   $3 the stamp before its request   $4 node   $5 whether loads are automatic
with doubtful as (
    insert into @.onecdc_rereads (entry_id, object, key, due_at)
    select entry_id, object, key, now()
    from onecdc_staged_changes join @.onecdc_confirmations using (entry_id)
    where $3::timestamptz is not null and stamp > $3 and key <> '[]'
    on conflict (entry_id) do update set due_at = excluded.due_at
    returning 1
), reread as (
    delete from @.onecdc_rereads
    where $3 is null and entry_id in (select entry_id from onecdc_staged_changes)
), confirmed as (
    insert into @.onecdc_confirmations select entry_id, $1 from onecdc_staged_changes
    on conflict (entry_id) do update set stamp = excluded.stamp, data_version = null
), closed as (
    update @.onecdc_dead_letters set closed_at = $1
    where closed_at is null
        and entry_id in (select entry_id from onecdc_staged_changes where cause is null)
), parked as (
    insert into @.onecdc_dead_letters as letter
        (entry_id, object, key, cause, xml, message_no, parked_at)
    select entry_id, object, key, cause, xml, $2, $1
    from onecdc_staged_changes where cause is not null order by position
    on conflict (entry_id) where closed_at is null do update
    set cause = excluded.cause, xml = coalesce(excluded.xml, letter.xml),
        message_no = $2, parked_at = $1,
        first_parked_at = coalesce(letter.first_parked_at, letter.parked_at)
    returning object, key
), counts as (
    select * from jsonb_to_recordset($7)
        as counts ("table" text, inserted integer, updated integer, flagged integer)
), tallied as (
    update @.onecdc_source
    set rows_changed = rows_changed + (select coalesce(sum(inserted + updated + flagged), 0) from counts)
), first_seen as (
    select object_full_name as name,
        $5 and owner_name = object_full_name and last_full_load_dt is null and not is_adopted
            as needs_load
    from @.onecdc_metadata_objects
    where $3 is not null and $2 >= 0 and not is_in_feed
        and (object_full_name in (select "table" from counts)
            -- Or else a retry would make a table of that entry alone.
            or owner_name in (select object from parked where key <> '[]'))
), noted as (
    update @.onecdc_metadata_objects
    set is_in_feed = true, full_load_is_required = full_load_is_required or needs_load,
        -- Any load answers this, even one that is already running.
        full_load_asked_at = coalesce(full_load_asked_at, case when needs_load then 'epoch'::timestamptz end)
    from first_seen where object_full_name = name
), logged as (
    insert into @.onecdc_replicator_log as log (
        exchange, object, type, message_no, started_at, finished_at, inserted_row_count,
        updated_row_count, deleted_row_count, total_time, job_id
    )
    select (select exchange_name from @.onecdc_exchange_nodes where queue_guid = $4), "table",
        case when $3 is null then 'full' else 'changes' end, $2,
        clock_timestamp() - make_interval(secs => $8), clock_timestamp(),
        inserted, updated, flagged, round($8::numeric, 3), $6
    from counts where $3 is not null or $6::bigint is not null
    on conflict (job_id, object) where job_id is not null do update
    set finished_at = excluded.finished_at, total_time = log.total_time + excluded.total_time,
        inserted_row_count = log.inserted_row_count + excluded.inserted_row_count,
        updated_row_count = log.updated_row_count + excluded.updated_row_count,
        deleted_row_count = log.deleted_row_count + excluded.deleted_row_count
)
select (select count(*) from parked), (select count(*) from doubtful)
