# As milliseconds this is 9999-12-31, and as microseconds 1978-01-11. MySQL sends both, and its plain DATETIME
# (milliseconds) is what people copy as a plain timestamp.
- name: a MySQL time far from today that fits two units is not guessed
  sql: create table t(id int primary key, at timestamp)
  route: {envelope: debezium}
  records:
    - {key: '{"id":1}', value: '{"op":"c","after":{"id":1,"at":253402214400000},"source":{"connector":"mysql"}}'}
    - {key: '{"id":2}', value: '{"op":"c","after":{"id":2,"at":100000000000},"source":{"connector":"mysql"}}'}
    - {key: '{"id":3}', value: '{"op":"c","after":{"id":3,"at":1930795506654321},"source":{"connector":"mysql"}}'}
  want: ['3 | 2031-03-09 04:05:06.654321']
  dead: [0, 1]
  says: unit

# MySQL never sends nanoseconds, and no year after 9999, so b can only be microseconds.
- name: the last day of MySQL is kept where only one unit can be meant
  sql: create table t(id int primary key, a timestamp(0), b timestamp(3), c timestamp)
  route: {envelope: debezium, columns: {c: {unit: ms}}}
  records:
    - {key: '{"id":1}', value: '{"op":"c","after":{"id":1,"a":253402214400000,"b":253402214400000000,"c":253402214400000},"source":{"connector":"mysql"}}'}
  want: ['1 | 9999-12-31 00:00:00 | 9999-12-31 00:00:00 | 9999-12-31 00:00:00']

# Under the connector's default time.precision.mode; under "connect" the route needs unit: ms.
- name: a MySQL TIME is microseconds whatever the column's precision
  sql: create table t(id int primary key, opens time(0))
  route: {envelope: debezium}
  records:
    - {key: '{"id":1}', value: '{"op":"c","after":{"id":1,"opens":60000000},"source":{"connector":"mysql"}}'}
    - {key: '{"id":2}', value: '{"op":"c","after":{"id":2,"opens":34200000000},"source":{"connector":"mysql"}}'}
  want: ['1 | 00:01:00', '2 | 09:30:00']

# As microseconds the second row would lie before year 1, which SQL Server cannot hold.
- name: SQL Server's datetime2 is nanoseconds, also before 1970
  sql: create table t(id int primary key, at timestamp)
  route: {envelope: debezium}
  records:
    - {key: '{"id":1}', value: '{"op":"c","after":{"id":1,"at":1930795506654321000},"source":{"connector":"sqlserver"}}'}
    - {key: '{"id":2}', value: '{"op":"c","after":{"id":2,"at":-86400000000000000},"source":{"connector":"sqlserver"}}'}
  want: ['1 | 2031-03-09 04:05:06.654321', '2 | 1967-04-07 00:00:00']

# PostgreSQL's plain timestamp is microseconds at both ends, so nothing is in doubt.
- name: PostgreSQL's early and endless timestamps are kept
  sql: create table t(id int primary key, at timestamp)
  route: {envelope: debezium}
  records:
    - {key: '{"id":1}', value: '{"op":"c","after":{"id":1,"at":157766400000000},"source":{"connector":"postgresql"}}'}
    - {key: '{"id":2}', value: '{"op":"c","after":{"id":2,"at":9223372036825200000},"source":{"connector":"postgresql"}}'}
    - {key: '{"id":3}', value: '{"op":"c","after":{"id":3,"at":-9223372036832400000},"source":{"connector":"postgresql"}}'}
  want: ['1 | 1975-01-01 00:00:00', '2 | infinity', '3 | -infinity']

# MySQL's BINARY(16), in base64.
- name: sixteen bytes fill a uuid, in the row and in the key
  sql: create table t(id uuid primary key)
  route: {envelope: debezium}
  records:
    - {key: '{"id":"ABEiM0RVRneImaq7zN3u/w=="}', value: '{"op":"c","after":{"id":"ABEiM0RVRneImaq7zN3u/w=="},"source":{"connector":"mysql"}}'}
    - {key: '{"id":"ABEiM0RVRneImaq7zN3uAA=="}', value: '{"op":"c","after":{"id":"ABEiM0RVRneImaq7zN3uAA=="},"source":{"connector":"mysql"}}'}
    - {key: '{"id":"ABEiM0RVRneImaq7zN3uAA=="}', value: '{"op":"d","before":{"id":"ABEiM0RVRneImaq7zN3uAA=="},"after":null,"source":{"connector":"mysql"}}'}
  want: ['00112233-4455-4677-8899-aabbccddeeff']

- name: a MySQL TIME beyond a day or below zero fills an interval
  sql: create table t(id int primary key, took interval)
  route: {envelope: debezium}
  query: select id, extract(epoch from took)::int from t order by 1
  records:
    - key: '{"id":1}'
      value: >-
        {"schema":{"type":"struct","fields":[{"field":"op","type":"string"},{"field":"after","type":"struct","fields":[{"field":"id","type":"int32"},
        {"field":"took","type":"int64","name":"io.debezium.time.MicroTime"}]}]},"payload":{"op":"c","after":{"id":1,"took":108000000000}}}
    - key: '{"id":2}'
      value: >-
        {"schema":{"type":"struct","fields":[{"field":"op","type":"string"},{"field":"after","type":"struct","fields":[{"field":"id","type":"int32"},
        {"field":"took","type":"int64","name":"io.debezium.time.MicroTime"}]}]},"payload":{"op":"c","after":{"id":2,"took":-5400000000}}}
    - {key: '{"id":3}', value: '{"op":"c","after":{"id":3,"took":108000000000},"source":{"connector":"mysql"}}'}
  want: ['1 | 108000', '2 | -5400', '3 | 108000']

# The number is milliseconds in UTC; the offset does not move the instant.
- name: the dates of .NET's older serializers are read
  sql: create table t(id int, at timestamptz)
  records: ['{"id":1,"at":"\/Date(1930795506000)\/"}', '{"id":2,"at":"/Date(1930795506000+0200)/"}', '{"id":3,"at":"/Date(-86400000)/"}']
  want: ['1 | 2031-03-09 04:05:06+00', '2 | 2031-03-09 04:05:06+00', '3 | 1969-12-31 00:00:00+00']

# MySQL allows no comma in a member of a SET.
- name: a MySQL SET fills an array
  sql: create table t(id int primary key, tags text[])
  route: {envelope: debezium}
  records:
    - key: '{"id":1}'
      value: >-
        {"schema":{"type":"struct","fields":[{"field":"op","type":"string"},{"field":"after","type":"struct","fields":[{"field":"id","type":"int32"},
        {"field":"tags","type":"string","name":"io.debezium.data.EnumSet","parameters":{"allowed":"red,big"}}]}]},"payload":{"op":"c","after":{"id":1,"tags":"red,big"}}}
  want: ['1 | {red,big}']

- name: a time of seconds and nanos is read
  sql: create table t(id int, at timestamptz)
  records: ['{"id":1,"at":{"seconds":1930795506,"nanos":500000000}}', '{"id":2,"at":{"seconds":1930795506}}']
  want: ['1 | 2031-03-09 04:05:06.5+00', '2 | 2031-03-09 04:05:06+00']
