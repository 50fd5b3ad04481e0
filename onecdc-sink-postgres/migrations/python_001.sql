-- Serves the `HandlerLoop` of the Python onecdc 1.1.0. `@.` stands for a source's schema.
--
-- Every second that loop renews its lease in `onecdc_handlers`, and runs if `update_requested_at` is
-- set. Its window ends at the earliest `started_at` of its tables in `onecdc_writes_in_process`.
--
-- A trigger on the loop's own row does all the work, so no commit pays for it or waits for it. It
-- keeps a standing row for each table, whose `started_at` is a stamp that has been committed. Stamps
-- rise in commit order, so that row is there before any later stamp is drawn, whoever draws it.

-- The trigger must be there before the first loop subscribes.
create table if not exists @.onecdc_handlers (
    name varchar(255) primary key,
    enabled boolean not null,
    last_run_at timestamptz,
    last_error varchar,
    update_on varchar[],
    on_full_load boolean not null default true,
    update_requested_at timestamptz,
    full_rebuild_is_required boolean not null default false,
    last_full_rebuild_dt timestamptz,
    lease_owner varchar(255),
    lease_heartbeat_at timestamptz,
    last_full_rebuild_minutes double precision,
    rebuild_cursor varchar(255)
);
-- Every row up to this stamp has had its chance to set `update_requested_at`.
alter table @.onecdc_handlers add column checked_until timestamptz;

create table if not exists @.onecdc_writes_in_process (
    id varchar(64) primary key,
    owner varchar(255) not null,
    object_name varchar(255) not null,
    started_at timestamptz not null,
    heartbeat_at timestamptz not null,
    signal_source varchar(16)
);

-- The first stamp after `since` that would wake a handler of these tables. A table that is locked
-- is taken to have news: waiting for it would hang `status`, or deadlock with a commit that alters it.
create function @.onecdc_first_news(tables text[], on_full_load boolean, since timestamptz)
returns timestamptz language plpgsql stable set lock_timeout = '200ms' as $function$
declare
    followed regclass;
    stamp timestamptz;
    earliest timestamptz;
begin
    for followed in
        select own.oid from @.onecdc_metadata_objects as listed
        join pg_catalog.pg_class as ledger on ledger.oid = listed.tableoid
        join pg_catalog.pg_class as own
            on own.relnamespace = ledger.relnamespace and own.relname = object_full_name_en::name
        where object_full_name_en = any (tables)
    loop
        execute format(
            'select min(merged_on) from %s
             where merged_on > $1 and ($2 or exchange_message_no is distinct from 0)', followed
        ) into stamp using coalesce(since, '-infinity'), on_full_load;
        earliest := least(earliest, stamp);
    end loop;
    return earliest;
exception when lock_not_available then
    return coalesce(earliest, now());
end
$function$;

create function @.onecdc_serve_python_handler() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
declare
    head timestamptz := (select stamp from @.onecdc_source);
begin
    insert into @.onecdc_writes_in_process (id, owner, object_name, started_at, heartbeat_at)
    select 'onecdc-rs ' || md5(followed), 'onecdc-rs', followed, head, 'infinity'
    from unnest(new.update_on) as followed
    where not exists (
        select from @.onecdc_writes_in_process where id = 'onecdc-rs ' || md5(followed)
    )
    order by followed on conflict do nothing;
    -- A row that another loop holds only ends this window sooner.
    update @.onecdc_writes_in_process set started_at = head where id in (
        select id from @.onecdc_writes_in_process
        where owner = 'onecdc-rs' and object_name = any (new.update_on) and started_at < head
        for update skip locked
    );
    if (new.last_run_at, new.update_on, new.on_full_load)
        is distinct from (old.last_run_at, old.update_on, old.on_full_load)
    then
        new.checked_until := null;
    end if;
    if new.checked_until is distinct from head and new.last_run_at is not null then
        new.update_requested_at := coalesce(new.update_requested_at, @.onecdc_first_news(
            new.update_on, new.on_full_load, greatest(new.last_run_at, new.checked_until)
        ));
        new.checked_until := head;
    end if;
    return new;
end
$function$;

-- Our own handlers may share the table. They have an epoch, and name each table with its schema.
create function @.onecdc_is_python_handler(handler jsonb) returns boolean language sql immutable
return handler ->> 'update_on' is not null and (
    coalesce(handler ->> 'epoch', '0') = '0'
    or jsonb_path_exists(handler, '$.update_on[*] ? (@ like_regex "^[^.]+$")')
);

-- A loop renews its lease at least every 20 seconds.
create view @.onecdc_python_handlers as
select name, enabled, last_run_at, last_error, update_on, on_full_load, full_rebuild_is_required,
    last_full_rebuild_dt, last_full_rebuild_minutes, rebuild_cursor, lease_owner,
    update_requested_at, checked_until,
    coalesce(lease_heartbeat_at > now() - interval '1 minute', false) as is_running,
    full_rebuild_is_required or rebuild_cursor is not null as is_rebuilding
from @.onecdc_handlers as handler where @.onecdc_is_python_handler(to_jsonb(handler));
create trigger serve_python_handler before insert or update on @.onecdc_handlers
    for each row when (@.onecdc_is_python_handler(to_jsonb(new)))
    execute function @.onecdc_serve_python_handler();
update @.onecdc_python_handlers set checked_until = null;

-- If the Python product replicates here again, windows must go on past its writes.
create function @.onecdc_stamp_python_write() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $function$
begin
    update @.onecdc_source set stamp = greatest(clock_timestamp(), stamp + interval '1 microsecond');
    return null;
end
$function$;
create trigger stamp_python_write after delete on @.onecdc_writes_in_process
    for each row when (old.owner <> 'onecdc-rs')
    execute function @.onecdc_stamp_python_write();
