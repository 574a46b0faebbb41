- name: whole numbers are exact
  sql: create table t(id bigint)
  records: ['{"id":9007199254740993}', '{"id":9223372036854775808}', '{"id":4e2}', '{"id":4.5}', '{"id":"17"}', '{"id":3.0}']
  want: ['3', '17', '400', '9007199254740993']
  dead: [1, 3]

- name: decimals are exact
  sql: create table t(v numeric)
  records: ['{"v":123456789012345678901234567890123457}', '{"v":2.5E+9}', '{"v":-0.00001}', '{"v":"10.10"}', '{"v":"1,5"}']
  want: ['-0.00001', '10.10', '2500000000', '123456789012345678901234567890123457']
  dead: [4]

- name: booleans as producers spell them
  sql: create table t(id int, b bool)
  records: ['{"id":1,"b":"TRUE"}', '{"id":2,"b":0}', '{"id":3,"b":1}', '{"id":4,"b":"no"}', '{"id":5,"b":"maybe"}']
  want: ['1 | t', '2 | f', '3 | t', '4 | f']
  dead: [4]

- name: NaN and infinity, quoted or as Python writes them
  sql: create table t(id int, f float8, n int)
  records: ['{"id":1,"f":"NaN"}', '{"id":2,"f":NaN}', '{"id":3,"f":-Infinity}', '{"id":4,"n":NaN}']
  want: ['1 | NaN | NULL', '2 | NaN | NULL', '3 | -Infinity | NULL']
  dead: [3]

- name: anything goes into text as it was written
  sql: create table t(id int, s text)
  records: ['{"id":1,"s":1.50}', '{"id":2,"s":true}', '{"id":3,"s":{"a":1}}', '{"id":4,"s":"007"}']
  want: ['1 | 1.50', '2 | true', '3 | {"a":1}', '4 | 007']

- name: one instant in many spellings
  sql: create table t(at timestamptz)
  records:
    - '{"at":"2031-03-09T04:05:06Z"}'
    - '{"at":"2031-03-09 04:05:06"}'
    - '{"at":"2031-03-09T06:05:06+02"}'
    - '{"at":"2031-03-09T06:05:06+0200"}'
    - '{"at":"2031-03-08t23:05:06.000000000-05:00"}'
    - '{"at":"2031-03-09T05:05:06+01:00[Europe/Paris]"}'
    - '{"at":"2031-03-09 04:05:06 +0000 UTC"}'
    - '{"at":"Sun, 09 Mar 2031 04:05:06 GMT"}'
    - '{"at":"20310309T040506Z"}'
    - '{"at":1930795506}'
    - '{"at":1930795506000}'
    - '{"at":1930795506000000}'
    - '{"at":1930795506000000000}'
    - '{"at":"1930795506000"}'
    - '{"at":1930795506.0}'
  query: select at, count(*) from t group by 1
  want: ['2031-03-09 04:05:06+00 | 15']

- name: a time that could mean two things is refused
  sql: create table t(at timestamptz)
  records: ['{"at":"03/04/2031"}', '{"at":"now"}', '{"at":86400}', '{"at":"0000-00-00"}', '{"at":"2031-03-09T04:05:06.654321Z"}']
  want: ['2031-03-09 04:05:06.654321+00']
  dead: [0, 1, 2, 3]

- name: unit and layout settle it
  sql: create table t(at timestamptz, day date)
  route: {columns: {at: {from: value.at, unit: ms}, day: {from: value.day, layout: '%d/%m/%Y'}}}
  records: ['{"at":-86400000,"day":"03/04/2031"}']
  want: ['1969-12-31 00:00:00+00 | 2031-04-03']

- name: far times
  sql: create table t(at timestamptz)
  records: ['{"at":"+12031-03-09T00:00:00Z"}', '{"at":"infinity"}', '{"at":"0001-01-01T00:00:00Z"}']
  want: ['0001-01-01 00:00:00+00', '12031-03-09 00:00:00+00', 'infinity']

- name: zones
  sql: create table t(id int, day date, wall timestamp, at timestamptz)
  route: {time_zone: America/Denver}
  records:
    - '{"id":1,"day":"2031-01-09","wall":"2031-01-09 04:05:06","at":"2031-01-09 04:05:06"}'
    - '{"id":2,"wall":"2031-01-09T04:05:06Z"}'
  want: ['1 | 2031-01-09 | 2031-01-09 04:05:06 | 2031-01-09 11:05:06+00', '2 | NULL | 2031-01-08 21:05:06 | NULL']

