"""Strict YAML to typed settings, with errors that name the place and the cause."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from spectrawatch.errors import UserError

MOST_BYTES, MOST_DEPTH = 1_000_000, 20


T = TypeVar("T")


class _Loader(yaml.SafeLoader):
    """Leaves values as text for the settings to convert, so that a product `007` or `no` stays itself."""

    def fetch_flow_collection_start(self, token: type) -> None:
        # The scanner's time grows with the square of the depth.
        if self.flow_level >= MOST_DEPTH:
            raise RecursionError
        super().fetch_flow_collection_start(token)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"`{key.value}` is given twice", key.start_mark)
                seen.add(key.value)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        return {key: value for key, value in mapping.items() if value is not None}


_Loader.yaml_implicit_resolvers = {
    start: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


@contextmanager
def yaml_settings(path: Path) -> Iterator[dict[str, Any]]:
    """The keys of a YAML file, with their values as text. A UserError in the block gets the file's name."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    try:
        if len(content) > MOST_BYTES:
            raise UserError(f"a file of settings holds at most {MOST_BYTES:,} bytes; is this the right file?")
        yield _parse(content)
    except UserError as error:
        raise UserError(f"{path}: {error}{_hidden_space(content)}") from None


def _hidden_space(content: bytes) -> str:
    """A no-break space, as pasted from a web page, cannot be seen, and the parser does not name it."""
    for number, line in enumerate(content.splitlines(), 1):
        if "\u00a0".encode() in line.partition(b"#")[0]:
            return f". Line {number} holds a no-break space; type a plain one in its place"
    return ""


def _parse(content: bytes) -> dict[str, Any]:
    try:
        settings = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which might hold a secret.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        mend = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        raise UserError(f"{line}{', '.join(filter(None, (error.context, error.problem)))}{mend}") from None
    except yaml.reader.ReaderError as error:
        raise UserError(f"not plain text at position {error.position}; save it as UTF-8") from None
    except (RecursionError, ValueError):
        raise UserError("it is nested too deeply, or a tagged value is wrong") from None
    if not isinstance(settings, dict | None):
        raise UserError("it must hold settings, one a line, written as `key: value`")
    return settings or {}


def convert(settings: object, kind: type[T], folder: Path, place: str) -> T:
    """`settings` as a `kind`. Paths start at `folder`; `place` says where in the file they stand."""

    def resolve(_kind: type, value: object) -> Path:
        if not isinstance(value, str) or not value or "\0" in value:
            raise ValueError("Expected a path")
        return folder / Path(value).expanduser() if value.startswith("~/") else folder / value

    try:
        return msgspec.convert(settings, kind, strict=False, dec_hook=resolve)
    except msgspec.ValidationError as error:
        problem, _, within = str(error).partition(" - at `$")
        within = within.strip("`.")
        place = ".".join(filter(None, (place, within)))
        raise UserError(f"{place}{': ' if place else ''}{_reword(problem, kind, within)}") from None


def _reword(problem: str, kind: type, within: str) -> str:
    """The validator's message in the words of a YAML file, with what is allowed at that place."""
    allowed = msgspec.inspect.type_info(kind)
    for key in filter(None, within.split(".")):
        allowed = next((f.type for f in getattr(allowed, "fields", ()) if f.name == key), allowed)
        allowed = getattr(allowed, "types", (allowed,))[0]
    if unknown := re.match(r"Object contains unknown field (.*)", problem):
        keys = ", ".join(field.name for field in getattr(allowed, "fields", ()))
        return f"unknown key {unknown[1]}; the keys here are {keys}"
    if missing := re.match(r"Object missing required field (.*)", problem):
        return f"{missing[1]} is missing"
    if isinstance(allowed, msgspec.inspect.LiteralType):
        return f"must be one of {', '.join(map(str, allowed.values))}"
    words = {
        "`object`": "indented keys",
        "`array`": "a list",
        "`str`": "text",
        "`int`": "a whole number",
        "`float`": "a number",
        "`bool`": "true or false",
    }
    problem = problem.replace(" | null", "").replace("Expected", "expected")
    return re.sub(r"`\w+`", lambda match: words.get(match[0], match[0]), problem)
