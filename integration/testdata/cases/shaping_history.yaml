- name: history keeps each version
  sql: &versions create table t(id int, plan text, seats int, valid_from timestamptz, valid_to timestamptz, primary key (id, valid_from))
  route: {mode: history, key_columns: [id]}
  records:
    - {value: '{"id":1,"plan":"free","seats":1}', timestamp: 1700000000000}
    - {value: '{"id":1,"plan":"team"}', timestamp: 1700000010000}
    - {key: '1', value: null, timestamp: 1700000020000}
    - {value: '{"id":1,"plan":"free"}', timestamp: 1700000030000}
  query: &spans select id, plan, seats, valid_from::time, valid_to::time from t order by 1, 4
  want: ['1 | free | 1 | 22:13:20 | 22:13:30', '1 | team | 1 | 22:13:30 | 22:13:40', '1 | free | NULL | 22:13:50 | NULL']

- name: history is not harmed by repeats
  sql: *versions
  route: {mode: history, key_columns: [id], columns: {valid_from: value.at}}
  records:
    - '{"id":1,"plan":"a","at":"2025-01-01T10:00:00Z"}'
    - '{"id":1,"plan":"b","at":"2025-01-01T11:00:00Z"}'
    - '{"id":1,"plan":"a","at":"2025-01-01T10:00:00Z"}'
    - '{"id":1,"plan":"c","at":"2025-01-01T11:00:00Z"}'
  query: *spans
  want: ['1 | a | NULL | 10:00:00 | 11:00:00', '1 | c | NULL | 11:00:00 | NULL']

- name: history creates its table under other names, and goes by the source's time
  sql: ''
  route: {mode: history, envelope: maxwell, key_columns: [id], history_columns: [since, until], create_table: true}
  records:
    - '{"database":"d","table":"t","type":"insert","ts":1700000000,"data":{"id":1,"plan":"free"}}'
    - '{"database":"d","table":"t","type":"update","ts":1700000010,"data":{"id":2},"old":{"id":1}}'
    - '{"database":"d","table":"t","type":"delete","ts":1700000020,"data":{"id":2}}'
  query: select id, plan, since::time, until::time from t order by 1
  want: ['1 | free | 22:13:20 | 22:13:30', '2 | free | 22:13:30 | 22:13:40']
