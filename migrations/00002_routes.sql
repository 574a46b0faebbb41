-- +goose Up

-- The topics that a pattern matched when the group first ran with it. Only they
-- begin at start_from.
CREATE TABLE lockstep.patterns (
    consumer_group text        NOT NULL,
    -- Of the pattern, which may be too long for an index.
    digest         bytea       NOT NULL,
    pattern        text        NOT NULL,
    first_topics   text[]      NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (consumer_group, digest)
);

-- What each partition fills. A target has missed no record from from_offset on,
-- and up to until_offset if that is set. A row changes in the same transaction
-- as the records that make it true.
CREATE TABLE lockstep.feeds (
    consumer_group text        NOT NULL,
    topic          text        NOT NULL,
    partition      integer     NOT NULL,
    target         text        NOT NULL,
    -- How the topic's name led to the table. Empty if the config spelled it out.
    origin         text        NOT NULL,
    from_offset    bigint      NOT NULL,
    until_offset   bigint,
    updated_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (consumer_group, topic, partition, target)
);

-- The first topic whose name led to each table under a pattern. The key decides
-- between two topics whose names lead to the same table at the same time.
CREATE TABLE lockstep.table_names (
    consumer_group text NOT NULL,
    target         text NOT NULL,
    topic          text NOT NULL,
    origin         text NOT NULL,
    PRIMARY KEY (consumer_group, target)
);
