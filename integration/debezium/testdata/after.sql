-- What is streamed of the recorded tables: a transaction for each paragraph.
create temporary table copied as select * from sample where id = 1;
update copied set id = 3;
insert into sample select * from copied;

update sample set small = 1 where id = 3;
update sample set large = repeat('other ', 400) where id = 3;
update sample set small = 2 where id = 3;

update sample set big = -9223372036854775808 where id = 1;

insert into sample (id, single, double, day, at3, at6, atz) values
	(4, 'Infinity', 'Infinity', 'infinity', 'infinity', 'infinity', 'infinity'),
	(5, '-Infinity', '-Infinity', '-infinity', '-infinity', '-infinity', '-infinity');
insert into sample (id, single, double) values (6, 'NaN', 'NaN');

insert into sample (id, day, clock, at3, at6, atz) values
	(12, '0044-03-15 BC', '00:00', '0044-03-15 12:00 BC', '0044-03-15 12:00 BC', '0044-03-15 12:00Z BC'),
	(13, '12345-01-02', '23:59:59.999999', '12345-01-02 03:04', '1500-01-02 03:04', '12345-01-02 03:04Z');

-- Near 1970 the size of a number does not tell its unit.
insert into sample (id, day, clock, at3, at6, atz, span, price, amount) values
	(7, '1969-12-31', '00:00:00.000001', '1969-12-31 23:59:59.999', '1970-01-01 00:00:00.000001', '1969-12-31 23:59:59.999999Z',
	'-1 year -2 mons +3 days -04:05:06.5', 0, -0.000000000000000000001);

insert into sample (id, note, code, doc, docb, raw, ints, words, bits, during, span, flag, amount) values
	(8, '', '', '"text"', 'null', '', '{}', '{}', '00000000000', 'empty', '0', false, 1000);

insert into sample (id, note) values (9, 'moves'), (10, 'goes');

update sample set id = 11 where id = 9;

delete from sample where id = 10;

insert into sample (id, note) values (9, 'takes the old key');

insert into refilled values (2, 'before the truncate');
truncate refilled;
insert into refilled values (3, 'after the truncate');

update moved set id = 2;
