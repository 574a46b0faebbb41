"""Writes records.json with Confluent's own serializers.

    pip install 'confluent-kafka[avro,json]'
    python generate.py > records.json
"""
import base64
import json
import uuid
from datetime import date, datetime, time, timezone
from decimal import Decimal

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

client = SchemaRegistryClient.new_client({"url": "mock://"})
records = {}


def record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name, **more}


def avro(schema, *references):
    return Schema(json.dumps(schema), "AVRO", list(references))


def write(name, schema, value, key=None, conf=None):
    headers = []

    def serialize(field, schema, datum):
        context = SerializationContext(name, field, headers)
        if schema.schema_type == "JSON":
            return JSONSerializer(schema, client, conf=conf)(datum, context)
        return AvroSerializer(client, schema, conf=conf)(datum, context)

    records[name] = {
        "value": serialize(MessageField.VALUE, schema, value),
        "key": key and serialize(MessageField.KEY, *key),
        "headers": dict(headers),
    }


at = datetime(2031, 3, 9, 4, 5, 6, 789000, timezone.utc)
uid = uuid.UUID("01234567-89ab-cdef-0123-456789abcdef")
every = {
    "flag": ("boolean", True),
    "small": ({"type": "int", "connect.type": "int16"}, -7),
    "big": ("long", -2**63),
    "single": ("float", 0.1),
    "wide": ("double", float("-inf")),
    "words": ("string", 'é "q" \\ \n'),
    "raw": ("bytes", b"\x00\xff"),
    "pair": ({"type": "fixed", "name": "Pair", "size": 2}, b"ab"),
    "suit": ({"type": "enum", "name": "Suit", "symbols": ["CLUBS", "HEARTS"]}, "HEARTS"),
    "fee": (logical("bytes", "decimal", precision=8, scale=3), Decimal("-0.012")),
    "huge": (logical("fixed", "decimal", name="Huge", size=16, precision=38, scale=2), Decimal("-12345678901234567890123.45")),
    "free": (logical("bytes", "big-decimal"), b"\x04\x30\x39\x04"),
    "uid": (logical("string", "uuid"), uid),
    "uid16": (logical("fixed", "uuid", name="Uid", size=16), uid.bytes),
    "day": (logical("int", "date"), date(1969, 12, 31)),
    "clock_ms": (logical("int", "time-millis"), time(4, 5, 6, 789000)),
    "clock_us": (logical("long", "time-micros"), time(4, 5, 6, 789012)),
    "at_ms": (logical("long", "timestamp-millis"), datetime(1970, 1, 1, 0, 0, 1, 0, timezone.utc)),
    "at_us": (logical("long", "timestamp-micros"), at),
    "at_ns": (logical("long", "timestamp-nanos"), 1930795506789012000),
    "local_ms": (logical("long", "local-timestamp-millis"), at.replace(tzinfo=None)),
    "local_us": (logical("long", "local-timestamp-micros"), at.replace(tzinfo=None)),
    "local_ns": (logical("long", "local-timestamp-nanos"), 1930795506789012000),
    "span": (logical("fixed", "duration", name="Span", size=12), bytes([1, 0, 0, 0, 2, 0, 0, 0, 188, 11, 0, 0])),
    "odd": (logical("string", "date"), "soon"),
    "never": (["null", logical("long", "timestamp-millis")], None),
    "either": (["null", "long", "string"], 5),
    "tags": ({"type": "array", "items": ["null", "string"]}, ["a", None]),
    "days": ({"type": "array", "items": logical("int", "date")}, [date(2031, 3, 9)]),
    "blobs": ({"type": "array", "items": "bytes"}, [b"\x00\xff"]),
    "counts": ({"type": "map", "values": "double"}, {'a"b': float("nan")}),
    "chain": (
        record("Link", at=logical("long", "timestamp-millis"), raw="Pair", next=["null", "Link"]),
        {"at": at, "raw": b"\x00\xff", "next": {"at": at, "raw": b"ab", "next": None}},
    ),
}
write("every", avro(record("shop.Every", **{n: t for n, (t, _) in every.items()})), {n: v for n, (_, v) in every.items()})

key = avro(record("Key", id="int"))
first = avro(record("User", name="string"))
write("first", first, {"name": "a"}, (key, {"id": 1}))
write("second", avro(record("User", age=["null", "int"], name="string")), {"age": 30, "name": "b"}, (key, {"id": 2}))
write("header", first, {"name": "c"}, (key, {"id": 3}), {"schema.id.serializer": header_schema_id_serializer})
write("scalar_key", first, {"name": "d"}, (avro({"type": "long"}), 4))
write("bytes", avro({"type": "bytes"}), b"\x00\xff")

client.register_schema("geo/city", avro(record("geo.City", name="string")))
city = SchemaReference("geo.City", "geo/city", 1)
client.register_schema("address", avro(record("geo.Address", city="City"), city))
address = SchemaReference("geo.Address", "address", 1)
write("references", avro(record("Person", home="geo.Address", born="geo.City"), address, city),
      {"home": {"city": {"name": "Oslo"}}, "born": {"name": "Rome"}})

document = Schema(json.dumps({
    "title": "Visit", "type": "object", "definitions": {"when": {"type": "string", "format": "date-time"}},
    "properties": {
        "id": {"type": "integer"},
        "at": {"$ref": "#/definitions/when"},
        "score": {"oneOf": [{"type": "null"}, {"type": "number"}]},
    },
}), "JSON")
write("json", document, {"id": 1, "at": "2031-03-09T04:05:06Z", "score": None})

answers = {}
for subject in sorted(client.get_subjects()):
    found = client.get_latest_version(subject)
    answer = found.schema.to_dict()
    for path in (f"/schemas/ids/{found.schema_id}", f"/schemas/guids/{found.guid}", f"/subjects/{subject}/versions/{found.version}"):
        answers[path] = answer
print(json.dumps({"answers": answers, "records": records}, default=lambda b: base64.b64encode(b).decode()))
