# Connectors for convert_peer_test.go, with the records that they are compared on. The cases are model-written.

- name: Flatten with _ creates the table
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_value
    pk.fields: id
    transforms: f
    transforms.f.type: org.apache.kafka.connect.transforms.Flatten$Value
    transforms.f.delimiter: '_'
  value: '{id int32, first_name string, ship {city string, geo {lat double}}, card {pan string, kind string}}'
  records:
    - {value: '{"id":1,"first_name":"a","ship":{"city":"Oban","geo":{"lat":56.4}},"card":{"pan":"4111","kind":"visa"}}'}
    - {value: '{"id":2,"first_name":null,"ship":{"city":"Wick","geo":null},"card":{"pan":null,"kind":"amex"}}'}
    - {value: '{"id":3,"first_name":"c","ship":{"city":"Ayr","geo":{"lat":1.5}},"card":{"pan":"5500","kind":"mc"}}'}
    - {value: '{"id":3,"first_name":"d","ship":null,"card":null}'}
  rows: 3

- name: Flatten with its default dot
  config:
    auto.create: true
    auto.evolve: true
    insert.mode: upsert
    pk.mode: record_value
    pk.fields: id
    transforms: f
    transforms.f.type: org.apache.kafka.connect.transforms.Flatten$Value
  value: '{id int32, first_name string, ship {city string, geo {lat double}}, card {pan string, kind string}}'
  records:
    - {value: '{"id":1,"first_name":"a","ship":{"city":"Oban","geo":{"lat":56.4}},"card":{"pan":"4111","kind":"visa"}}'}
    - {value: '{"id":2,"first_name":null,"ship":{"city":"Wick","geo":null},"card":{"pan":null,"kind":"amex"}}'}
    - {value: '{"id":3,"first_name":"c","ship":{"city":"Ayr","geo":{"lat":1.5}},"card":{"pan":"5500","kind":"mc"}}'}
    - {value: '{"id":3,"first_name":"d","ship":null,"card":null}'}
  rows: 3

- name: Flatten, then a mask, a rename, an exclusion and a cast of nested fields
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_value
    pk.fields: id
    transforms: f,m,r,c
    transforms.f.type: org.apache.kafka.connect.transforms.Flatten$Value
    transforms.f.delimiter: '_'
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: card_pan,first_name
    transforms.m.replacement: '****'
    transforms.r.type: org.apache.kafka.connect.transforms.ReplaceField$Value
    transforms.r.renames: 'ship_city:city'
    transforms.r.exclude: card_kind
    transforms.c.type: org.apache.kafka.connect.transforms.Cast$Value
    transforms.c.spec: 'ship_geo_lat:int32'
  value: '{id int32, first_name string, ship {city string, geo {lat double}}, card {pan string, kind string}}'
  records:
    - {value: '{"id":1,"first_name":"a","ship":{"city":"Oban","geo":{"lat":56.4}},"card":{"pan":"4111","kind":"visa"}}'}
    - {value: '{"id":2,"first_name":null,"ship":{"city":"Wick","geo":null},"card":{"pan":null,"kind":"amex"}}'}
    - {value: '{"id":3,"first_name":"c","ship":{"city":"Ayr","geo":{"lat":1.5}},"card":{"pan":"5500","kind":"mc"}}'}
    - {value: '{"id":3,"first_name":"d","ship":null,"card":null}'}
  rows: 3

