-- +goose Up

-- A reset may wait for a batch that began after it did. Its row must still be
-- dated after that batch's dead letters.
ALTER TABLE lockstep.gaps ALTER created_at SET DEFAULT clock_timestamp();

-- The dead letter that was discarded had been left behind by a rewind, so the
-- row says nothing of what became of the record when it was read again.
ALTER TABLE lockstep.gaps ADD rewound boolean NOT NULL DEFAULT false;

-- Jumps are few, and there may be a discard for each record.
CREATE INDEX gaps_jumps ON lockstep.gaps (consumer_group, topic, partition) WHERE reason <> 'discard';
CREATE INDEX gaps_discards ON lockstep.gaps (consumer_group, topic, partition, from_offset) WHERE reason = 'discard';

-- Waits until the group has got past a record, and says what became of it. It
-- runs as its owner, so that a caller needs no right to read the dead letters.
-- +goose StatementBegin
CREATE FUNCTION lockstep.wait_for(consumer_group text, topic text, partition integer, record_offset bigint, timeout interval)
RETURNS text LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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
-- +goose StatementEnd

REVOKE ALL ON FUNCTION lockstep.wait_for FROM PUBLIC;
