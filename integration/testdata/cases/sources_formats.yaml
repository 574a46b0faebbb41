# A field may be optional, so the rows are stored; the log must name the path.
- name: a path that finds nothing in any record is named
  sql: create table t(id int, total numeric, tax numeric)
  route: {columns: {total: value.cost.totl, tax: value.cost.tax}}
  records: ['{"id":1,"cost":{"total":5,"tax":1}}', '{"id":2,"cost":{"total":6,"tax":2}}']
  want: ['1 | NULL | 1', '2 | NULL | 2']
  exit: 0
  says: value.cost.totl

- name: CSV values keep their quoted commas, quotes and line breaks
  sql: create table t(id int, name text, day date)
  route: {format: csv, csv: {columns: [id, name, day]}}
  query: select id, replace(name, E'\n', '<nl>'), day from t order by 1
  records: ['1,plain,2031-03-09', '2,"a, ""b""",2031-03-09', "3,\"two\nlines\",2031-03-09\r\n"]
  want: ['1 | plain | 2031-03-09', '2 | a, "b" | 2031-03-09', '3 | two<nl>lines | 2031-03-09']

# As in PostgreSQL's own COPY.
- name: an empty CSV field is NULL, and a quoted empty one is an empty string
  sql: create table t(id int, name text, n int)
  route: {format: csv, csv: {columns: [id, name, n]}}
  query: select id, length(name), n from t order by 1
  records: ['1,,', '2,"",5']
  want: ['1 | NULL | NULL', '2 | 0 | 5']

- name: a match that takes no record is named
  sql: create table t(id int)
  route: {match: {value.id: '>5'}}
  records: ['{"id":4}', '{"id":6}']
  want: []
  exit: 0
  says: match

- name: CSV has documents, a header, several lines and a key of several fields
  sql: create table t(shop text, id int, doc jsonb, tags text[], at timestamptz, primary key (shop, id))
  route: {format: csv, key_format: csv, csv: {columns: [doc, tags, at], delimiter: tab}, mode: upsert, columns: {shop: 'key[0]', id: 'key[1]'}}
  records:
    - {key: "a\t1", value: "Doc\tTags\tAt\r\n\"{\"\"n\"\": 1}\"\t{x,y}\t1930795506\r\n"}
    - {key: "a\t2", value: "\t\t"}
    - {key: "a\t2", value: null}
    - {key: "a\t3", value: "doc\ttags\tat"}
    - {key: "a\t4", value: "1\t\t\n2\t\t"}
  want: ['a | 1 | {"n": 1} | {x,y} | 2031-03-09 04:05:06+00']
  dead: [3, 4]
  says: 'split: value'
