SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA marts;
CREATE SCHEMA onecdc;
CREATE SCHEMA onecdc_marts;
CREATE SCHEMA pos;
CREATE SCHEMA reports;
CREATE FUNCTION onecdc.onecdc_announce_control() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_notify('onecdc', '');
    return null;
end
$$;
CREATE FUNCTION onecdc.onecdc_announce_stamp() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_notify('onecdc', tg_table_schema);
    return null;
end
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE onecdc.onecdc_jobs (
    id bigint NOT NULL,
    run_id bigint,
    routine text,
    source text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    arguments jsonb NOT NULL,
    priority integer NOT NULL,
    state text DEFAULT 'waiting'::text NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    worker text,
    lease_until timestamp with time zone,
    due_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    progress jsonb DEFAULT '{}'::jsonb NOT NULL,
    row_count bigint DEFAULT 0 NOT NULL,
    expected_row_count bigint,
    error text,
    queued_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT onecdc_jobs_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'running'::text, 'done'::text, 'failed'::text, 'cancelled'::text])))
);
CREATE FUNCTION onecdc.onecdc_claim_jobs(claimant text, term interval, sources text[], limits integer[], kinds text[], chosen bigint[], most integer) RETURNS SETOF onecdc.onecdc_jobs
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_advisory_xact_lock(hashtext('onecdc claim'));
    for claim in 1..most loop
        return query with full_sources as (
            select source from "onecdc".onecdc_jobs where state = 'running' group by source
            having count(*) >= limits[array_position(sources, source)]
        ), claimed as (
            update "onecdc".onecdc_jobs
            set state = 'running', attempts = attempts + 1, worker = claimant,
                lease_until = clock_timestamp() + term
            where id = (
                select id from "onecdc".onecdc_jobs as job
                where state = 'waiting' and kind = any (kinds)
                    and limits[array_position(sources, source)] > 0
                    and source not in (table full_sources)
                    and coalesce(id = any (chosen), due_at <= clock_timestamp())
                    -- On each source, the runs of one routine take turns.
                    and not exists (
                        select from "onecdc".onecdc_jobs as other
                        where other.routine = job.routine and other.source = job.source
                            and other.finished_at is null and other.run_id <> job.run_id
                            and (other.run_id < job.run_id or other.state = 'running')
                    )
                order by priority, id limit 1 for update skip locked
            )
            returning *
        ), recorded as (
            insert into "onecdc".onecdc_job_attempts (job_id, attempt, worker)
            select id, attempts, worker from claimed
        )
        select * from claimed;
        exit when not found;
    end loop;
end
$$;
CREATE TABLE onecdc_marts.prices_rows_2e41a40f (
    name character varying,
    price numeric,
    onecdc_id bigint NOT NULL,
    onecdc_hash bigint NOT NULL,
    onecdc_stamp timestamp with time zone NOT NULL,
    onecdc_is_deleted boolean DEFAULT false NOT NULL,
    onecdc_is_new boolean DEFAULT false NOT NULL,
    onecdc_is_from_load boolean DEFAULT false NOT NULL
);
CREATE VIEW marts.prices AS
 SELECT prices_rows_2e41a40f.name,
    prices_rows_2e41a40f.price
   FROM onecdc_marts.prices_rows_2e41a40f
  WHERE (NOT prices_rows_2e41a40f.onecdc_is_deleted);