- name: an object is excluded before Flatten, and a nested field is emptied
  config:
    auto.create: true
    transforms: r,f,m
    transforms.r.type: org.apache.kafka.connect.transforms.ReplaceField$Value
    transforms.r.exclude: card
    transforms.f.type: org.apache.kafka.connect.transforms.Flatten$Value
    transforms.f.delimiter: '__'
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: ship__geo__lat
  value: '{id int32, first_name string, ship {city string, geo {lat double}}, card {pan string, kind string}}'
  records:
    - {value: '{"id":1,"first_name":"a","ship":{"city":"Oban","geo":{"lat":56.4}},"card":{"pan":"4111","kind":"visa"}}'}
    - {value: '{"id":2,"first_name":null,"ship":{"city":"Wick","geo":null},"card":{"pan":null,"kind":"amex"}}'}
    - {value: '{"id":3,"first_name":"c","ship":{"city":"Ayr","geo":{"lat":1.5}},"card":{"pan":"5500","kind":"mc"}}'}
    - {value: '{"id":3,"first_name":"d","ship":null,"card":null}'}
  rows: 4

- name: Flatten, then a list of fields
  config:
    transforms: f,r
    transforms.f.type: org.apache.kafka.connect.transforms.Flatten$Value
    transforms.f.delimiter: '_'
    transforms.r.type: org.apache.kafka.connect.transforms.ReplaceField$Value
    transforms.r.include: id,first_name,ship_geo_lat
  table: 'id int, first_name text, ship_geo_lat float8'
  value: '{id int32, first_name string, ship {city string, geo {lat double}}, card {pan string, kind string}}'
  records:
    - {value: '{"id":1,"first_name":"a","ship":{"city":"Oban","geo":{"lat":56.4}},"card":{"pan":"4111","kind":"visa"}}'}
    - {value: '{"id":2,"first_name":null,"ship":{"city":"Wick","geo":null},"card":{"pan":null,"kind":"amex"}}'}
    - {value: '{"id":3,"first_name":"c","ship":{"city":"Ayr","geo":{"lat":1.5}},"card":{"pan":"5500","kind":"mc"}}'}
    - {value: '{"id":3,"first_name":"d","ship":null,"card":null}'}
  rows: 4

- name: MaskField of each type
  config:
    insert.mode: upsert
    pk.mode: record_value
    pk.fields: id
    db.timezone: Asia/Tokyo
    transforms: m,p,t
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: s,n,f,b,at
    transforms.p.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.p.fields: pin
    transforms.p.replacement: '-1'
    transforms.t.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.t.fields: note
    transforms.t.replacement: 'it''s \ $1; --'
  table: 'id int primary key, s text, n bigint, f float8, b boolean, at timestamp, pin int, note varchar(14)'
  value: '{id int32, s string, n int64, f double, b boolean, at Timestamp, pin int32, note string}'
  records:
    - {value: '{"id":1,"s":"secret","n":7,"f":1.5,"b":true,"at":1700000000123,"pin":1234,"note":"longer than the column"}'}
    - {value: '{"id":2,"s":null,"n":null,"f":null,"b":null,"at":null,"pin":null,"note":null}'}
  rows: 2

- name: MaskField creates the table, and a masked field is renamed
  config:
    auto.create: true
    transforms: m,p,r
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: s,n,f,b
    transforms.p.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.p.fields: pin
    transforms.p.replacement: '-1'
    transforms.r.type: org.apache.kafka.connect.transforms.ReplaceField$Value
    transforms.r.renames: 's:hidden'
    transforms.r.exclude: at
  value: '{id int32, s string, n int64, f double, b boolean, at Timestamp, pin int32, note string}'
  records:
    - {value: '{"id":1,"s":"secret","n":7,"f":1.5,"b":true,"at":1700000000123,"pin":1234,"note":"longer than the column"}'}
    - {value: '{"id":2,"s":null,"n":null,"f":null,"b":null,"at":null,"pin":null,"note":null}'}
  rows: 2

