- name: children are the elements of the latest write
  sql: &orders >-
    create table t(id int primary key, rev int);
    create table lines(order_id int references t, position int, sku text, primary key (order_id, position))
  route: &nested
    mode: upsert
    version_column: rev
    children: [{table: lines, split: value.lines, columns: {position: index}}]
  records:
    - '{"id":1,"rev":1,"lines":[{"sku":"A"},{"sku":"B"},{"sku":"C"}]}'
    - '{"id":2,"rev":1,"lines":[{"sku":"D"}]}'
    - '{"id":1,"rev":2,"lines":[{"sku":"C"},{"sku":"A"}]}'
    - '{"id":2,"rev":2}'
  query: &joined select id, rev, position, sku from t left join lines on order_id = id order by 1, 3
  want: ['1 | 2 | 0 | C', '1 | 2 | 1 | A', '2 | 2 | 0 | D']

- name: a stale document leaves the children alone
  sql: *orders
  route: *nested
  records: ['{"id":1,"rev":1,"lines":[{"sku":"A"}]}', '{"id":1,"rev":3,"lines":[]}', '{"id":1,"rev":2,"lines":[{"sku":"B"}]}']
  query: *joined
  want: ['1 | 3 | NULL | NULL']

- name: a deleted parent loses its children, and a bad child undoes its parent
  sql: *orders
  route: *nested
  records:
    - '{"id":1,"rev":1,"lines":[{"sku":"A"}]}'
    - '{"id":2,"rev":1,"lines":[{"sku":"B"}]}'
    - {key: '1', value: null}
    - '{"id":2,"rev":2,"lines":"none"}'
  query: *joined
  want: ['2 | 1 | 0 | B']
  dead: [3]

- name: children of children, linked by hand
  sql: >-
    create table t(id int primary key);
    create table lines(order_id int, sku text, primary key (order_id, sku));
    create table options(order_id int, sku text, name text)
  route:
    mode: upsert
    children:
      - table: lines
        split: value.lines
        link: {order_id: id}
        children: [{table: options, split: item.options, link: {order_id: order_id, sku: sku}, columns: {name: item}}]
  records:
    - '{"id":1,"lines":[{"sku":"A","options":["red","big"]},{"sku":"B","options":["blue"]}]}'
    - '{"id":1,"lines":[{"sku":"A","options":["big"]}]}'
  query: select * from options order by 1, 2, 3
  want: ['1 | A | big']
