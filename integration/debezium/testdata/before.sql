-- What the snapshot finds of the recorded tables.
insert into sample values (1, -32768, 9223372036854775807, -123456789.012, 12345678901234567890.123456789012345678901, 0.1, 0.1, true,
	E'tab\t"quote" \\ é 🙂\n', 'code', 'ab', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b": 1,  "a": [1.10]}', '{"a": null}', '\x00ff10',
	'2031-03-04', '04:05:06.789012', '2031-03-04 04:05:06.789', '2031-03-04 04:05:06.789012', '2031-03-04 04:05:06.789012+05:30',
	'1 year 2 mons 3 days 04:05:06.789012', 'so, so', '{1,NULL,-3}', '{"a,b",NULL,"NULL",""}', '{1.50,-0.01}', '10.1.2.3/8',
	'10000000110', '[1,10)',
	repeat('large ', 400), to_jsonb(repeat('doc ', 600)), decode(repeat('00ff', 1200), 'hex'), array_fill(7, '{600}'), array_fill('word'::text, '{300}'));
insert into sample (id) values (2);
insert into refilled values (1, 'before the truncate');
insert into moved values (1, repeat('large ', 400));