- name: Cast
  config:
    auto.create: true
    transforms: c,again
    transforms.c.type: org.apache.kafka.connect.transforms.Cast$Value
    transforms.c.spec: 'a:int32,b:int64,c:int8,d:boolean,e:boolean,f:string,g:float64,h:float32,i:string'
    transforms.again.type: org.apache.kafka.connect.transforms.Cast$Value
    transforms.again.spec: 'b:string'
  value: '{a double, b string, c boolean, d double, e string, f int64, g string, h double, i boolean}'
  records:
    - {value: '{"a":2.9,"b":"007","c":true,"d":0.5,"e":"TRUE","f":9007199254740993,"g":"1e3","h":0.123456789,"i":true}'}
    - {value: '{"a":-2.9,"b":"-9223372036854775808","c":false,"d":-2,"e":"1","f":-1,"g":"0.1","h":3,"i":false}'}
    - {value: '{"a":null,"b":null,"c":null,"d":null,"e":null,"f":null,"g":null,"h":null,"i":null}'}
  rows: 3

- name: TimestampConverter
  config:
    auto.create: true
    transforms: a,b,c,d,e,f,g,wide,h,i
    transforms.a.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.a.field: a
    transforms.a.target.type: Timestamp
    transforms.b.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.b.field: b
    transforms.b.target.type: Timestamp
    transforms.b.unix.precision: nanoseconds
    transforms.c.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.c.field: c
    transforms.c.target.type: Date
    transforms.c.format: 'yyyy-MM-dd''T''HH:mm:ssXXX'
    transforms.d.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.d.field: d
    transforms.d.target.type: Time
    transforms.e.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.e.field: e
    transforms.e.target.type: unix
    transforms.e.unix.precision: seconds
    transforms.f.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.f.field: f
    transforms.f.target.type: string
    transforms.f.format: 'EEE, d MMM yyyy ''o''''clock "x"'' hh:mm:ss.SSS a Z'
    transforms.g.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.g.field: g
    transforms.g.target.type: Timestamp
    transforms.g.format: 'dd/MM/yyyy HH:mm'
    transforms.wide.type: org.apache.kafka.connect.transforms.Cast$Value
    transforms.wide.spec: 'h:int64'
    transforms.h.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.h.field: h
    transforms.h.target.type: Timestamp
    transforms.h.unix.precision: seconds
    transforms.i.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.i.field: i
    transforms.i.target.type: Date
  value: '{a int64, b int64, c string, d int64, e Timestamp, f int64, g string, h int32, i int64}'
  records:
    - {value: '{"a":1700000000123,"b":1700000000123999999,"c":"2024-03-01T00:30:00+02:00","d":1700000000123,"e":1700000000999,"f":1699000000023,"g":"31/12/2023 23:59","h":1700000000,"i":1700006399999}'}
    - {value: '{"a":-1,"b":-1999999,"c":"2024-03-01T23:30:00-02:00","d":-1,"e":-1999,"f":0,"g":"01/01/1900 00:00","h":-5,"i":-1}'}
    - {value: '{"a":null,"b":null,"c":null,"d":null,"e":null,"f":null,"g":null,"h":null,"i":null}'}
  rows: 3

- name: TimestampConverter beside db.timezone
  config:
    db.timezone: America/New_York
    transforms: a,b,c
    transforms.a.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.a.field: a
    transforms.a.target.type: Timestamp
    transforms.b.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.b.field: b
    transforms.b.target.type: Timestamp
    transforms.b.unix.precision: microseconds
    transforms.c.type: org.apache.kafka.connect.transforms.TimestampConverter$Value
    transforms.c.field: c
    transforms.c.target.type: string
    transforms.c.format: 'yyyy-MM-dd HH:mm'
  table: 'a timestamp, b timestamp, c text'
  value: '{a int64, b int64, c int64}'
  records:
    - {value: '{"a":1700000000123,"b":1690000000123999,"c":1700000000123}'}
  rows: 1

- name: Filter keeps what has a header
  config:
    auto.create: true
    transforms: f
    transforms.f.type: org.apache.kafka.connect.transforms.Filter
    transforms.f.predicate: h
    transforms.f.negate: true
    predicates: h
    predicates.h.type: org.apache.kafka.connect.transforms.predicates.HasHeaderKey
    predicates.h.name: 'it''s'
  key: 'int32'
  value: '{id int32, s string}'
  records:
    - {key: '1', value: '{"id":1,"s":"a"}', headers: ["it's"]}
    - {key: '2', value: '{"id":2,"s":"b"}'}
    - {key: '1', value: '{"id":1,"s":"c"}', headers: [other]}
    - {key: '3', value: '{"id":3,"s":"d"}', headers: ["it's", other]}
  rows: 2

- name: Filter keeps what has a header under upsert
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_value
    pk.fields: id
    transforms: f
    transforms.f.type: org.apache.kafka.connect.transforms.Filter
    transforms.f.predicate: h
    transforms.f.negate: true
    predicates: h
    predicates.h.type: org.apache.kafka.connect.transforms.predicates.HasHeaderKey
    predicates.h.name: 'it''s'
  key: 'int32'
  value: '{id int32, s string}'
  records:
    - {key: '1', value: '{"id":1,"s":"a"}', headers: ["it's"]}
    - {key: '2', value: '{"id":2,"s":"b"}'}
    - {key: '1', value: '{"id":1,"s":"c"}', headers: [other]}
    - {key: '3', value: '{"id":3,"s":"d"}', headers: ["it's", other]}
  rows: 2

- name: Filter drops what has a header, a tombstone too
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_key
    pk.fields: id
    delete.enabled: true
    transforms: f
    transforms.f.type: org.apache.kafka.connect.transforms.Filter
    transforms.f.predicate: h
    predicates: h
    predicates.h.type: org.apache.kafka.connect.transforms.predicates.HasHeaderKey
    predicates.h.name: 'it''s'
  key: 'int32'
  value: '{id int32, s string}'
  records:
    - {key: '1', value: '{"id":1,"s":"a"}', headers: ["it's"]}
    - {key: '2', value: '{"id":2,"s":"b"}'}
    - {key: '1', value: '{"id":1,"s":"c"}', headers: [other]}
    - {key: '3', value: '{"id":3,"s":"d"}', headers: ["it's", other]}
    - {key: '2', headers: ["it's"]}
    - {key: '1'}
  rows: 1

- name: MaskField where there is a header
  config:
    auto.create: true
    transforms: m
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: s,id
    transforms.m.predicate: h
    predicates: h
    predicates.h.type: org.apache.kafka.connect.transforms.predicates.HasHeaderKey
    predicates.h.name: 'it''s'
  key: 'int32'
  value: '{id int32, s string}'
  records:
    - {key: '1', value: '{"id":1,"s":"a"}', headers: ["it's"]}
    - {key: '2', value: '{"id":2,"s":"b"}'}
    - {key: '1', value: '{"id":1,"s":"c"}', headers: [other]}
    - {key: '3', value: '{"id":3,"s":"d"}', headers: ["it's", other]}
  rows: 4

- name: Filter drops tombstones, and topics pick transforms
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_key
    pk.fields: id
    delete.enabled: true
    transforms: f,no,m
    transforms.f.type: org.apache.kafka.connect.transforms.Filter
    transforms.f.predicate: dead
    transforms.no.type: org.apache.kafka.connect.transforms.Filter
    transforms.no.predicate: all
    transforms.no.negate: true
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: s
    transforms.m.replacement: x
    transforms.m.predicate: all
    predicates: dead,all
    predicates.dead.type: org.apache.kafka.connect.transforms.predicates.RecordIsTombstone
    predicates.all.type: org.apache.kafka.connect.transforms.predicates.TopicNameMatches
    predicates.all.pattern: 'topic.*'
  key: 'int32'
  value: '{id int32, s string}'
  records:
    - {key: '1', value: '{"id":1,"s":"a"}'}
    - {key: '2', value: '{"id":2,"s":"b"}'}
    - {key: '1'}
  rows: 2

- name: a cast key deletes, and a mask spares tombstones and the key
  config:
    insert.mode: upsert
    pk.mode: record_key
    pk.fields: id
    delete.enabled: true
    transforms: k,m
    transforms.k.type: org.apache.kafka.connect.transforms.Cast$Key
    transforms.k.spec: int64
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: id,s
    transforms.m.predicate: dead
    transforms.m.negate: true
    predicates: dead
    predicates.dead.type: org.apache.kafka.connect.transforms.predicates.RecordIsTombstone
  table: 'id bigint primary key, s text'
  key: 'string'
  value: '{id int32, s string}'
  records:
    - {key: '"01"', value: '{"id":1,"s":"a"}'}
    - {key: '"2"', value: '{"id":2,"s":"b"}'}
    - {key: '"1"'}
  rows: 1

- name: a mask of the value's id leaves the key's
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_key
    pk.fields: id
    delete.enabled: true
    transforms: m
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: id
  key: '{id int32}'
  value: '{id int32, s string}'
  records:
    - {key: '{"id":1}', value: '{"id":1,"s":"a"}'}
    - {key: '{"id":2}', value: '{"id":2,"s":"b"}'}
  rows: 2

- name: ExtractNewRecordState with added fields, a mask and a cast
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_key
    pk.fields: id
    delete.enabled: true
    transforms: u,m,c
    transforms.u.type: io.debezium.transforms.ExtractNewRecordState
    transforms.u.add.fields: 'op,table,source.lsn:at'
    transforms.u.add.fields.prefix: '_'
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: email
    transforms.m.replacement: hidden
    transforms.m.predicate: dead
    transforms.m.negate: true
    transforms.c.type: org.apache.kafka.connect.transforms.Cast$Value
    transforms.c.spec: 'paid:boolean'
    predicates: dead
    predicates.dead.type: org.apache.kafka.connect.transforms.predicates.RecordIsTombstone
  key: '{id int32}'
  value: 'shop.Envelope {before shop.Value {id int32, email string, paid int32}, after shop.Value {id int32, email string, paid int32}, source io.debezium.connector.postgresql.Source {connector string, table string, lsn int64}, op string, ts_ms int64}'
  records:
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":1},"op":"r","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":null,"after":{"id":2,"email":"2@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":2},"op":"c","ts_ms":1}'}
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":0},"source":{"connector":"postgresql","table":"t","lsn":3},"op":"u","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":{"id":2,"email":"2@x.example","paid":1},"after":null,"source":{"connector":"postgresql","table":"t","lsn":4},"op":"d","ts_ms":1}'}
    - {key: '{"id":2}'}
    - {key: '{"id":3}', value: '{"before":null,"after":{"id":3,"email":"3@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":5},"op":"c","ts_ms":1}'}
  rows: 2

- name: ExtractNewRecordState drops deletes
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_key
    pk.fields: id
    delete.enabled: true
    transforms: u
    transforms.u.type: io.debezium.transforms.ExtractNewRecordState
    transforms.u.delete.tombstone.handling.mode: drop
  key: '{id int32}'
  value: 'shop.Envelope {before shop.Value {id int32, email string, paid int32}, after shop.Value {id int32, email string, paid int32}, source io.debezium.connector.postgresql.Source {connector string, table string, lsn int64}, op string, ts_ms int64}'
  records:
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":1},"op":"r","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":null,"after":{"id":2,"email":"2@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":2},"op":"c","ts_ms":1}'}
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":0},"source":{"connector":"postgresql","table":"t","lsn":3},"op":"u","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":{"id":2,"email":"2@x.example","paid":1},"after":null,"source":{"connector":"postgresql","table":"t","lsn":4},"op":"d","ts_ms":1}'}
    - {key: '{"id":2}'}
    - {key: '{"id":3}', value: '{"before":null,"after":{"id":3,"email":"3@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":5},"op":"c","ts_ms":1}'}
  rows: 3

- name: ExtractNewRecordState rewrites deletes
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_value
    pk.fields: id
    transforms: u
    transforms.u.type: io.debezium.transforms.ExtractNewRecordState
    transforms.u.delete.tombstone.handling.mode: rewrite
  key: '{id int32}'
  value: 'shop.Envelope {before shop.Value {id int32, email string, paid int32}, after shop.Value {id int32, email string, paid int32}, source io.debezium.connector.postgresql.Source {connector string, table string, lsn int64}, op string, ts_ms int64}'
  records:
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":1},"op":"r","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":null,"after":{"id":2,"email":"2@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":2},"op":"c","ts_ms":1}'}
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":0},"source":{"connector":"postgresql","table":"t","lsn":3},"op":"u","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":{"id":2,"email":"2@x.example","paid":1},"after":null,"source":{"connector":"postgresql","table":"t","lsn":4},"op":"d","ts_ms":1}'}
    - {key: '{"id":2}'}
    - {key: '{"id":3}', value: '{"before":null,"after":{"id":3,"email":"3@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":5},"op":"c","ts_ms":1}'}
  rows: 3

- name: ExtractNewRecordState makes tombstones of deletes
  config:
    auto.create: true
    insert.mode: upsert
    pk.mode: record_key
    pk.fields: id
    delete.enabled: true
    transforms: u
    transforms.u.type: io.debezium.transforms.ExtractNewRecordState
    transforms.u.delete.tombstone.handling.mode: 'delete-to-tombstone'
  key: '{id int32}'
  value: 'shop.Envelope {before shop.Value {id int32, email string, paid int32}, after shop.Value {id int32, email string, paid int32}, source io.debezium.connector.postgresql.Source {connector string, table string, lsn int64}, op string, ts_ms int64}'
  records:
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":1},"op":"r","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":null,"after":{"id":2,"email":"2@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":2},"op":"c","ts_ms":1}'}
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":0},"source":{"connector":"postgresql","table":"t","lsn":3},"op":"u","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":{"id":2,"email":"2@x.example","paid":1},"after":null,"source":{"connector":"postgresql","table":"t","lsn":4},"op":"d","ts_ms":1}'}
    - {key: '{"id":2}'}
    - {key: '{"id":3}', value: '{"before":null,"after":{"id":3,"email":"3@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":5},"op":"c","ts_ms":1}'}
  rows: 2

- name: ExtractNewRecordState and an empty mask, into a table that is there
  config:
    auto.create: true
    auto.evolve: true
    insert.mode: upsert
    pk.mode: record_key
    pk.fields: id
    delete.enabled: true
    transforms: u,m
    transforms.u.type: io.debezium.transforms.ExtractNewRecordState
    transforms.m.type: org.apache.kafka.connect.transforms.MaskField$Value
    transforms.m.fields: email,paid
    transforms.m.predicate: dead
    transforms.m.negate: true
    predicates: dead
    predicates.dead.type: org.apache.kafka.connect.transforms.predicates.RecordIsTombstone
  table: 'id int primary key, email varchar(3), paid int'
  key: '{id int32}'
  value: 'shop.Envelope {before shop.Value {id int32, email string, paid int32}, after shop.Value {id int32, email string, paid int32}, source io.debezium.connector.postgresql.Source {connector string, table string, lsn int64}, op string, ts_ms int64}'
  records:
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":1},"op":"r","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":null,"after":{"id":2,"email":"2@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":2},"op":"c","ts_ms":1}'}
    - {key: '{"id":1}', value: '{"before":null,"after":{"id":1,"email":"1@x.example","paid":0},"source":{"connector":"postgresql","table":"t","lsn":3},"op":"u","ts_ms":1}'}
    - {key: '{"id":2}', value: '{"before":{"id":2,"email":"2@x.example","paid":1},"after":null,"source":{"connector":"postgresql","table":"t","lsn":4},"op":"d","ts_ms":1}'}
    - {key: '{"id":2}'}
    - {key: '{"id":3}', value: '{"before":null,"after":{"id":3,"email":"3@x.example","paid":1},"source":{"connector":"postgresql","table":"t","lsn":5},"op":"c","ts_ms":1}'}
  rows: 2