CREATE TABLE onecdc."Catalog_Nomenklatura" (
    "Ref_Key" uuid NOT NULL,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Code" character varying,
    "Description" character varying,
    "Predefined" boolean,
    "PredefinedDataName" character varying,
    "Artikul" character varying,
    "Tsena" numeric,
    "Ves" numeric,
    "Usluga" boolean,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone
);
COMMENT ON TABLE onecdc."Catalog_Nomenklatura" IS 'Catalog_Номенклатура';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."DataVersion" IS 'DataVersion';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."DeletionMark" IS 'DeletionMark';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Code" IS 'Code';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Description" IS 'Description';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Predefined" IS 'Predefined';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."PredefinedDataName" IS 'PredefinedDataName';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Artikul" IS 'Артикул';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Tsena" IS 'Цена';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Ves" IS 'Вес';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Usluga" IS 'Услуга';
COMMENT ON COLUMN onecdc."Catalog_Nomenklatura"."Versiya" IS 'Версия';
CREATE TABLE onecdc."Document_ZakazKlienta" (
    "Ref_Key" uuid NOT NULL,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Number" character varying,
    "Date" timestamp without time zone,
    "Posted" boolean,
    "Kontragent_Key" uuid,
    "SummaDokumenta" numeric,
    "Kommentarij" character varying,
    "Osnovanie" character varying,
    "Versiya" bigint,
    "Osnovanie_Type" character varying,
    "Osnovanie_Guid" uuid,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone
);
COMMENT ON TABLE onecdc."Document_ZakazKlienta" IS 'Document_ЗаказКлиента';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."DataVersion" IS 'DataVersion';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."DeletionMark" IS 'DeletionMark';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Number" IS 'Number';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Date" IS 'Date';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Posted" IS 'Posted';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Kontragent_Key" IS 'Контрагент_Key → Catalog_Контрагенты';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."SummaDokumenta" IS 'СуммаДокумента';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Kommentarij" IS 'Комментарий';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Osnovanie" IS 'Основание';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Versiya" IS 'Версия';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Osnovanie_Type" IS 'Основание_Type';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta"."Osnovanie_Guid" IS 'Основание_Guid';
CREATE TABLE onecdc."Document_ZakazKlienta_EtapyOplaty" (
    "Ref_Key" uuid NOT NULL,
    "LineNumber" bigint NOT NULL,
    "DataPlatezha" timestamp without time zone,
    "SummaPlatezha" numeric,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone
);
COMMENT ON TABLE onecdc."Document_ZakazKlienta_EtapyOplaty" IS 'Document_ЗаказКлиента_ЭтапыОплаты';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."LineNumber" IS 'LineNumber';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."DataPlatezha" IS 'ДатаПлатежа';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."SummaPlatezha" IS 'СуммаПлатежа';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_EtapyOplaty"."Versiya" IS 'Версия';
CREATE TABLE onecdc."Document_ZakazKlienta_Tovary" (
    "Ref_Key" uuid NOT NULL,
    "LineNumber" bigint NOT NULL,
    "Nomenklatura_Key" uuid,
    "Kolichestvo" numeric,
    "Tsena" numeric,
    "Summa" numeric,
    "Versiya" bigint,
    is_deleted_or_empty boolean,
    exchange_message_no bigint,
    merged_on timestamp with time zone,
    inserted_on timestamp with time zone
);
COMMENT ON TABLE onecdc."Document_ZakazKlienta_Tovary" IS 'Document_ЗаказКлиента_Товары';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."LineNumber" IS 'LineNumber';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Nomenklatura_Key" IS 'Номенклатура_Key → Catalog_Номенклатура';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Kolichestvo" IS 'Количество';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Tsena" IS 'Цена';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Summa" IS 'Сумма';
COMMENT ON COLUMN onecdc."Document_ZakazKlienta_Tovary"."Versiya" IS 'Версия';
CREATE TABLE onecdc.onecdc_confirmations (
    entry_id uuid NOT NULL,
    stamp timestamp with time zone NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE onecdc.onecdc_cursors (
    handler character varying(255) NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    key_shape text NOT NULL,
    stamp timestamp with time zone,
    key text[],
    until timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_dead_letters (
    id bigint NOT NULL,
    entry_id uuid NOT NULL,
    object text NOT NULL,
    key jsonb NOT NULL,
    cause text NOT NULL,
    xml text,
    message_no bigint NOT NULL,
    parked_at timestamp with time zone NOT NULL,
    closed_at timestamp with time zone
);
ALTER TABLE onecdc.onecdc_dead_letters ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_dead_letters_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_errors (
    node text NOT NULL,
    error text NOT NULL,
    noted_at timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_exchange_nodes (
    queue_guid character varying(64) NOT NULL,
    exchange_name character varying(255),
    reader_owner character varying(255),
    reader_heartbeat_at timestamp with time zone,
    code text,
    epoch bigint DEFAULT 0 NOT NULL,
    lease_until timestamp with time zone,
    committed_no bigint,
    received_no bigint,
    selecting_since timestamp with time zone,
    packet_since timestamp with time zone,
    polled_at timestamp with time zone,
    last_packet_at timestamp with time zone,
    last_error text
);
CREATE TABLE onecdc.onecdc_extract_columns (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    source_name text NOT NULL,
    identifier text NOT NULL
);
CREATE TABLE onecdc.onecdc_handlers (
    name character varying(255) NOT NULL,
    enabled boolean NOT NULL,
    last_run_at timestamp with time zone,
    last_error character varying,
    update_on character varying[],
    on_full_load boolean DEFAULT true NOT NULL,
    update_requested_at timestamp with time zone,
    full_rebuild_is_required boolean DEFAULT false NOT NULL,
    last_full_rebuild_dt timestamp with time zone,
    lease_owner character varying(255),
    lease_heartbeat_at timestamp with time zone,
    last_full_rebuild_minutes double precision,
    rebuild_cursor character varying(255),
    epoch bigint DEFAULT 0 NOT NULL,
    lease_until timestamp with time zone,
    behind_since timestamp with time zone,
    rebuild_started_at timestamp with time zone
);
CREATE TABLE onecdc.onecdc_import_files (
    import text NOT NULL,
    file text NOT NULL,
    modified_at timestamp with time zone NOT NULL,
    size bigint NOT NULL,
    tried_at timestamp with time zone DEFAULT now() NOT NULL,
    error text
);
CREATE TABLE onecdc.onecdc_import_loads (
    import text NOT NULL,
    table_name text NOT NULL,
    day date NOT NULL,
    file text NOT NULL,
    modified_at timestamp with time zone NOT NULL,
    fingerprint text NOT NULL,
    row_count bigint NOT NULL,
    loaded_at timestamp with time zone DEFAULT now() NOT NULL,
    after_script bigint NOT NULL
);
CREATE TABLE onecdc.onecdc_import_scripts (
    import text NOT NULL,
    id bigint NOT NULL,
    script text NOT NULL,
    job_id bigint NOT NULL,
    finished_at timestamp with time zone DEFAULT now() NOT NULL,
    duration interval NOT NULL,
    error text
);
ALTER TABLE onecdc.onecdc_import_scripts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_import_scripts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_job_attempts (
    job_id bigint NOT NULL,
    attempt bigint NOT NULL,
    worker text NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    finished_at timestamp with time zone,
    error text
);
ALTER TABLE onecdc.onecdc_jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_jobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_marts (
    schema_name text NOT NULL,
    name text NOT NULL,
    fingerprint uuid,
    layout uuid,
    key_layout text,
    storage text,
    lineage text,
    positions jsonb DEFAULT '{}'::jsonb NOT NULL,
    stamp timestamp with time zone,
    refreshed_at timestamp with time zone,
    refresh_seconds double precision
);
CREATE TABLE onecdc.onecdc_metadata (
    version uuid NOT NULL,
    document bytea NOT NULL,
    fetched_at timestamp with time zone NOT NULL,
    mismatches text[] NOT NULL
);
CREATE TABLE onecdc.onecdc_metadata_objects (
    object_full_name character varying NOT NULL,
    object_full_name_en character varying,
    object_name character varying,
    object_type character varying,
    fields jsonb,
    fields_en jsonb,
    full_load_is_required boolean,
    last_full_load_dt timestamp with time zone,
    last_full_load_rows_modified integer,
    last_full_load_minutes double precision,
    full_load_owner character varying,
    full_load_heartbeat_at timestamp with time zone,
    absent_from_metadata boolean,
    merged_on timestamp with time zone,
    owner_name character varying,
    declaration jsonb,
    metadata_version uuid,
    is_adopted boolean DEFAULT false NOT NULL,
    is_in_feed boolean DEFAULT false NOT NULL,
    full_load_asked_at timestamp with time zone
);
CREATE TABLE onecdc.onecdc_migrations (
    component text NOT NULL,
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE onecdc.onecdc_name_claims (
    scope character varying(255) NOT NULL,
    source_name character varying(255) NOT NULL,
    identifier character varying(63) NOT NULL,
    claimed_at timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_published_tables (
    schema_name text NOT NULL,
    table_name text NOT NULL,
    storage text NOT NULL,
    key text[] NOT NULL,
    stamp timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_replicator_log (
    id bigint NOT NULL,
    exchange character varying,
    object character varying,
    type character varying,
    message_no bigint,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    inserted_row_count integer,
    updated_row_count integer,
    deleted_row_count integer,
    total_time numeric,
    job_id bigint
);
CREATE SEQUENCE onecdc.onecdc_replicator_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE onecdc.onecdc_replicator_log_id_seq OWNED BY onecdc.onecdc_replicator_log.id;
CREATE TABLE onecdc.onecdc_rereads (
    entry_id uuid NOT NULL,
    object text NOT NULL,
    key jsonb NOT NULL,
    due_at timestamp with time zone NOT NULL
);
CREATE TABLE onecdc.onecdc_routines (
    name text NOT NULL,
    first_seen_at timestamp with time zone NOT NULL,
    first_run_at timestamp with time zone,
    fired_through timestamp with time zone
);
CREATE TABLE onecdc.onecdc_runs (
    id bigint NOT NULL,
    routine text NOT NULL,
    started_by text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    scheduled_for timestamp with time zone,
    worker text NOT NULL
);
CREATE VIEW onecdc.onecdc_run_totals AS
 SELECT run.id,
    run.routine,
    run.started_by,
    run.started_at,
    run.scheduled_for,
    run.worker,
    totals.items,
    totals.done,
    totals.failed,
    totals.row_count,
    totals.finished_at
   FROM onecdc.onecdc_runs run,
    LATERAL ( SELECT count(*) AS items,
            count(*) FILTER (WHERE (onecdc_jobs.state = 'done'::text)) AS done,
            count(*) FILTER (WHERE (onecdc_jobs.state = ANY (ARRAY['failed'::text, 'cancelled'::text]))) AS failed,
            (COALESCE(sum(onecdc_jobs.row_count), (0)::numeric))::bigint AS row_count,
                CASE
                    WHEN (count(*) = count(onecdc_jobs.finished_at)) THEN COALESCE(max(onecdc_jobs.finished_at), run.started_at)
                    ELSE NULL::timestamp with time zone
                END AS finished_at
           FROM onecdc.onecdc_jobs
          WHERE (onecdc_jobs.run_id = run.id)) totals;
ALTER TABLE onecdc.onecdc_runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc.onecdc_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE onecdc.onecdc_source (
    is_the_row boolean DEFAULT true NOT NULL,
    stamp timestamp with time zone NOT NULL,
    address text,
    rows_changed bigint DEFAULT 0 NOT NULL,
    metadata_version uuid,
    CONSTRAINT onecdc_source_is_the_row_check CHECK (is_the_row)
);
CREATE TABLE onecdc.onecdc_source_names (
    name text NOT NULL,
    schema_name text NOT NULL
);
CREATE TABLE onecdc_marts.prices_lineage_597cf945 (
    onecdc_hash bigint,
    t0_0 uuid,
    t0_1 character varying,
    t0_2 numeric
)
WITH (fillfactor='90');
ALTER TABLE onecdc_marts.prices_rows_2e41a40f ALTER COLUMN onecdc_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME onecdc_marts.prices_rows_2e41a40f_onecdc_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE pos."Sales" (
    file_date date,
    "Item" text,
    "Sum" numeric
);
COMMENT ON TABLE pos."Sales" IS 'onecdc: import pos';
CREATE TABLE reports.names (
    source text NOT NULL,
    run_id bigint NOT NULL,
    extracted_on timestamp with time zone DEFAULT now() NOT NULL,
    "Ref_Key" uuid,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Code" character varying,
    "Description" character varying,
    "Predefined" boolean,
    "PredefinedDataName" character varying,
    "Artikul" character varying,
    "Tsena" numeric,
    "Ves" numeric,
    "Usluga" boolean,
    "Versiya" bigint
);
COMMENT ON COLUMN reports.names."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN reports.names."DataVersion" IS 'DataVersion';
COMMENT ON COLUMN reports.names."DeletionMark" IS 'DeletionMark';
COMMENT ON COLUMN reports.names."Code" IS 'Code';
COMMENT ON COLUMN reports.names."Description" IS 'Description';
COMMENT ON COLUMN reports.names."Predefined" IS 'Predefined';
COMMENT ON COLUMN reports.names."PredefinedDataName" IS 'PredefinedDataName';
COMMENT ON COLUMN reports.names."Artikul" IS 'Артикул';
COMMENT ON COLUMN reports.names."Tsena" IS 'Цена';
COMMENT ON COLUMN reports.names."Ves" IS 'Вес';
COMMENT ON COLUMN reports.names."Usluga" IS 'Услуга';
COMMENT ON COLUMN reports.names."Versiya" IS 'Версия';
CREATE TABLE reports.names_history (
    source text NOT NULL,
    run_id bigint NOT NULL,
    extracted_on timestamp with time zone DEFAULT now() NOT NULL,
    archived_on timestamp with time zone DEFAULT now() NOT NULL,
    "Ref_Key" uuid,
    "DataVersion" character varying,
    "DeletionMark" boolean,
    "Code" character varying,
    "Description" character varying,
    "Predefined" boolean,
    "PredefinedDataName" character varying,
    "Artikul" character varying,
    "Tsena" numeric,
    "Ves" numeric,
    "Usluga" boolean,
    "Versiya" bigint
);
COMMENT ON COLUMN reports.names_history."Ref_Key" IS 'Ref_Key';
COMMENT ON COLUMN reports.names_history."DataVersion" IS 'DataVersion';
COMMENT ON COLUMN reports.names_history."DeletionMark" IS 'DeletionMark';
COMMENT ON COLUMN reports.names_history."Code" IS 'Code';
COMMENT ON COLUMN reports.names_history."Description" IS 'Description';
COMMENT ON COLUMN reports.names_history."Predefined" IS 'Predefined';
COMMENT ON COLUMN reports.names_history."PredefinedDataName" IS 'PredefinedDataName';
COMMENT ON COLUMN reports.names_history."Artikul" IS 'Артикул';
COMMENT ON COLUMN reports.names_history."Tsena" IS 'Цена';
COMMENT ON COLUMN reports.names_history."Ves" IS 'Вес';
COMMENT ON COLUMN reports.names_history."Usluga" IS 'Услуга';
COMMENT ON COLUMN reports.names_history."Versiya" IS 'Версия';
ALTER TABLE ONLY onecdc.onecdc_replicator_log ALTER COLUMN id SET DEFAULT nextval('onecdc.onecdc_replicator_log_id_seq'::regclass);
COPY onecdc."Catalog_Nomenklatura" ("Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on) FROM stdin;
00000000-0000-4000-8000-000000000001	AAAAAAAAAAM=	f	\N	Стол	f	\N	\N	10.5	0	f	3	f	1	2026-12-26 10:56:56.678819+00	2026-12-26 10:56:56.678819+00
\.
COPY onecdc."Document_ZakazKlienta" ("Ref_Key", "DataVersion", "DeletionMark", "Number", "Date", "Posted", "Kontragent_Key", "SummaDokumenta", "Kommentarij", "Osnovanie", "Versiya", "Osnovanie_Type", "Osnovanie_Guid", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on) FROM stdin;
00000000-0000-4000-8000-000000000003	AAAAAAAAAAI=	f	\N	2026-01-02 03:04:05	f	\N	0	\N	\N	2	Undefined	\N	f	1	2026-12-26 10:56:56.678819+00	2026-12-26 10:56:56.678819+00
\.
COPY onecdc."Document_ZakazKlienta_EtapyOplaty" ("Ref_Key", "LineNumber", "DataPlatezha", "SummaPlatezha", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on) FROM stdin;
\.
COPY onecdc."Document_ZakazKlienta_Tovary" ("Ref_Key", "LineNumber", "Nomenklatura_Key", "Kolichestvo", "Tsena", "Summa", "Versiya", is_deleted_or_empty, exchange_message_no, merged_on, inserted_on) FROM stdin;
00000000-0000-4000-8000-000000000003	1	\N	1	0	0	2	f	1	2026-12-26 10:56:56.678819+00	2026-12-26 10:56:56.678819+00
00000000-0000-4000-8000-000000000003	2	\N	2	0	0	2	f	1	2026-12-26 10:56:56.678819+00	2026-12-26 10:56:56.678819+00
\.
COPY onecdc.onecdc_confirmations (entry_id, stamp) FROM stdin;
2f36538f-aa24-a7c0-93d7-05531d731d44	2026-12-26 10:56:56.817375+00
f889a1c9-8704-58a4-44b4-4ef3bc3099a7	2026-12-26 10:56:56.960722+00
8468aba7-aaf0-39f5-47e5-72d3d0e6361c	2026-12-26 10:56:56.960722+00
\.
COPY onecdc.onecdc_cursors (handler, schema_name, table_name, key_shape, stamp, key, until) FROM stdin;
marts.prices	onecdc	Catalog_Nomenklatura	Ref_Key Uuid	2026-12-26 10:56:56.678819+00	\N	2026-12-26 10:56:56.678819+00
outputs.hook	onecdc	Catalog_Nomenklatura	Ref_Key Uuid	2026-12-26 10:56:56.678819+00	\N	2026-12-26 10:56:56.678819+00
outputs.hook	onecdc	Document_ZakazKlienta	Ref_Key Uuid	2026-12-26 10:56:56.678819+00	\N	2026-12-26 10:56:56.678819+00
outputs.hook	onecdc	Document_ZakazKlienta_EtapyOplaty	Ref_Key Uuid, LineNumber Int64	1970-01-01 00:00:00+00	\N	1970-01-01 00:00:00+00
outputs.hook	onecdc	Document_ZakazKlienta_Tovary	Ref_Key Uuid, LineNumber Int64	2026-12-26 10:56:56.678819+00	\N	2026-12-26 10:56:56.678819+00
\.
COPY onecdc.onecdc_dead_letters (id, entry_id, object, key, cause, xml, message_no, parked_at, closed_at) FROM stdin;
1	8468aba7-aaf0-39f5-47e5-72d3d0e6361c	Catalog_Номенклатура	["00000000-0000-4000-8000-000000000002"]	Catalog_Номенклатура.Цена is not a number	<entry>\r\n\t\t<id>http://127.0.0.1:41493/onecdc/odata/standard.odata/Catalog_Номенклатура(guid'00000000-0000-4000-8000-000000000002')</id>\r\n\t\t<category term="StandardODATA.Catalog_Номенклатура"\r\n\t\t\t\tscheme="http://schemas.microsoft.com/ado/2007/08/dataservices/scheme"/>\r\n\t\t<title type="text"/>\r\n\t\t<updated>2026-12-26T10:56:56</updated>\r\n\t\t<author/>\r\n\t\t<summary/>\r\n\t\t<link rel="edit"\r\n\t\t\t\thref="Catalog_Номенклатура(guid'00000000-0000-4000-8000-000000000002')"\r\n\t\t\t\ttitle="edit-link"/>\r\n\t\t<content type="application/xml"><m:properties xmlns:d="http://schemas.microsoft.com/ado/2007/08/dataservices" xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata">\n\t<d:PredefinedDataName/>\n\t<d:Ref_Key>00000000-0000-4000-8000-000000000002</d:Ref_Key>\n\t<d:DeletionMark>false</d:DeletionMark>\n\t<d:Цена>x</d:Цена>\n\t<d:Description>Стул</d:Description>\n\t<d:Вес>0</d:Вес>\n\t<d:DataVersion>AAAAAAAAAAQ=</d:DataVersion>\n\t<d:Predefined>false</d:Predefined>\n\t<d:Артикул/>\n\t<d:Code/>\n\t<d:Услуга>false</d:Услуга>\n\t<d:Версия>4</d:Версия>\n</m:properties>\r\n\t\t</content>\r\n\t</entry>	0	2026-12-26 10:56:56.960722+00	\N
\.
COPY onecdc.onecdc_errors (node, error, noted_at) FROM stdin;
\.
COPY onecdc.onecdc_exchange_nodes (queue_guid, exchange_name, reader_owner, reader_heartbeat_at, code, epoch, lease_until, committed_no, received_no, selecting_since, packet_since, polled_at, last_packet_at, last_error) FROM stdin;
a9bc23c5-3689-11f1-926c-0800270bc6cb	ДляODATA	\N	\N	CDC	1	\N	1	1	\N	\N	2026-12-26 10:56:56.514517+00	2026-12-26 10:56:56.70174+00	\N
\.
COPY onecdc.onecdc_extract_columns (schema_name, table_name, source_name, identifier) FROM stdin;
reports	names	Ref_Key	Ref_Key
reports	names	DataVersion	DataVersion
reports	names	DeletionMark	DeletionMark
reports	names	Code	Code
reports	names	Description	Description
reports	names	Predefined	Predefined
reports	names	PredefinedDataName	PredefinedDataName
reports	names	Артикул	Artikul
reports	names	Цена	Tsena
reports	names	Вес	Ves
reports	names	Услуга	Usluga
reports	names	Версия	Versiya
\.
COPY onecdc.onecdc_handlers (name, enabled, last_run_at, last_error, update_on, on_full_load, update_requested_at, full_rebuild_is_required, last_full_rebuild_dt, lease_owner, lease_heartbeat_at, last_full_rebuild_minutes, rebuild_cursor, epoch, lease_until, behind_since, rebuild_started_at) FROM stdin;
marts.prices	t	2026-12-26 10:56:57.233221+00	\N	{onecdc.Catalog_Nomenklatura}	t	\N	f	\N	\N	2026-12-26 10:56:57.038178+00	\N	\N	1	\N	\N	\N
outputs.hook	t	2026-12-26 10:56:57.297859+00	\N	{onecdc.*}	t	\N	f	\N	\N	2026-12-26 10:56:57.244701+00	\N	\N	1	\N	\N	\N
\.
COPY onecdc.onecdc_import_files (import, file, modified_at, size, tried_at, error) FROM stdin;
pos	20260102_Sales.csv	1970-01-01 00:00:00+00	22	2026-12-26 10:56:58.360597+00	\N
\.
COPY onecdc.onecdc_import_loads (import, table_name, day, file, modified_at, fingerprint, row_count, loaded_at, after_script) FROM stdin;
pos	Sales	2026-01-02	20260102_Sales.csv	1970-01-01 00:00:00+00	7764d4de:22	1	2026-12-26 10:56:58.355876+00	0
\.
COPY onecdc.onecdc_import_scripts (import, id, script, job_id, finished_at, duration, error) FROM stdin;
\.
COPY onecdc.onecdc_job_attempts (job_id, attempt, worker, started_at, finished_at, error) FROM stdin;
2	1	host:1	2026-12-26 10:56:56.741898+00	2026-12-26 10:56:56.894228+00	\N
1	1	host:1	2026-12-26 10:56:56.740023+00	2026-12-26 10:56:56.994443+00	\N
3	1	host:1	2026-12-26 10:56:57.639429+00	2026-12-26 10:56:57.74407+00	\N
4	1	host:1	2026-12-26 10:56:58.10092+00	2026-12-26 10:56:58.363809+00	\N
\.
COPY onecdc.onecdc_jobs (id, run_id, routine, source, kind, name, arguments, priority, state, attempts, failures, worker, lease_until, due_at, progress, row_count, expected_row_count, error, queued_at, finished_at) FROM stdin;
3	1	names	onecdc	extract	extract names	{"query": {"set": "Catalog_Номенклатура", "fields": [], "filter": null, "parameters": []}, "target": {"mode": "archive", "table": "names", "schema": "reports"}}	50	done	1	0	host:1	2026-12-26 10:57:09.639197+00	2026-12-26 10:56:57.74407+00	{"stored": true}	2	\N	\N	2026-12-26 10:56:57.570007+00	2026-12-26 10:56:57.74407+00
2	\N	\N	onecdc	load	load Document_ЗаказКлиента	{"object": "Document_ЗаказКлиента", "period": {"from": null, "until": null}, "priority": 100, "is_only_if_wanted": true, "allow_mass_deletion": false}	100	done	1	0	host:1	2026-12-26 10:57:08.741777+00	2026-12-26 10:56:56.894228+00	{"stage": {"scan": 1, "stored": 1, "counted": 1, "started": 1798282616678819, "rows_before": 1}}	1	1	\N	2026-12-26 10:56:56.730741+00	2026-12-26 10:56:56.894228+00
1	\N	\N	onecdc	load	load Catalog_Номенклатура	{"object": "Catalog_Номенклатура", "period": {"from": null, "until": null}, "priority": 100, "is_only_if_wanted": true, "allow_mass_deletion": false}	100	done	1	0	host:1	2026-12-26 10:57:08.739691+00	2026-12-26 10:56:56.994443+00	{"stage": {"scan": 2, "stored": 1, "counted": 2, "started": 1798282616817375, "rows_before": 1}}	2	4	\N	2026-12-26 10:56:56.727735+00	2026-12-26 10:56:56.994443+00
4	2	pos	imports.pos	import	import pos	"pos"	50	done	1	0	host:1	2026-12-26 10:57:10.100699+00	2026-12-26 10:56:58.363809+00	{}	1	\N	\N	2026-12-26 10:56:58.031895+00	2026-12-26 10:56:58.363809+00
\.
COPY onecdc.onecdc_marts (schema_name, name, fingerprint, layout, key_layout, storage, lineage, positions, stamp, refreshed_at, refresh_seconds) FROM stdin;
marts	prices	085acac0-2e62-58f1-2d9d-d78c4493f2a0	e62b7d71-6e02-4fd7-9bf0-ef01e3ef25b9	name character varying	"onecdc_marts"."prices_rows_2e41a40f"	"onecdc_marts"."prices_lineage_597cf945"	{"\\"onecdc\\".\\"Catalog_Nomenklatura\\"": "2026-12-26 10:56:56.678819+00"}	2026-12-26 10:56:57.193228+00	2026-12-26 10:56:57.230391+00	0.03784608
\.
COPY onecdc.onecdc_metadata (version, document, fetched_at, mismatches) FROM stdin;
fdfb7828-3bd8-6647-c215-97d33ce622c3	\\x3c3f786d6c2076657273696f6e3d22312e302220656e636f64696e673d225554462d38223f3e0a3c65646d783a45646d7820786d6c6e733a65646d783d22687474703a2f2f736368656d61732e6d6963726f736f66742e636f6d2f61646f2f323030372f30362f65646d78222056657273696f6e3d22312e30223e0a3c65646d783a44617461536572766963657320786d6c6e733a6d3d22687474703a2f2f736368656d61732e6d6963726f736f66742e636f6d2f61646f2f323030372f30382f6461746173657276696365732f6d6574616461746122206d3a446174615365727669636556657273696f6e3d22332e3022206d3a4d6178446174615365727669636556657273696f6e3d22332e30223e0a3c536368656d6120786d6c6e733d22687474703a2f2f736368656d61732e6d6963726f736f66742e636f6d2f61646f2f323030392f31312f65646d22204e616d6573706163653d225374616e646172644f44415441223e0a3c456e7469747954797065204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b822204f70656e547970653d2274727565223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265636f72646572222f3e3c50726f7065727479526566204e616d653d225265636f726465725f54797065222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265636f726465722220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d225265636f72645365742220547970653d22436f6c6c656374696f6e285374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f526f77547970652922204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d225265636f726465725f547970652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f72645479706522204f70656e547970653d2274727565223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265636f72646572222f3e3c50726f7065727479526566204e616d653d225265636f726465725f54797065222f3e3c50726f7065727479526566204e616d653d224c696e654e756d626572222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265636f726465722220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224163746976652220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22506572696f642220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd1825f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be2220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d225265636f726465725f547970652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c4e617669676174696f6e50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222052656c6174696f6e736869703d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970655fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222046726f6d526f6c653d22426567696e2220546f526f6c653d22456e64222f3e0a093c4e617669676174696f6e50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182222052656c6174696f6e736869703d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970655fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182222046726f6d526f6c653d22426567696e2220546f526f6c653d22456e64222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224461746156657273696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2244656c6574696f6e4d61726b2220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22436f64652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d224465736372697074696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22507265646566696e65642220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22507265646566696e6564446174614e616d652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d098d09dd09d2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f2220547970653d22436f6c6c656374696f6e285374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f5f526f77547970652922204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c50726f7065727479526566204e616d653d224c696e654e756d626572222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d0a2d0b8d0bf2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09fd180d0b5d0b4d181d182d0b0d0b2d0bbd0b5d0bdd0b8d0b52220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224461746156657273696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2244656c6574696f6e4d61726b2220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22436f64652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d224465736372697074696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22507265646566696e65642220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22507265646566696e6564446174614e616d652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d090d180d182d0b8d0bad183d0bb2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a6d0b5d0bdd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d1812220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a3d181d0bbd183d0b3d0b02220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b022204f70656e547970653d2274727565223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224461746156657273696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2244656c6574696f6e4d61726b2220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d224e756d6265722220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22446174652220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22506f737465642220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd1825f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b0d094d0bed0bad183d0bcd0b5d0bdd182d0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bcd0bcd0b5d0bdd182d0b0d180d0b8d0b92220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ed181d0bdd0bed0b2d0b0d0bdd0b8d0b52220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a2d0bed0b2d0b0d180d18b2220547970653d22436f6c6c656374696f6e285374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b5f526f77547970652922204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b2220547970653d22436f6c6c656374696f6e285374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b5f526f77547970652922204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ed181d0bdd0bed0b2d0b0d0bdd0b8d0b55f547970652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c4e617669676174696f6e50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182222052656c6174696f6e736869703d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182222046726f6d526f6c653d22426567696e2220546f526f6c653d22456e64222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c50726f7065727479526566204e616d653d224c696e654e756d626572222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be2220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a6d0b5d0bdd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c4e617669676174696f6e50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222052656c6174696f6e736869703d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b5fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222046726f6d526f6c653d22426567696e2220546f526f6c653d22456e64222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c50726f7065727479526566204e616d653d224c696e654e756d626572222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d094d0b0d182d0b0d09fd0bbd0b0d182d0b5d0b6d0b02220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b0d09fd0bbd0b0d182d0b5d0b6d0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c456e7469747954797065204e616d653d2245786368616e6765506c616e5fd094d0bbd18f4f44415441223e0a093c4b65793e3c50726f7065727479526566204e616d653d225265665f4b6579222f3e3c2f4b65793e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224461746156657273696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2244656c6574696f6e4d61726b2220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22436f64652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d224465736372697074696f6e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2253656e744e6f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2252656365697665644e6f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d2245786368616e6765446174652220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a3c2f456e74697479547970653e0a3c436f6d706c657854797065204e616d653d22547970654465736372697074696f6e223e0a093c50726f7065727479204e616d653d2254797065732220547970653d22436f6c6c656374696f6e2845646d2e537472696e672922204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224e756d6265725175616c6966696572732220547970653d225374616e646172644f444154412e4e756d6265725175616c69666965727322204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22537472696e675175616c6966696572732220547970653d225374616e646172644f444154412e537472696e675175616c69666965727322204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22446174655175616c6966696572732220547970653d225374616e646172644f444154412e446174655175616c69666965727322204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d2242696e617279446174615175616c6966696572732220547970653d225374616e646172644f444154412e42696e617279446174615175616c69666965727322204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d224e756d6265725175616c696669657273223e0a093c50726f7065727479204e616d653d22416c6c6f7765645369676e2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224469676974732220547970653d2245646d2e496e74313622204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224672616374696f6e4469676974732220547970653d2245646d2e496e74313622204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22537472696e675175616c696669657273223e0a093c50726f7065727479204e616d653d22416c6c6f7765644c656e6774682220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c656e6774682220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22446174655175616c696669657273223e0a093c50726f7065727479204e616d653d22446174654672616374696f6e732220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d2242696e617279446174615175616c696669657273223e0a093c50726f7065727479204e616d653d22416c6c6f7765644c656e6774682220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c656e6774682220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f526f7754797065223e0a093c50726f7065727479204e616d653d225265636f726465722220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224163746976652220547970653d2245646d2e426f6f6c65616e22204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22506572696f642220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd1825f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be2220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d225265636f726465725f547970652220547970653d2245646d2e537472696e6722204e756c6c61626c653d2266616c7365222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5475726e6f766572223e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd1825f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be5475726e6f7665722220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b05475726e6f7665722220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f5f526f7754797065223e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d0a2d0b8d0bf2220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09fd180d0b5d0b4d181d182d0b0d0b2d0bbd0b5d0bdd0b8d0b52220547970653d2245646d2e537472696e6722204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b5f526f7754797065223e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b05f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d09ad0bed0bbd0b8d187d0b5d181d182d0b2d0be2220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a6d0b5d0bdd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f436f6d706c6578547970653e0a3c436f6d706c657854797065204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b5f526f7754797065223e0a093c50726f7065727479204e616d653d225265665f4b65792220547970653d2245646d2e4775696422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d224c696e654e756d6265722220547970653d2245646d2e496e74363422204e756c6c61626c653d2266616c7365222f3e0a093c50726f7065727479204e616d653d22d094d0b0d182d0b0d09fd0bbd0b0d182d0b5d0b6d0b02220547970653d2245646d2e4461746554696d6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d0a1d183d0bcd0bcd0b0d09fd0bbd0b0d182d0b5d0b6d0b02220547970653d2245646d2e446f75626c6522204e756c6c61626c653d2274727565222f3e0a093c50726f7065727479204e616d653d22d092d0b5d180d181d0b8d18f2220547970653d2245646d2e496e74363422204e756c6c61626c653d2274727565222f3e0a3c2f436f6d706c6578547970653e0a3c456e756d54797065204e616d653d22416c6c6f7765644c656e6774682220556e6465726c79696e67547970653d2245646d2e496e743332223e3c4d656d626572204e616d653d224669786564222f3e3c4d656d626572204e616d653d225661726961626c65222f3e3c2f456e756d547970653e0a3c456e756d54797065204e616d653d22416c6c6f7765644c656e6774682220556e6465726c79696e67547970653d2245646d2e496e743332223e3c4d656d626572204e616d653d224669786564222f3e3c4d656d626572204e616d653d225661726961626c65222f3e3c2f456e756d547970653e0a3c4173736f63696174696f6e204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970655fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0223e0a093c456e6420526f6c653d22426567696e2220547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f72645479706522204d756c7469706c69636974793d222a222f3e0a093c456e6420526f6c653d22456e642220547970653d225374616e646172644f444154412e436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b022204d756c7469706c69636974793d22302e2e31222f3e0a3c2f4173736f63696174696f6e3e0a3c4173736f63696174696f6e204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970655fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182223e0a093c456e6420526f6c653d22426567696e2220547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f72645479706522204d756c7469706c69636974793d222a222f3e0a093c456e6420526f6c653d22456e642220547970653d225374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b22204d756c7469706c69636974793d22302e2e31222f3e0a3c2f4173736f63696174696f6e3e0a3c4173736f63696174696f6e204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182223e0a093c456e6420526f6c653d22426567696e2220547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b022204d756c7469706c69636974793d222a222f3e0a093c456e6420526f6c653d22456e642220547970653d225374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b22204d756c7469706c69636974793d22302e2e31222f3e0a3c2f4173736f63696174696f6e3e0a3c4173736f63696174696f6e204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b5fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0223e0a093c456e6420526f6c653d22426567696e2220547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b22204d756c7469706c69636974793d222a222f3e0a093c456e6420526f6c653d22456e642220547970653d225374616e646172644f444154412e436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b022204d756c7469706c69636974793d22302e2e31222f3e0a3c2f4173736f63696174696f6e3e0a3c456e74697479436f6e7461696e6572204e616d653d22456e7465727072697365563822206d3a497344656661756c74456e74697479436f6e7461696e65723d2274727565223e0a3c456e74697479536574204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b82220456e74697479547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b8222f3e0a3c456e74697479536574204e616d653d22416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f7264547970652220456e74697479547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5265636f726454797065222f3e0a3c456e74697479536574204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b2220456e74697479547970653d225374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b222f3e0a3c456e74697479536574204e616d653d22436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f2220456e74697479547970653d225374616e646172644f444154412e436174616c6f675fd09ad0bed0bdd182d180d0b0d0b3d0b5d0bdd182d18b5fd09ad0bed0bdd182d0b0d0bad182d0bdd0b0d18fd098d0bdd184d0bed180d0bcd0b0d186d0b8d18f222f3e0a3c456e74697479536574204e616d653d22436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b02220456e74697479547970653d225374616e646172644f444154412e436174616c6f675fd09dd0bed0bcd0b5d0bdd0bad0bbd0b0d182d183d180d0b0222f3e0a3c456e74697479536574204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b02220456e74697479547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b0222f3e0a3c456e74697479536574204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b2220456e74697479547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0a2d0bed0b2d0b0d180d18b222f3e0a3c456e74697479536574204e616d653d22446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b2220456e74697479547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b05fd0add182d0b0d0bfd18bd09ed0bfd0bbd0b0d182d18b222f3e0a3c456e74697479536574204e616d653d2245786368616e6765506c616e5fd094d0bbd18f4f444154412220456e74697479547970653d225374616e646172644f444154412e45786368616e6765506c616e5fd094d0bbd18f4f44415441222f3e0a3c46756e6374696f6e496d706f7274204e616d653d225475726e6f766572732220497342696e6461626c653d22747275652220497353696465456666656374696e673d2266616c7365222052657475726e547970653d22436f6c6c656374696f6e285374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b85f5475726e6f76657229223e0a093c506172616d65746572204e616d653d2262696e64696e67506172616d657465722220547970653d225374616e646172644f444154412e416363756d756c6174696f6e52656769737465725fd09fd180d0bed0b4d0b0d0b6d0b8222f3e0a093c506172616d65746572204e616d653d22436f6e646974696f6e2220547970653d2245646d2e537472696e67222f3e0a093c506172616d65746572204e616d653d2244696d656e73696f6e732220547970653d2245646d2e537472696e67222f3e0a093c506172616d65746572204e616d653d22456e64506572696f642220547970653d2245646d2e4461746554696d65222f3e0a093c506172616d65746572204e616d653d225374617274506572696f642220547970653d2245646d2e4461746554696d65222f3e0a3c2f46756e6374696f6e496d706f72743e0a3c46756e6374696f6e496d706f7274204e616d653d22506f73742220497342696e6461626c653d22747275652220497353696465456666656374696e673d2274727565223e0a093c506172616d65746572204e616d653d2262696e64696e67506172616d657465722220547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b0222f3e0a093c506172616d65746572204e616d653d22506f7374696e674d6f64654f7065726174696f6e616c2220547970653d2245646d2e426f6f6c65616e222f3e0a3c2f46756e6374696f6e496d706f72743e0a3c46756e6374696f6e496d706f7274204e616d653d22556e706f73742220497342696e6461626c653d22747275652220497353696465456666656374696e673d2274727565223e0a093c506172616d65746572204e616d653d2262696e64696e67506172616d657465722220547970653d225374616e646172644f444154412e446f63756d656e745fd097d0b0d0bad0b0d0b7d09ad0bbd0b8d0b5d0bdd182d0b0222f3e0a093c506172616d65746572204e616d653d22506f7374696e674d6f64654f7065726174696f6e616c2220547970653d2245646d2e426f6f6c65616e222f3e0a3c2f46756e6374696f6e496d706f72743e0a3c2f456e74697479436f6e7461696e65723e0a3c2f536368656d613e0a3c2f65646d783a4461746153657276696365733e0a3c2f65646d783a45646d783e	2026-12-26 10:56:56.523599+00	{"Catalog_Номенклатура.Цена is not a number","Catalog_Номенклатура.Цена is omitted"}
\.
COPY onecdc.onecdc_metadata_objects (object_full_name, object_full_name_en, object_name, object_type, fields, fields_en, full_load_is_required, last_full_load_dt, last_full_load_rows_modified, last_full_load_minutes, full_load_owner, full_load_heartbeat_at, absent_from_metadata, merged_on, owner_name, declaration, metadata_version, is_adopted, is_in_feed, full_load_asked_at) FROM stdin;
AccumulationRegister_Продажи	AccumulationRegister_Prodazhi	AccumulationRegister_Продажи	AccumulationRegister	["Recorder", "LineNumber", "Active", "Period", "Номенклатура_Key", "Контрагент_Key", "Количество", "Сумма", "Версия", "Recorder_Type"]	\N	f	\N	\N	\N	\N	\N	f	2026-12-26 10:56:56.356538+00	AccumulationRegister_Продажи	\N	\N	f	f	\N
Catalog_Контрагенты	Catalog_Kontragenty	Catalog_Контрагенты	Catalog	["Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "ИНН", "Версия"]	\N	f	\N	\N	\N	\N	\N	f	2026-12-26 10:56:56.356538+00	Catalog_Контрагенты	\N	\N	f	f	\N
Catalog_Контрагенты_КонтактнаяИнформация	Catalog_Kontragenty_KontaktnayaInformatsiya	Catalog_Контрагенты_КонтактнаяИнформация	Catalog	["Ref_Key", "LineNumber", "Тип", "Представление", "Версия"]	\N	f	\N	\N	\N	\N	\N	f	2026-12-26 10:56:56.356538+00	Catalog_Контрагенты	\N	\N	f	f	\N
ExchangePlan_ДляODATA	ExchangePlan_DlyaODATA	ExchangePlan_ДляODATA	ExchangePlan	["Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "SentNo", "ReceivedNo", "ExchangeDate"]	\N	f	\N	\N	\N	\N	\N	f	2026-12-26 10:56:56.356538+00	ExchangePlan_ДляODATA	\N	\N	f	f	\N
Document_ЗаказКлиента_Товары	Document_ZakazKlienta_Tovary	Document_ЗаказКлиента_Товары	Document	["Ref_Key", "LineNumber", "Номенклатура_Key", "Количество", "Цена", "Сумма", "Версия"]	["Ref_Key", "LineNumber", "Nomenklatura_Key", "Kolichestvo", "Tsena", "Summa", "Versiya"]	f	2026-12-26 10:56:56.889655+00	0	0.0011481333333333333	\N	\N	f	2026-12-26 10:56:56.551895+00	Document_ЗаказКлиента	{"key": ["LineNumber", "Ref_Key"], "columns": {"Ref_Key": "uuid", "Цена": "number", "LineNumber": "int64", "Сумма": "number", "Версия": "int64", "Количество": "number", "Номенклатура_Key": "uuid"}}	fdfb7828-3bd8-6647-c215-97d33ce622c3	f	t	\N
Catalog_Номенклатура	Catalog_Nomenklatura	Catalog_Номенклатура	Catalog	["Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Артикул", "Цена", "Вес", "Услуга", "Версия"]	["Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya"]	f	2026-12-26 10:56:56.992494+00	0	0.0014698333333333334	\N	\N	f	2026-12-26 10:56:56.525947+00	Catalog_Номенклатура	{"key": ["Ref_Key"], "columns": {"Code": "text", "Вес": "number", "Ref_Key": "uuid", "Цена": "number", "Predefined": "boolean", "DataVersion": "text", "Description": "text", "DeletionMark": "boolean", "Версия": "int64", "Услуга": "boolean", "Артикул": "text", "PredefinedDataName": "text"}}	fdfb7828-3bd8-6647-c215-97d33ce622c3	f	t	\N
Document_ЗаказКлиента	Document_ZakazKlienta	Document_ЗаказКлиента	Document	["Ref_Key", "DataVersion", "DeletionMark", "Number", "Date", "Posted", "Контрагент_Key", "СуммаДокумента", "Комментарий", "Основание", "Версия", "Основание_Type", "Основание_Guid"]	["Ref_Key", "DataVersion", "DeletionMark", "Number", "Date", "Posted", "Kontragent_Key", "SummaDokumenta", "Kommentarij", "Osnovanie", "Versiya", "Osnovanie_Type", "Osnovanie_Guid"]	f	2026-12-26 10:56:56.889655+00	0	0.00122005	\N	\N	f	2026-12-26 10:56:56.551895+00	Document_ЗаказКлиента	{"key": ["Ref_Key"], "columns": {"Date": "date_time", "Number": "text", "Posted": "boolean", "Ref_Key": "uuid", "DataVersion": "text", "DeletionMark": "boolean", "Версия": "int64", "Основание": "text", "Комментарий": "text", "Основание_Guid": "uuid", "Основание_Type": "text", "Контрагент_Key": "uuid", "СуммаДокумента": "number"}}	fdfb7828-3bd8-6647-c215-97d33ce622c3	f	t	\N
Document_ЗаказКлиента_ЭтапыОплаты	Document_ZakazKlienta_EtapyOplaty	Document_ЗаказКлиента_ЭтапыОплаты	Document	["Ref_Key", "LineNumber", "ДатаПлатежа", "СуммаПлатежа", "Версия"]	["Ref_Key", "LineNumber", "DataPlatezha", "SummaPlatezha", "Versiya"]	f	2026-12-26 10:56:56.889655+00	0	0.0011476	\N	\N	f	2026-12-26 10:56:56.551895+00	Document_ЗаказКлиента	{"key": ["LineNumber", "Ref_Key"], "columns": {"Ref_Key": "uuid", "LineNumber": "int64", "Версия": "int64", "ДатаПлатежа": "date_time", "СуммаПлатежа": "number"}}	fdfb7828-3bd8-6647-c215-97d33ce622c3	f	t	\N
\.
COPY onecdc.onecdc_migrations (component, version, applied_at) FROM stdin;
queue	1	2026-12-26 10:56:56.091545+00
handlers	1	2026-12-26 10:56:56.138723+00
replica	1	2026-12-26 10:56:56.211569+00
marts	1	2026-12-26 10:56:56.329091+00
imports	1	2026-12-26 10:56:58.109018+00
\.
COPY onecdc.onecdc_name_claims (scope, source_name, identifier, claimed_at) FROM stdin;
object	AccumulationRegister_Продажи	AccumulationRegister_Prodazhi	2026-12-26 10:56:56.356538+00
object	Catalog_Контрагенты	Catalog_Kontragenty	2026-12-26 10:56:56.356538+00
object	Catalog_Контрагенты_КонтактнаяИнформация	Catalog_Kontragenty_KontaktnayaInformatsiya	2026-12-26 10:56:56.356538+00
object	Catalog_Номенклатура	Catalog_Nomenklatura	2026-12-26 10:56:56.356538+00
object	Document_ЗаказКлиента	Document_ZakazKlienta	2026-12-26 10:56:56.356538+00
object	Document_ЗаказКлиента_Товары	Document_ZakazKlienta_Tovary	2026-12-26 10:56:56.356538+00
object	Document_ЗаказКлиента_ЭтапыОплаты	Document_ZakazKlienta_EtapyOplaty	2026-12-26 10:56:56.356538+00
object	ExchangePlan_ДляODATA	ExchangePlan_DlyaODATA	2026-12-26 10:56:56.356538+00
field:Catalog_Номенклатура	Ref_Key	Ref_Key	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	DataVersion	DataVersion	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	DeletionMark	DeletionMark	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	Code	Code	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	Description	Description	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	Predefined	Predefined	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	PredefinedDataName	PredefinedDataName	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	Артикул	Artikul	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	Цена	Tsena	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	Вес	Ves	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	Услуга	Usluga	2026-12-26 10:56:56.525947+00
field:Catalog_Номенклатура	Версия	Versiya	2026-12-26 10:56:56.525947+00
field:Document_ЗаказКлиента	Ref_Key	Ref_Key	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	DataVersion	DataVersion	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	DeletionMark	DeletionMark	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Number	Number	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Date	Date	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Posted	Posted	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Контрагент_Key	Kontragent_Key	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	СуммаДокумента	SummaDokumenta	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Комментарий	Kommentarij	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Основание	Osnovanie	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Версия	Versiya	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Основание_Type	Osnovanie_Type	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента	Основание_Guid	Osnovanie_Guid	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_Товары	Ref_Key	Ref_Key	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_Товары	LineNumber	LineNumber	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_Товары	Номенклатура_Key	Nomenklatura_Key	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_Товары	Количество	Kolichestvo	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_Товары	Цена	Tsena	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_Товары	Сумма	Summa	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_Товары	Версия	Versiya	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_ЭтапыОплаты	Ref_Key	Ref_Key	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_ЭтапыОплаты	LineNumber	LineNumber	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_ЭтапыОплаты	ДатаПлатежа	DataPlatezha	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_ЭтапыОплаты	СуммаПлатежа	SummaPlatezha	2026-12-26 10:56:56.551895+00
field:Document_ЗаказКлиента_ЭтапыОплаты	Версия	Versiya	2026-12-26 10:56:56.551895+00
\.
COPY onecdc.onecdc_published_tables (schema_name, table_name, storage, key, stamp) FROM stdin;
marts	prices	"onecdc_marts"."prices_rows_2e41a40f"	{name}	2026-12-26 10:56:57.193228+00
\.
COPY onecdc.onecdc_replicator_log (id, exchange, object, type, message_no, started_at, finished_at, inserted_row_count, updated_row_count, deleted_row_count, total_time, job_id) FROM stdin;
1	ДляODATA	Catalog_Номенклатура	changes	1	2026-12-26 10:56:56.533363+00	2026-12-26 10:56:56.699508+00	1	0	0	0.166	\N
2	ДляODATA	Document_ЗаказКлиента	changes	1	2026-12-26 10:56:56.53367+00	2026-12-26 10:56:56.699814+00	1	0	0	0.166	\N
3	ДляODATA	Document_ЗаказКлиента_Товары	changes	1	2026-12-26 10:56:56.533685+00	2026-12-26 10:56:56.69983+00	2	0	0	0.166	\N
4	ДляODATA	Document_ЗаказКлиента_ЭтапыОплаты	changes	1	2026-12-26 10:56:56.533695+00	2026-12-26 10:56:56.699839+00	0	0	0	0.166	\N
5	\N	Document_ЗаказКлиента	full	0	2026-12-26 10:56:56.816452+00	2026-12-26 10:56:56.828335+00	0	0	0	0.012	2
6	\N	Document_ЗаказКлиента_Товары	full	0	2026-12-26 10:56:56.820767+00	2026-12-26 10:56:56.832651+00	0	0	0	0.012	2
7	\N	Document_ЗаказКлиента_ЭтапыОплаты	full	0	2026-12-26 10:56:56.820799+00	2026-12-26 10:56:56.832682+00	0	0	0	0.012	2
8	\N	Catalog_Номенклатура	full	0	2026-12-26 10:56:56.904304+00	2026-12-26 10:56:56.966325+00	0	0	0	0.014	1
\.
COPY onecdc.onecdc_rereads (entry_id, object, key, due_at) FROM stdin;
\.
COPY onecdc.onecdc_routines (name, first_seen_at, first_run_at, fired_through) FROM stdin;
names	2026-12-26 10:56:56.716446+00	2026-12-26 10:56:57.562768+00	\N
pos	2026-12-26 10:56:56.716446+00	2026-12-26 10:56:58.024839+00	\N
\.
COPY onecdc.onecdc_runs (id, routine, started_by, started_at, scheduled_for, worker) FROM stdin;
1	names	user	2026-12-26 10:56:57.562768+00	\N	host:1
2	pos	user	2026-12-26 10:56:58.024839+00	\N	host:1
\.
COPY onecdc.onecdc_source (is_the_row, stamp, address, rows_changed, metadata_version) FROM stdin;
t	2026-12-26 10:56:56.960722+00	127.0.0.1:41493/onecdc	4	fdfb7828-3bd8-6647-c215-97d33ce622c3
\.
COPY onecdc.onecdc_source_names (name, schema_name) FROM stdin;
onecdc	onecdc
\.
COPY onecdc_marts.prices_lineage_597cf945 (onecdc_hash, t0_0, t0_1, t0_2) FROM stdin;
7861478913669076683	00000000-0000-4000-8000-000000000001	Стол	10.5
\.
COPY onecdc_marts.prices_rows_2e41a40f (name, price, onecdc_id, onecdc_hash, onecdc_stamp, onecdc_is_deleted, onecdc_is_new, onecdc_is_from_load) FROM stdin;
Стол	10.5	1	7861478913669076683	2026-12-26 10:56:57.193228+00	f	t	t
\.
COPY pos."Sales" (file_date, "Item", "Sum") FROM stdin;
2026-01-02	Стол	1.5
\.
COPY reports.names (source, run_id, extracted_on, "Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya") FROM stdin;
onecdc	1	2026-12-26 10:56:57.734705+00	00000000-0000-4000-8000-000000000001	AAAAAAAAAAM=	f	\N	Стол	f	\N	\N	10.5	0	f	3
onecdc	1	2026-12-26 10:56:57.734705+00	00000000-0000-4000-8000-000000000002	AAAAAAAAAAc=	f	\N	Стул	f	\N	\N	1	0	f	7
\.
COPY reports.names_history (source, run_id, extracted_on, archived_on, "Ref_Key", "DataVersion", "DeletionMark", "Code", "Description", "Predefined", "PredefinedDataName", "Artikul", "Tsena", "Ves", "Usluga", "Versiya") FROM stdin;
\.
SELECT pg_catalog.setval('onecdc.onecdc_dead_letters_id_seq', 3, true);
SELECT pg_catalog.setval('onecdc.onecdc_import_scripts_id_seq', 1, false);
SELECT pg_catalog.setval('onecdc.onecdc_jobs_id_seq', 4, true);
SELECT pg_catalog.setval('onecdc.onecdc_replicator_log_id_seq', 9, true);
SELECT pg_catalog.setval('onecdc.onecdc_runs_id_seq', 2, true);
SELECT pg_catalog.setval('onecdc_marts.prices_rows_2e41a40f_onecdc_id_seq', 1, true);
ALTER TABLE ONLY onecdc."Catalog_Nomenklatura"
    ADD CONSTRAINT "Catalog_Nomenklatura_pkey" PRIMARY KEY ("Ref_Key");
ALTER TABLE ONLY onecdc."Document_ZakazKlienta_EtapyOplaty"
    ADD CONSTRAINT "Document_ZakazKlienta_EtapyOplaty_pkey" PRIMARY KEY ("Ref_Key", "LineNumber");
ALTER TABLE ONLY onecdc."Document_ZakazKlienta_Tovary"
    ADD CONSTRAINT "Document_ZakazKlienta_Tovary_pkey" PRIMARY KEY ("Ref_Key", "LineNumber");
ALTER TABLE ONLY onecdc."Document_ZakazKlienta"
    ADD CONSTRAINT "Document_ZakazKlienta_pkey" PRIMARY KEY ("Ref_Key");
ALTER TABLE ONLY onecdc.onecdc_confirmations
    ADD CONSTRAINT onecdc_confirmations_pkey PRIMARY KEY (entry_id);
ALTER TABLE ONLY onecdc.onecdc_cursors
    ADD CONSTRAINT onecdc_cursors_pkey PRIMARY KEY (handler, schema_name, table_name);
ALTER TABLE ONLY onecdc.onecdc_dead_letters
    ADD CONSTRAINT onecdc_dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_errors
    ADD CONSTRAINT onecdc_errors_pkey PRIMARY KEY (node);
ALTER TABLE ONLY onecdc.onecdc_exchange_nodes
    ADD CONSTRAINT onecdc_exchange_nodes_pkey PRIMARY KEY (queue_guid);
ALTER TABLE ONLY onecdc.onecdc_extract_columns
    ADD CONSTRAINT onecdc_extract_columns_pkey PRIMARY KEY (schema_name, table_name, source_name);
ALTER TABLE ONLY onecdc.onecdc_handlers
    ADD CONSTRAINT onecdc_handlers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onecdc.onecdc_import_files
    ADD CONSTRAINT onecdc_import_files_pkey PRIMARY KEY (import, file);
ALTER TABLE ONLY onecdc.onecdc_import_loads
    ADD CONSTRAINT onecdc_import_loads_pkey PRIMARY KEY (import, table_name, day);
ALTER TABLE ONLY onecdc.onecdc_import_scripts
    ADD CONSTRAINT onecdc_import_scripts_pkey PRIMARY KEY (import, id);
ALTER TABLE ONLY onecdc.onecdc_job_attempts
    ADD CONSTRAINT onecdc_job_attempts_pkey PRIMARY KEY (job_id, attempt);
ALTER TABLE ONLY onecdc.onecdc_jobs
    ADD CONSTRAINT onecdc_jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_marts
    ADD CONSTRAINT onecdc_marts_pkey PRIMARY KEY (schema_name, name);
ALTER TABLE ONLY onecdc.onecdc_metadata_objects
    ADD CONSTRAINT onecdc_metadata_objects_pkey PRIMARY KEY (object_full_name);
ALTER TABLE ONLY onecdc.onecdc_metadata
    ADD CONSTRAINT onecdc_metadata_pkey PRIMARY KEY (version);
ALTER TABLE ONLY onecdc.onecdc_migrations
    ADD CONSTRAINT onecdc_migrations_pkey PRIMARY KEY (component, version);
ALTER TABLE ONLY onecdc.onecdc_name_claims
    ADD CONSTRAINT onecdc_name_claims_pkey PRIMARY KEY (scope, source_name);
ALTER TABLE ONLY onecdc.onecdc_published_tables
    ADD CONSTRAINT onecdc_published_tables_pkey PRIMARY KEY (schema_name, table_name);
ALTER TABLE ONLY onecdc.onecdc_replicator_log
    ADD CONSTRAINT onecdc_replicator_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_rereads
    ADD CONSTRAINT onecdc_rereads_pkey PRIMARY KEY (entry_id);
ALTER TABLE ONLY onecdc.onecdc_routines
    ADD CONSTRAINT onecdc_routines_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onecdc.onecdc_runs
    ADD CONSTRAINT onecdc_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onecdc.onecdc_source_names
    ADD CONSTRAINT onecdc_source_names_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onecdc.onecdc_source
    ADD CONSTRAINT onecdc_source_pkey PRIMARY KEY (is_the_row);
ALTER TABLE ONLY onecdc_marts.prices_rows_2e41a40f
    ADD CONSTRAINT prices_rows_2e41a40f_pkey PRIMARY KEY (onecdc_id);
CREATE INDEX "Catalog_Nomenklatura_merged_on_idx" ON onecdc."Catalog_Nomenklatura" USING btree (merged_on);
CREATE INDEX "Document_ZakazKlienta_EtapyOplaty_merged_on_idx" ON onecdc."Document_ZakazKlienta_EtapyOplaty" USING btree (merged_on);
CREATE INDEX "Document_ZakazKlienta_Tovary_merged_on_idx" ON onecdc."Document_ZakazKlienta_Tovary" USING btree (merged_on);
CREATE INDEX "Document_ZakazKlienta_merged_on_idx" ON onecdc."Document_ZakazKlienta" USING btree (merged_on);
CREATE INDEX ix_onecdc_replicator_log_started_at ON onecdc.onecdc_replicator_log USING btree (started_at);
CREATE UNIQUE INDEX onecdc_dead_letters_entry_id_idx ON onecdc.onecdc_dead_letters USING btree (entry_id) WHERE (closed_at IS NULL);
CREATE INDEX onecdc_jobs_finished_at_idx ON onecdc.onecdc_jobs USING btree (finished_at) WHERE ((state = 'failed'::text) AND (run_id IS NULL));
CREATE INDEX onecdc_jobs_priority_id_idx ON onecdc.onecdc_jobs USING btree (priority, id) WHERE (state = 'waiting'::text);
CREATE INDEX onecdc_jobs_routine_source_idx ON onecdc.onecdc_jobs USING btree (routine, source) WHERE (finished_at IS NULL);
CREATE UNIQUE INDEX onecdc_jobs_run_id_source_name_idx ON onecdc.onecdc_jobs USING btree (run_id, source, name) WHERE (run_id IS NOT NULL);
CREATE INDEX onecdc_jobs_source_idx ON onecdc.onecdc_jobs USING btree (source) WHERE (state = 'running'::text);
CREATE INDEX onecdc_jobs_source_name_id_idx ON onecdc.onecdc_jobs USING btree (source, name, id);
CREATE UNIQUE INDEX onecdc_jobs_source_name_idx ON onecdc.onecdc_jobs USING btree (source, name) WHERE ((state = ANY (ARRAY['waiting'::text, 'running'::text])) AND (run_id IS NULL));
CREATE UNIQUE INDEX onecdc_replicator_log_job_id_object_idx ON onecdc.onecdc_replicator_log USING btree (job_id, object) WHERE (job_id IS NOT NULL);
CREATE INDEX onecdc_runs_routine_id_idx ON onecdc.onecdc_runs USING btree (routine, id);
CREATE UNIQUE INDEX ux_onecdc_name_claims_identifier ON onecdc.onecdc_name_claims USING btree (scope, identifier);
CREATE INDEX prices_lineage_597cf945_hash_record_extended_idx ON onecdc_marts.prices_lineage_597cf945 USING btree (hash_record_extended(ROW(t0_0), (0)::bigint));
CREATE INDEX prices_lineage_597cf945_onecdc_hash_idx ON onecdc_marts.prices_lineage_597cf945 USING btree (onecdc_hash);
CREATE INDEX prices_rows_2e41a40f_onecdc_hash_idx ON onecdc_marts.prices_rows_2e41a40f USING btree (onecdc_hash);
CREATE INDEX prices_rows_2e41a40f_onecdc_stamp_idx ON onecdc_marts.prices_rows_2e41a40f USING btree (onecdc_stamp);
CREATE INDEX "Sales_file_date_idx" ON pos."Sales" USING btree (file_date);
CREATE INDEX names_history_source_run_id_idx ON reports.names_history USING btree (source, run_id);
CREATE INDEX names_source_run_id_idx ON reports.names USING btree (source, run_id);
CREATE TRIGGER announce_control AFTER UPDATE OF enabled, full_rebuild_is_required ON onecdc.onecdc_handlers FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_announce_control();
CREATE TRIGGER announce_stamp AFTER UPDATE OF stamp ON onecdc.onecdc_source FOR EACH STATEMENT EXECUTE FUNCTION onecdc.onecdc_announce_stamp();
ALTER TABLE ONLY onecdc.onecdc_cursors
    ADD CONSTRAINT onecdc_cursors_handler_fkey FOREIGN KEY (handler) REFERENCES onecdc.onecdc_handlers(name) ON DELETE CASCADE;
ALTER TABLE ONLY onecdc.onecdc_job_attempts
    ADD CONSTRAINT onecdc_job_attempts_job_id_fkey FOREIGN KEY (job_id) REFERENCES onecdc.onecdc_jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY onecdc.onecdc_jobs
    ADD CONSTRAINT onecdc_jobs_run_id_fkey FOREIGN KEY (run_id) REFERENCES onecdc.onecdc_runs(id) ON DELETE CASCADE;
