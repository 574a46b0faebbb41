- name: a Debezium delete finds its row when StringConverter wrote the key
  sql: create table t(id text primary key, n int)
  route: {envelope: debezium}
  records:
    - {key: 'Struct{id=k1}', value: '{"op":"c","before":null,"after":{"id":"k1","n":1},"source":{"connector":"mysql"}}'}
    - {key: 'Struct{id=k2}', value: '{"op":"c","before":null,"after":{"id":"k2","n":2},"source":{"connector":"mysql"}}'}
    - {key: 'Struct{id=k1}', value: '{"op":"d","before":{"id":"k1","n":1},"after":null,"source":{"connector":"mysql"}}'}
    - {key: 'Struct{id=k1}', value: null}
  want: ['k2 | 2']

# The key is the bare value of "shelf", as message.key.columns with ExtractField$Key leaves it.
- name: a key made from another column does not delete the wrong row
  sql: create table t(id int primary key, shelf int)
  route: {envelope: debezium}
  records:
    - {key: '2', value: '{"op":"c","before":null,"after":{"id":1,"shelf":2},"source":{"connector":"mysql"}}'}
    - {key: '7', value: '{"op":"c","before":null,"after":{"id":2,"shelf":7},"source":{"connector":"mysql"}}'}
    - {key: '2', value: '{"op":"d","before":{"id":1,"shelf":2},"after":null,"source":{"connector":"mysql"}}'}
    - {key: '2', value: null}
  want: ['2 | 7']

# The source's key is id, so Debezium sends a plain update.
- name: an update that changes the table's key leaves no old row
  sql: create table t(code text primary key, id int, n int)
  route: {envelope: debezium}
  records:
    - {key: '{"id":1}', value: '{"op":"c","before":null,"after":{"id":1,"code":"a","n":5},"source":{"connector":"mysql"}}'}
    - {key: '{"id":1}', value: '{"op":"u","before":{"id":1,"code":"a","n":5},"after":{"id":1,"code":"b","n":5},"source":{"connector":"mysql"}}'}
  want: ['b | 1 | 5']

- name: a flag in the value deletes the row, and a later write brings it back
  sql: create table t(id int primary key, name text not null)
  route: {mode: upsert, delete_when: {value.deleted: true}}
  records:
    - '{"id":1,"name":"a","deleted":false}'
    - '{"id":2,"name":"b"}'
    - '{"id":1,"deleted":true}'
    - '{"id":2,"deleted":true}'
    - '{"id":2,"name":"c"}'
  want: ['2 | c']

# "north", then each window's start in 8 bytes. Both keys are the same text once their bad bytes are replaced.
- name: replacing bad bytes never merges two keys
  sql: create table t(id text primary key, n int)
  route: {mode: upsert, invalid_text: replace}
  records:
    - {key_hex: '6e6f727468000001c18c84f680', value: '{"N":1}'}
    - {key_hex: '6e6f727468000001c18c85e0e0', value: '{"N":2}'}
  want: []
  dead: [0, 1]
  says: key

# The outbox router's default, with and without a schema. `row` that names a string reads the JSON in it.
- name: an outbox payload that is JSON in a string becomes the row when the route names it
  sql: create table t(id int, name text)
  route: {row: value}
  records:
    - '"{\"id\":1,\"name\":\"a\"}"'
    - '{"schema":{"type":"string","optional":true,"name":"io.debezium.data.Json","version":1},"payload":"{\"id\":2,\"name\":\"b\"}"}'
  want: ['1 | a', '2 | b']

- name: a path reaches into a json column of a Debezium event
  sql: create table t(id int primary key, w int)
  route: {envelope: debezium, columns: {w: value.doc.w}}
  records: [{key: '{"id":1}', value: '{"op":"c","after":{"id":1,"doc":"{\"w\": 4}"},"source":{"connector":"postgresql"}}'}]
  want: ['1 | 4']

# The source's primary key became (id, region). With key_columns set, the route has said that id is enough.
- name: a source key that has outgrown the table's does not merge rows
  sql: create table t(id int primary key, region text, n int)
  route: {envelope: debezium}
  records:
    - {key: '{"id":1}', value: '{"op":"c","after":{"id":1,"region":"eu","n":1},"source":{"connector":"postgresql"}}'}
    - {key: '{"id":1,"region":"us"}', value: '{"op":"c","after":{"id":1,"region":"us","n":2},"source":{"connector":"postgresql"}}'}
  want: ['1 | eu | 1']
  dead: [1]
  says: key_columns

- name: a changed key keeps the row's unchanged large value
  sql: create table t(code text primary key, id int, body text)
  route: {envelope: debezium}
  records:
    - {key: '{"id":1}', value: '{"op":"c","after":{"id":1,"code":"a","body":"long"},"source":{"connector":"postgresql"}}'}
    - {key: '{"id":1}', value: '{"op":"u","before":{"id":1,"code":"a"},"after":{"id":1,"code":"b","body":"__debezium_unavailable_value"},"source":{"connector":"postgresql"}}'}
  want: ['b | 1 | long']
