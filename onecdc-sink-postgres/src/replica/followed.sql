-- Where the triggers $3 of the table $1.$2 save its images, if they all work. Tells whether those have
-- the columns $4, and whether their removal is noted. Only those whose name begins with $5 must have
-- the very types.
select name,
    not exists (
        select from pg_attribute as own
        where attrelid = own_id and attname = any ($4::text[]::name[]) and not exists (
            select from pg_attribute as image
            where image.attrelid = images_id and image.attname = own.attname
                and (image.atttypid = own.atttypid and image.atttypmod = own.atttypmod or not starts_with(name, $5))
        )
    ),
    3 = (
        select count(*) from pg_trigger
        where tgrelid = images_id and starts_with(tgname::text, 'onecdc_note_') and tgenabled <> 'D'
    )
from to_regclass(format('%I.%I', $1::text, $2::text)) as own_id
join pg_trigger on tgrelid = own_id and tgname = 'onecdc_image_update'
cross join split_part(encode(tgargs, 'escape'), '\000', 1) as name
cross join to_regclass(format('%I.%I', $1::text, name)) as images_id
where images_id is not null and cardinality($3::text[]) = (
    select count(*) from pg_trigger where tgrelid = own_id and tgname::text = any ($3) and tgenabled <> 'D'
)
