"""`payload: json`: an object a reading, or an array of them."""

import json
import re
from typing import Any

import simdjson

from spectrawatch.readings.fields import ARRAY, OBJECT, FieldReader
from spectrawatch.readings.payload_format import MessageError, PayloadFormat
from spectrawatch.readings.reading import Reading
from spectrawatch.readings.settings import MOST_IN_BATCH, Source

# A parser keeps its largest buffer, so a message beyond this size gets a parser of its own.
USUAL_BYTES = 256_000
# Mending goes token by token, which is too slow for a larger message.
MOST_MENDED_CHARACTERS = 1_000_000
# A string, which stays as it is; a comma before a closing bracket; or NaN or infinity as C prints them.
_MENDABLE = re.compile(r'("(?:[^"\\]|\\.)*+"?)|(,)(?=\s*+[\]}])|-?\b(?:nan|inf)\b(?:\(ind\))?', re.DOTALL)

_parser = simdjson.Parser()


class JsonFormat(PayloadFormat):
    """Only a message that is not strict JSON pays for the allowances made for sloppy senders."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._reading = FieldReader(source).reading

    def read(self, payload: bytes, topic: str, points: int | None) -> tuple[list[Reading], bool]:
        """One bad reading does not spoil its batch."""
        size = len(payload)
        if size > self.most_bytes:
            raise self.oversize()
        try:
            # A C client may send its string's closing NUL.
            document = (_parser if size <= USUAL_BYTES else simdjson.Parser()).parse(payload.rstrip(b"\0"))
        except (ValueError, RuntimeError):
            document = _parse_leniently(_text(payload))
        if isinstance(document, str):  # JSON text that was encoded once more
            document = _parse_leniently(document)
        if isinstance(document, OBJECT):
            return [self._reading(document)], False
        if isinstance(document, ARRAY) and len(document) > MOST_IN_BATCH:
            raise MessageError("oversize", f"an array of {len(document):,}; a batch holds {MOST_IN_BATCH:,}")
        if isinstance(document, ARRAY) and len(document) and all(isinstance(d, OBJECT) for d in document):
            return [self._reading(item) for item in document], True
        raise MessageError("malformed", "a reading is a JSON object, and a batch is an array of them")


def _text(payload: bytes) -> str:
    """Up to the first NUL, since what follows is the rest of a C client's buffer.

    Bytes that are not UTF-8 stay marked, so they do no harm in an unused field, and are refused in a label.
    """
    return payload.partition(b"\0")[0].decode("utf-8-sig", "surrogateescape")


def _parse_leniently(text: str) -> Any:
    try:
        try:
            return json.loads(text, strict=False)
        except ValueError:
            if len(text) > MOST_MENDED_CHARACTERS:
                raise
            return json.loads(_MENDABLE.sub(lambda m: m[1] or ("" if m[2] else "NaN"), text), strict=False)
    except (ValueError, RecursionError) as error:
        raise MessageError("malformed", f"not JSON in UTF-8: {error}"[:200]) from None
