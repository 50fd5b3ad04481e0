-- The tables of the object $1, or of all, that have versions or once had. Tells for each whether its
-- images in the schema $2, its view in $3 and its triggers $4 are all there.
select table_name, object, images, started_at, complete_since, view_digest, fingerprint,
    to_regclass(format('%I.%I', $2::text, images)) is not null
        and to_regclass(format('%I.%I', $3::text, table_name)) is not null
        and cardinality($4::text[]) = (
            select count(*) from pg_trigger
            where tgrelid = to_regclass(format('%I.%I', $2::text, table_name))
                and tgname::text = any ($4) and tgenabled <> 'D'
                and (tgnargs = 0 or starts_with(encode(tgargs, 'escape'), images))
        )
from @.onecdc_versions where coalesce(object = $1, true) order by 1
