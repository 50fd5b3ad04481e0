-- The views and functions that onecdc has made under 1C's names. A set is known by its prefix.
create table @.onecdc_views (
    prefix text not null,
    schema_name text,
    name text,
    -- What it shows. Null once it is set aside, which only what others use ever is.
    subject text,
    is_function boolean not null,
    -- Of its definition.
    digest uuid not null,
    primary key (schema_name, name)
);

-- The names that views, functions and columns were given because their own collide.
create table @.onecdc_view_names (
    prefix text not null,
    scope text not null,
    subject text not null,
    name text not null
);