- name: text that PostgreSQL cannot hold is refused
  sql: create table t(id int, s text, doc jsonb)
  records:
    - '{"id":1,"s":"ab\u0000c"}'
    - '{"id":2,"doc":{"k\u0000":1}}'
    - '{"id":3,"doc":{"s":"x\ud83c"}}'
    - {value_hex: 7b226964223a342c2273223a22636166e9227d}
    - '{"id":5,"doc":{"s":"dir\\u0000x"}}'
    - '{"id":6,"s":"fine","unused":"\u0000"}'
  want: ['5 | NULL | {"s": "dir\\u0000x"}', '6 | fine | NULL']
  dead: [0, 1, 2, 3]

- name: or replaced, when asked
  sql: create table t(id int, s text, doc jsonb)
  route: {invalid_text: replace}
  records:
    - '{"id":1,"s":"ab\u0000c"}'
    - '{"id":3,"doc":{"s":"x\ud83c"}}'
    - {value_hex: 7b226964223a342c2273223a22636166e9227d}
    - '{"id":5,"doc":{"s":"dir\\u0000x"}}'
  want: ['1 | ab�c | NULL', '3 | NULL | {"s": "x�"}', '4 | caf� | NULL', '5 | NULL | {"s": "dir\\u0000x"}']

- name: arrays, enums and domains
  sql: |
    create type tone as enum ('warm', 'cold'); create domain qty as bigint check (value > 0);
    create table t(id int, tones tone[], many qty[], tags text[], grid int[])
  records:
    - '{"id":1,"tones":["cold",null],"many":[4,5],"tags":["a,b","c\"d","NULL",""],"grid":[[1,2],[3,4]]}'
    - '{"id":2,"tones":[]}'
    - '{"id":3,"tones":["tepid"]}'
    - '{"id":4,"many":[-1]}'
  want: ['1 | {cold,NULL} | {4,5} | {"a,b","c\"d","NULL",""} | {{1,2},{3,4}}', '2 | {} | NULL | NULL | NULL']
  dead: [2, 3]

- name: PostgreSQL's other types
  sql: create table t(ip inet, span interval, r int4range, raw bytea, clock time)
  records: ['{"ip":"192.0.2.1","span":"PT1H30M","r":"[1,5)","raw":"AP8=","clock":"04:05:06"}']
  want: ['192.0.2.1 | 01:30:00 | [1,5) | \x00ff | 04:05:06']

- name: jsonb keeps what the field was
  sql: create table t(id int, doc jsonb)
  records: ['{"id":1,"doc":"123"}', '{"id":2,"doc":123456789012345678901234567890.5}', '{"id":3,"doc":null}', '{"id":4,"doc":[null]}']
  want: ['1 | "123"', '2 | 123456789012345678901234567890.5', '3 | NULL', '4 | [null]']

- name: an empty string is NULL where it cannot be a value
  sql: create table t(id int, n int, day date, s text)
  records: ['{"id":1,"n":"","day":"","s":""}']
  query: select id, n, day, length(s) from t
  want: ['1 | NULL | NULL | 0']

- name: JSON as people save it
  sql: create table t(n int)
  records: [{value_hex: efbbbf7b226e223a317d}, "\r\n{\r\n  \"n\" : 2\r\n}\r\n", '{"\u006e":3}', '{"n":9,"n":4}']
  want: ['1', '2', '3', '4']

- name: several rows in one record are not half read
  sql: create table t(n int)
  records: ['[{"n":1},{"n":2}]', "{\"n\":3}\n{\"n\":4}"]
  want: []
  dead: [0, 1]
  says: split

- name: objects fill composites and hstore, and what is left over is named
  sql: |
    create extension hstore; create type visit as (place text, seen_at timestamptz);
    create table t(id int, café text, visits visit[], labels hstore)
  records:
    - '{"id":1,"CAFE\u0301":"雪","visits":[{"Place":"a b","seenAt":1930795506}],"labels":{"k":1}}'
    - '{"id":2,"visits":[{"place":"b","seen_at":"today"}]}'
    - '{"id":3,"visits":[{"colour":"red"}]}'
  query: select id, café, visits[1].place, visits[1].seen_at, labels from t
  want: ['1 | 雪 | a b | 2031-03-09 04:05:06+00 | "k"=>"1"']
  dead: [1, 2]
  says: attribute

- name: split writes all of a record's rows or none
  sql: create table t(n int)
  route: {split: value}
  records: ['[{"n":1},{"n":2}]', '[]', '[{"n":8},{"n":"x"}]', "{\"n\":3}\n{\"n\":4}\n", '{"n":5}']
  want: ['1', '2', '3', '4', '5']
  dead: [2]
