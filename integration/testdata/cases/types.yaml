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
