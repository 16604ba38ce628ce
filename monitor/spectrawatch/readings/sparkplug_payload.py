"""The fields of Sparkplug B's protobuf payload that the monitor needs. The parser skips all others."""

import zlib
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from spectrawatch.readings.payload_format import MessageError
from spectrawatch.readings.sparkplug_state import Value

BOOLEAN, STRING_ARRAY = 11, 33
# From Bytes on, a datatype has no scalar value.
FIRST_PACKED = 17
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
# Int8Array to DoubleArray. All are little-endian, whatever the examples of specification 3.0.0 show.
ARRAYS = {
    datatype: np.dtype(f"<{code}")
    for datatype, code in enumerate(["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"], 22)
}
BAD_QUALITY, STALE_QUALITY = 0, 500
MOST_METRICS = 200_000
COMPRESSED = b"SPBV1.0_COMPRESSED"

# Each field's number and type. Text is read as bytes, so that one badly encoded name spoils nothing else.
_MESSAGES = {
    "Payload": {
        "timestamp": (1, "uint64"),
        "metrics": (2, "repeated Metric"),
        "seq": (3, "uint64"),
        "uuid": (4, "bytes"),
        "body": (5, "bytes"),
    },
    "Outline": {"metrics": (2, "repeated bytes")},
    "Metric": {
        "name": (1, "bytes"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_historical": (5, "bool"),
        "is_null": (7, "bool"),
        "properties": (9, "Properties"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "bytes"),
        "bytes_value": (16, "bytes"),
    },
    "Properties": {"keys": (1, "repeated bytes"), "values": (2, "repeated Property")},
    "Property": {"int_value": (3, "uint32")},
}


def _message_classes(*names: str) -> list[Any]:
    """In a pool of their own, so that they cannot clash with another library's description."""
    file, kinds = descriptor_pb2.FileDescriptorProto(name="sparkplug"), descriptor_pb2.FieldDescriptorProto
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            repeated, _, kind = declared.rpartition(" ")
            label = kinds.LABEL_REPEATED if repeated else kinds.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if message_name == "Metric" and name.endswith("_value"):
                field.oneof_index = 0
        if message_name == "Metric":
            message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


_Payload, _Outline = _message_classes("Payload", "Outline")


def parse(content: bytes, most_bytes: int) -> Any:
    """The payload, unpacked if it is compressed. Raises MessageError."""
    try:
        payload = _parse(content)
        if payload.uuid == COMPRESSED:
            # With 32 added to the window's bits, zlib reads both its own header and gzip's.
            content = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(payload.body, most_bytes + 1)
            if len(content) > most_bytes:
                raise MessageError("oversize", f"it unpacks to more than the limit of {most_bytes:,} bytes")
            payload = _parse(content)
    except (DecodeError, zlib.error):
        raise MessageError("malformed", "not a Sparkplug B payload") from None
    return payload


def _parse(content: bytes) -> Any:
    # A metric may take two bytes in the message, and takes over a hundred once parsed.
    if len(content) > 2 * MOST_METRICS and len(_Outline.FromString(content).metrics) > MOST_METRICS:
        raise MessageError("oversize", f"more than {MOST_METRICS:,} metrics")
    return _Payload.FromString(content)


def rebirth_request(milliseconds: int) -> bytes:
    """The payload of the command that makes a node send its births again."""
    payload = _Payload(timestamp=milliseconds)
    payload.metrics.add(
        name=b"Node Control/Rebirth", timestamp=milliseconds, datatype=BOOLEAN, boolean_value=True
    )
    content: bytes = payload.SerializeToString()
    return content


def value_of(metric: Any, datatype: int, time: int) -> Value:
    """A metric's value. `time` is the payload's. One of bad or stale quality counts as null."""
    value, kind = Value(metric.timestamp or time, datatype), metric.WhichOneof("value")
    if kind is None or metric.is_null or (metric.HasField("properties") and _is_unsound(metric.properties)):
        return value
    content = getattr(metric, kind)
    if kind == "bytes_value":
        value.packed = content
    elif kind == "string_value":
        value.scalar = content.decode(errors="replace")
    elif datatype in SIGNED_BITS and kind in ("int_value", "long_value"):
        half = 1 << (SIGNED_BITS[datatype] - 1)
        value.scalar = (content + half) % (2 * half) - half
    else:
        value.scalar = content
    return value


def unpacked(value: Value) -> Any:
    """A scalar, None, an array of numbers or a list of names. Bytes that are none of these stay bytes."""
    if value.packed is None:
        return value.scalar
    if value.datatype == STRING_ARRAY:
        return value.packed.decode(errors="replace").removesuffix("\0").split("\0")
    dtype = ARRAYS.get(value.datatype)
    if dtype is None or len(value.packed) % dtype.itemsize:
        return value.packed
    return np.frombuffer(value.packed, dtype)


def _is_unsound(properties: Any) -> bool:
    return any(
        key == b"Quality"
        and quality.HasField("int_value")
        and quality.int_value in (BAD_QUALITY, STALE_QUALITY)
        for key, quality in zip(properties.keys, properties.values, strict=False)
    )
