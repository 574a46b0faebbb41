"""Writes records.json with Confluent's Python serializer.

    pip install 'confluent-kafka[protobuf,schemaregistry]' grpcio-tools
    python generate.py
"""
import json
import os
import sys
import tempfile

import grpc_tools
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, duration_pb2, text_format
from google.type import date_pb2, timeofday_pb2
from grpc_tools import protoc

os.chdir(os.path.dirname(os.path.abspath(__file__)))
with tempfile.TemporaryDirectory() as out:
    imports = descriptor_pb2.FileDescriptorSet()
    for module in (descriptor_pb2, meta_pb2, decimal_pb2, date_pb2, timeofday_pb2):
        module.DESCRIPTOR.CopyToProto(imports.file.add())
    with open(out + "/imports", "wb") as file:
        file.write(imports.SerializeToString())
    standard = os.path.join(os.path.dirname(grpc_tools.__file__), "_proto")
    if protoc.main(["protoc", "-I.", "-I" + standard, "--descriptor_set_in=" + out + "/imports", "--python_out=" + out,
                    "order.proto", "shop/common.proto", "legacy.proto", "edition.proto"]):
        sys.exit(1)
    sys.modules["confluent"] = sys.modules["confluent_kafka.schema_registry.confluent"]
    sys.modules["confluent.meta_pb2"] = meta_pb2
    sys.modules["confluent.type"] = sys.modules["confluent_kafka.schema_registry.confluent.type"]
    sys.modules["confluent.type.decimal_pb2"] = decimal_pb2
    sys.path.insert(0, out)
    from edition_pb2 import Modern
    from legacy_pb2 import Legacy
    from order_pb2 import Known, Order, Scalars

CASES = {
    "order": (Order, r'''id: 7 name: "Zoë \"Z\"" status: PAID rank: 0 card: "visa" packed: [-1, 0, 300]
        ship { city: "Oslo" since { seconds: 1700000000 } } counts { key: "b" value: 2 } counts { key: "a" value: 0 }
        lines { sku: "x" quantity: 2 } lines {}'''),
    "order_cleared": (Order, "id: 7 status: 42 points: 0"),
    "order_empty": (Order, ""),
    "line": (Order.Line, 'sku: "x" quantity: 2'),
    "key": (Order.Key, "id: 7"),
    "scalars": (Scalars, r'''flag: true i32: -2147483648 s64: -9223372036854775808 u32: 4294967295
        u64: 18446744073709551615 f64: 18446744073709551614 sf32: -5 single: 0.1 wide: 1e300 blob: "\000\377"
        floats: [1.5, 16777216] by_number { key: -3 value: PAID } by_flag { key: true value: "hi" }'''),
    "not_finite": (Scalars, "single: nan wide: -inf floats: [inf]"),
    "known": (Known, r'''at { seconds: 1700000000 nanos: 123456000 } took { seconds: -90 nanos: -500000000 }
        count {} note { value: "hi" } loose { number_value: 5 } mask { paths: ["a.b_c", "d"] } nothing {}
        doc { fields { key: "k" value { list_value { values { null_value: NULL_VALUE } values { bool_value: true } } } } }
        extras { [type.googleapis.com/shop.Address] { city: "Rome" } }
        extras { [type.googleapis.com/google.protobuf.Duration] { seconds: 1 } }
        extras { type_url: "example.com/other.Thing" value: "\010\001" }
        day { year: 2024 month: 2 day: 29 } clock { hours: 13 minutes: 5 nanos: 250000000 }
        price { value: "\317\307" precision: 5 scale: 2 }'''),
    "known_unset": (Known, ""),
    "legacy": (Legacy, 'id: 1 Part { n: 2 } [legacy.tag]: "t"'),
    "edition": (Modern, "inner { explicit: 0 }"),
}

registry = SchemaRegistryClient.new_client({"url": "mock://"})
records, schemas, references = {}, {}, {}


def describe(schema):
    for reference in schema.references or []:
        references[reference.name] = describe(registry.get_version(reference.subject, reference.version).schema)
    return schema.schema_str


for name, (kind, text) in CASES.items():
    serialize = ProtobufSerializer(kind, registry, {"use.deprecated.format": False})
    data = serialize(text_format.Parse(text, kind()), SerializationContext(name, MessageField.VALUE))
    file = kind.DESCRIPTOR.file.name
    schemas[file] = describe(registry.get_schema(int.from_bytes(data[1:5], "big")))
    records[name] = {"file": file, "message": kind.DESCRIPTOR.full_name, "hex": data.hex()}

with open("records.json", "w") as file:
    json.dump({"records": records, "schemas": schemas, "references": references}, file, indent=1)
    file.write("\n")
