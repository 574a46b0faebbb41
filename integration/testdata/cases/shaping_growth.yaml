- name: flatten fills columns by path
  sql: create table t(id int primary key, ship_city text, ship_geo_lat numeric, ship_geo jsonb)
  route: {mode: upsert, flatten: true}
  records:
    - '{"id":1,"ship":{"city":"Oban","geo":{"lat":56.4}}}'
    - '{"id":2,"ship":{"city":"Wick"}}'
    - '{"id":2,"ship":null}'
  want: ['1 | Oban | 56.4 | {"lat": 56.4}', '2 | NULL | NULL | NULL']

- name: a renamed field fills the same column
  sql: create table t(id int, phone text)
  route: {columns: {phone: {from: [value.phone, value.tel]}}}
  records: ['{"id":1,"tel":"1"}', '{"id":2,"phone":"2"}', '{"id":3,"phone":null,"tel":"3"}']
  want: ['1 | 1', '2 | 2', '3 | NULL']
