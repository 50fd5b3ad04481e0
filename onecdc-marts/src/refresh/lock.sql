-- Locks the row of the mart $1.$2, whose view is $3. More than $4 images are not kept.
select fingerprint, layout, key_layout, storage, parts, images, positions, build_seconds,
    greatest(clock_timestamp(), stamp + interval '1 microsecond')::text as next_stamp,
    to_regclass($3) is not null as has_view,
    to_regclass(storage) is not null as has_storage,
    not exists (select from unnest(parts) as part where to_regclass(part) is null) as has_parts,
    exists (select from pg_class where oid = to_regclass(images) and reltuples <= $4) as has_usable_images,
    exists (select from @.onecdc_marts as reader where reader.positions ? $3) as is_read
from @.onecdc_marts where schema_name = $1 and name = $2 for update
