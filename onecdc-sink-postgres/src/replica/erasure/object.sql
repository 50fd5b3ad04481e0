-- Makes the ledger say that the object $1 has never been stored. Its names stay claimed.
with letters as (
    delete from @.onecdc_dead_letters where object = $1 returning entry_id
), rereads as (
    delete from @.onecdc_rereads where object = $1 returning entry_id
), confirmations as (
    delete from @.onecdc_confirmations where entry_id in (table rereads union table letters)
), shortfalls as (
    delete from @.onecdc_shortfalls where object = $1
)
update @.onecdc_metadata_objects
set declaration = null, is_adopted = false, is_in_feed = false, is_outdated = false,
    gone_column = null, since = null, doubt = null, doubted_at = null,
    last_full_load_dt = null, last_full_load_rows_modified = null, last_full_load_minutes = null,
    -- An excluded object is loaded if it is ever included again.
    full_load_is_required = full_load_is_required and is_excluded,
    -- If it comes back, outputs start it from nothing: they have missed its deletions.
    generation = generation + 1
where coalesce(owner_name, object_full_name) = $1
