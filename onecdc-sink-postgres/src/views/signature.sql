-- The version of this source's $metadata, and a text that changes with its tables, those of the
-- schema $1.
select metadata_version, concat_ws(
    ' ', rules,
    (
        select sum(hashtextextended(concat_ws(
            ' ', object_full_name, merged_on, gone_column, is_excluded, excluded_columns
        ), 0))
        from @.onecdc_metadata_objects where gone_column is not null
    ),
    (
        select sum(oid::bigint + relnatts) from pg_class
        where relnamespace = (select oid from pg_namespace where nspname = $1) and relkind = 'r'
    )
)
from @.onecdc_source
