-- The text of the view $1, and what the parse trees of the views $2 call.
with trees as (
    select ev_action::text as tree from pg_rewrite where ev_class = any ($2::text[]::regclass[])
), called as (
    select proname::text as name, prokind, provolatile,
        pronamespace = 'pg_catalog'::regnamespace as is_built_in
    from (
        select distinct id[1]::oid from trees
        cross join regexp_matches(tree, ':(?:funcid|opfuncid|aggfnoid|winfnoid) (\d+)', 'g') as id
    ) as ids (id)
    join pg_proc on pg_proc.oid = id
)
select pg_get_viewdef($1::regclass) as canonical,
    array(select name from called where prokind = 'a') as aggregates,
    exists (select from trees where tree like '%:hasTargetSRFs true%') as has_set_functions,
    exists (select from trees where tree like '%:varattno 0 %') as has_whole_rows,
    exists (select from trees where tree like '%{SQLVALUEFUNCTION %') as has_unsteady_keywords,
    array(
        select name from called
        where provolatile <> 'i'
            -- A guard only raises an error, or gives true.
            and not (provolatile = 's' and starts_with(name, 'onecdc_require_'))
            -- These depend only on settings, such as the time zone.
            and not (is_built_in and provolatile = 's' and name ~ (
                '^(date|time|interval_|extract$|make_timestamptz$|generate_series$'
                '|to_(char|date|timestamp|number|jsonb?|tsvector|tsquery)$|jsonb?_'
                '|concat|format$|textanycat$|anytextcat$|length$|convert|quote_|money$|numeric$'
                '|(array|row)_to_(string|json)$)'
            ))
        order by 1
    ) as unsteady_functions
