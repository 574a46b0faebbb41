-- A database as the first release leaves it, at migration 3. Never change it: a
-- later schema gets a dump of its own.
--
-- A sink read offsets 0 to 7 of partition 0, where 3 and 5 became dead letters
-- and 5 was discarded. It read 0 to 4 of partition 1, was reset to 7, and read on
-- to 8. This is what "pg_dump --no-owner --column-inserts" of PostgreSQL 15 then
-- printed, without its comments and psql commands, and with stand-ins for the
-- owner's name and Kafka's ids.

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

CREATE SCHEMA lockstep;

CREATE FUNCTION lockstep.fail(code text, cause text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE USING ERRCODE = code, MESSAGE = cause;
END
$$;

CREATE FUNCTION lockstep.wait_for(consumer_group text, topic text, partition integer, record_offset bigint, timeout interval) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    deadline timestamptz;
    pause    interval := '2 milliseconds';
    outcome  text;
BEGIN
    IF num_nulls(consumer_group, topic, partition, record_offset, timeout) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'lockstep.wait_for takes no NULL argument';
    ELSIF partition < 0 OR record_offset < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'lockstep.wait_for takes no negative partition or offset',
            HINT = 'A producer knows them only once the broker has acknowledged the record.';
    ELSIF timeout NOT BETWEEN interval '0' AND interval '1 hour' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'lockstep.wait_for takes a timeout from 0 to 1 hour';
    ELSIF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = format('lockstep.wait_for needs READ COMMITTED: under %s it could never see the sink''s commit',
                upper(current_setting('transaction_isolation'))),
            HINT = 'Call it before this transaction begins.';
    END IF;

    deadline := clock_timestamp() + make_interval(secs => extract(epoch FROM timeout));
    LOOP
        -- One statement, so that the three tables are of one moment. Only what
        -- came after the last jump over the record counts.
        SELECT CASE
            WHEN wait_for.record_offset < jump.to_offset THEN 'skipped'
            WHEN wait_for.record_offset < o.start_offset AND NOT EXISTS (SELECT FROM lockstep.gaps g
                WHERE (g.consumer_group, g.topic, g.partition) = (o.consumer_group, o.topic, o.partition)
                    AND g.reason = 'topic_recreated') THEN 'skipped'
            WHEN EXISTS (SELECT FROM lockstep.dead_letters d
                WHERE (d.consumer_group, d.topic, d.partition) = (o.consumer_group, o.topic, o.partition)
                    AND d.record_offset = wait_for.record_offset
                    AND d.created_at >= coalesce(jump.created_at, '-infinity')) THEN 'dead_letter'
            WHEN EXISTS (SELECT FROM lockstep.gaps g
                WHERE (g.consumer_group, g.topic, g.partition) = (o.consumer_group, o.topic, o.partition)
                    AND g.reason = 'discard' AND g.from_offset = wait_for.record_offset
                    AND NOT g.rewound AND g.id > coalesce(jump.id, 0)) THEN 'discarded'
            ELSE 'applied' END
        INTO outcome
        FROM lockstep.offsets o LEFT JOIN LATERAL (
            SELECT g.id, g.to_offset, g.created_at FROM lockstep.gaps g
            WHERE (g.consumer_group, g.topic, g.partition) = (o.consumer_group, o.topic, o.partition) AND g.reason <> 'discard'
                AND (g.reason = 'topic_recreated' OR (g.from_offset > wait_for.record_offset) <> (g.to_offset > wait_for.record_offset))
            ORDER BY g.created_at DESC, g.id DESC LIMIT 1) jump ON true
        WHERE (o.consumer_group, o.topic, o.partition) = (wait_for.consumer_group, wait_for.topic, wait_for.partition)
            AND o.next_offset > wait_for.record_offset;
        IF FOUND THEN
            RETURN outcome;
        ELSIF clock_timestamp() >= deadline THEN
            RETURN 'timed_out';
        END IF;
        PERFORM pg_sleep(extract(epoch FROM least(pause, deadline - clock_timestamp())));
        pause := least(2 * pause, '25 milliseconds');
    END LOOP;
END
$$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE lockstep.dead_letters (
    id bigint NOT NULL,
    consumer_group text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    record_offset bigint NOT NULL,
    record_time timestamp with time zone,
    key bytea,
    value bytea,
    headers jsonb DEFAULT '[]'::jsonb NOT NULL,
    error text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE lockstep.dead_letters ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME lockstep.dead_letters_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lockstep.feeds (
    consumer_group text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    target text NOT NULL,
    origin text NOT NULL,
    from_offset bigint NOT NULL,
    until_offset bigint,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE lockstep.gaps (
    id bigint NOT NULL,
    consumer_group text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    from_offset bigint NOT NULL,
    to_offset bigint NOT NULL,
    reason text NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    rewound boolean DEFAULT false NOT NULL
);

ALTER TABLE lockstep.gaps ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME lockstep.gaps_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lockstep.goose_db_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT (now() AT TIME ZONE 'UTC'::text) NOT NULL
);

ALTER TABLE lockstep.goose_db_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME lockstep.goose_db_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE lockstep.offsets (
    consumer_group text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    next_offset bigint NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    start_offset bigint,
    cluster_id text,
    topic_id text,
    leader_epoch integer,
    epoch_offset bigint,
    claim_token uuid,
    claimed_by text,
    claimed_at timestamp with time zone,
    bad_in_a_row bigint DEFAULT 0 NOT NULL,
    CONSTRAINT offsets_next_offset_check CHECK ((next_offset >= 0))
)
WITH (fillfactor='50');

CREATE TABLE lockstep.patterns (
    consumer_group text NOT NULL,
    digest bytea NOT NULL,
    pattern text NOT NULL,
    first_topics text[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE lockstep.table_names (
    consumer_group text NOT NULL,
    target text NOT NULL,
    topic text NOT NULL,
    origin text NOT NULL
);

CREATE TABLE public.orders (
    id integer,
    p integer,
    o bigint,
    CONSTRAINT not_three CHECK ((id <> 3))
);

INSERT INTO lockstep.dead_letters (id, consumer_group, topic, partition, record_offset, record_time, key, value, headers, error, created_at) VALUES (1, 'dump', 'dump-orders', 0, 3, '2026-12-25 15:23:15.816+00', '\x00ff', '\x7b226964223a337d', '[{"key": "trace", "value": "é"}, {"key": "trace", "value_base64": "AP4="}, {"key": "null"}]', 'copy into table "orders": ERROR: new row for relation "orders" violates check constraint "not_three" (SQLSTATE 23514): Failing row contains (3, 0, 3).', '2026-12-25 15:23:28.807897+00');

INSERT INTO lockstep.feeds (consumer_group, topic, partition, target, origin, from_offset, until_offset, updated_at) VALUES ('dump', 'dump-orders', 1, 'public.orders', '{orders}', 0, NULL, '2026-12-25 15:23:28.828596+00');
INSERT INTO lockstep.feeds (consumer_group, topic, partition, target, origin, from_offset, until_offset, updated_at) VALUES ('dump', 'dump-orders', 0, 'public.orders', '{orders}', 0, NULL, '2026-12-25 15:23:28.807897+00');

INSERT INTO lockstep.gaps (id, consumer_group, topic, partition, from_offset, to_offset, reason, created_at, rewound) VALUES (1, 'dump', 'dump-orders', 0, 5, 6, 'discard', '2026-12-25 15:23:29.18223+00', false);
INSERT INTO lockstep.gaps (id, consumer_group, topic, partition, from_offset, to_offset, reason, created_at, rewound) VALUES (2, 'dump', 'dump-orders', 1, 5, 7, 'reset', '2026-12-25 15:23:29.894495+00', false);

INSERT INTO lockstep.goose_db_version (id, version_id, is_applied, tstamp) VALUES (1, 0, true, '2026-12-25 15:23:28.591665');
INSERT INTO lockstep.goose_db_version (id, version_id, is_applied, tstamp) VALUES (2, 1, true, '2026-12-25 15:23:28.635866');
INSERT INTO lockstep.goose_db_version (id, version_id, is_applied, tstamp) VALUES (3, 2, true, '2026-12-25 15:23:28.673596');
INSERT INTO lockstep.goose_db_version (id, version_id, is_applied, tstamp) VALUES (4, 3, true, '2026-12-25 15:23:28.689713');

INSERT INTO lockstep.offsets (consumer_group, topic, partition, next_offset, updated_at, start_offset, cluster_id, topic_id, leader_epoch, epoch_offset, claim_token, claimed_by, claimed_at, bad_in_a_row) VALUES ('dump', 'dump-orders', 0, 8, '2026-12-25 15:23:28.807897+00', 0, 'CLUSTER_ID', 'TOPIC_ID', 0, 8, '0a3ac017-af0a-464a-af4c-dbd5eef7b756', 'sink-a:1', '2026-12-25 15:23:30.105849+00', 0);
INSERT INTO lockstep.offsets (consumer_group, topic, partition, next_offset, updated_at, start_offset, cluster_id, topic_id, leader_epoch, epoch_offset, claim_token, claimed_by, claimed_at, bad_in_a_row) VALUES ('dump', 'dump-orders', 1, 9, '2026-12-25 15:23:30.153737+00', 0, 'CLUSTER_ID', 'TOPIC_ID', 0, 9, '747873e9-6083-49f0-bd14-dbf1636ddee4', 'sink-a:1', '2026-12-25 15:23:30.105849+00', 0);

INSERT INTO lockstep.patterns (consumer_group, digest, pattern, first_topics, created_at) VALUES ('dump', '\x559b6556b02c46f3c9661bb37591737417ff48a1262a8691661245e7f7f718b7', 'dump-(.+)', '{dump-orders}', '2026-12-25 15:23:28.705402+00');

INSERT INTO lockstep.table_names (consumer_group, target, topic, origin) VALUES ('dump', 'public.orders', 'dump-orders', '{orders}');

INSERT INTO public.orders (id, p, o) VALUES (100, 1, 0);
INSERT INTO public.orders (id, p, o) VALUES (101, 1, 1);
INSERT INTO public.orders (id, p, o) VALUES (102, 1, 2);
INSERT INTO public.orders (id, p, o) VALUES (103, 1, 3);
INSERT INTO public.orders (id, p, o) VALUES (104, 1, 4);
INSERT INTO public.orders (id, p, o) VALUES (0, 0, 0);
INSERT INTO public.orders (id, p, o) VALUES (1, 0, 1);
INSERT INTO public.orders (id, p, o) VALUES (2, 0, 2);
INSERT INTO public.orders (id, p, o) VALUES (4, 0, 4);
INSERT INTO public.orders (id, p, o) VALUES (6, 0, 6);
INSERT INTO public.orders (id, p, o) VALUES (7, 0, 7);
INSERT INTO public.orders (id, p, o) VALUES (107, 1, 7);
INSERT INTO public.orders (id, p, o) VALUES (108, 1, 8);

SELECT pg_catalog.setval('lockstep.dead_letters_id_seq', 2, true);

SELECT pg_catalog.setval('lockstep.gaps_id_seq', 2, true);

SELECT pg_catalog.setval('lockstep.goose_db_version_id_seq', 4, true);

ALTER TABLE ONLY lockstep.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);

ALTER TABLE ONLY lockstep.feeds
    ADD CONSTRAINT feeds_pkey PRIMARY KEY (consumer_group, topic, partition, target);

ALTER TABLE ONLY lockstep.gaps
    ADD CONSTRAINT gaps_pkey PRIMARY KEY (id);

ALTER TABLE ONLY lockstep.goose_db_version
    ADD CONSTRAINT goose_db_version_pkey PRIMARY KEY (id);

ALTER TABLE ONLY lockstep.goose_db_version
    ADD CONSTRAINT goose_db_version_version_id_key UNIQUE (version_id);

ALTER TABLE ONLY lockstep.offsets
    ADD CONSTRAINT offsets_pkey PRIMARY KEY (consumer_group, topic, partition);

ALTER TABLE ONLY lockstep.patterns
    ADD CONSTRAINT patterns_pkey PRIMARY KEY (consumer_group, digest);

ALTER TABLE ONLY lockstep.table_names
    ADD CONSTRAINT table_names_pkey PRIMARY KEY (consumer_group, target);

CREATE INDEX dead_letters_record ON lockstep.dead_letters USING btree (consumer_group, topic, partition, record_offset);

CREATE INDEX gaps_discards ON lockstep.gaps USING btree (consumer_group, topic, partition, from_offset) WHERE (reason = 'discard'::text);

CREATE INDEX gaps_jumps ON lockstep.gaps USING btree (consumer_group, topic, partition) WHERE (reason <> 'discard'::text);

REVOKE ALL ON FUNCTION lockstep.wait_for(consumer_group text, topic text, partition integer, record_offset bigint, timeout interval) FROM PUBLIC;
