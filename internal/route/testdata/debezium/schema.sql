-- The tables that Debezium reads, in the recording and in integration/debezium.

create type mood as enum ('sad', 'so, so', 'glad');

create table sample (
	id int primary key,
	small smallint, big bigint, price numeric(12,3), amount numeric, single real, double float8, flag boolean,
	note text, code varchar(20), padded char(5), uid uuid, doc json, docb jsonb, raw bytea,
	day date, clock time, at3 timestamp(3), at6 timestamp, atz timestamptz, span interval,
	mood mood, ints int[], words text[], prices numeric(8,2)[], addr inet, bits bit(11), during int4range,
	large text, large_doc jsonb, large_raw bytea, large_ints int[], large_words text[]
);
-- Uncompressed, so that a few kilobytes are enough to be stored out of line.
alter table sample
	alter large set storage external, alter large_doc set storage external, alter large_raw set storage external,
	alter large_ints set storage external, alter large_words set storage external;

create table default_identity (like sample including all);
create table full_identity (like sample including all);
alter table full_identity replica identity full;

create table refilled (id int primary key, note text);

-- Its row changes its key and keeps its large value, under the default replica identity.
create table moved (id int primary key, large text);
alter table moved alter large set storage external;

-- differences describes the rows that only one of two tables has, by column.
-- Values are compared as text, so that 1 mon is not 30 days.
create function differences(source regclass, target regclass) returns setof text language plpgsql as $$
declare
	name text;
begin
	return query execute format($q$
		select 'only the source has id ' || id from (select id from %1$s except all select id from %2$s) s
		union all
		select 'only the target has id ' || id from (select id from %2$s except all select id from %1$s) t
		limit 10$q$, source, target);
	for name in select attname from pg_attribute where attrelid = source and attnum > 0 and not attisdropped loop
		return query execute format($q$
			select format('id %%s, %3$s: %%L, want %%L', id, left(t.%3$I::text, 80), left(s.%3$I::text, 80))
			from %1$s s join %2$s t using (id) where s.%3$I::text is distinct from t.%3$I::text
			order by id limit 3$q$, source, target, name);
	end loop;
end $$;
