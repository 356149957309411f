"""Reads the input of `convert`, and accounts for each of its settings."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, Self, TypeVar

import yaml

from keelhold.api.base import Json
from keelhold.cli.session import Failure

T = TypeVar("T")

MAX_BYTES = 2**20
MAX_VALUES = 100_000
_NO_EQUIVALENT = "It is not converted. If you need it, look for a field in the API reference."
_TYPE_NAMES = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "a map"}

Path = tuple[str, ...]


def read_documents(file: IO[bytes]) -> list[Json]:
    """Returns the YAML or JSON documents in the file, with the items of a List as documents. Raises `Failure`."""
    if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise Failure("the file is larger than 1 MiB: give only the values or the manifests of one installation")
    if not data.strip():  # For a release with no values, Helm prints `null`.
        raise Failure("the input is empty: check the command that wrote it. For a chart's defaults, give `{}`")
    try:
        budget = iter(range(MAX_VALUES))
        documents = [_as_json(each, budget) for each in yaml.safe_load_all(data) if each is not None]
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the file, which can hold a password.
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Failure(f"the file is not valid YAML{line}: correct it, or render it first if it is a template") from None
    except (yaml.YAMLError, ValueError):
        raise Failure("the file is not valid YAML: check that it is text in UTF-8, and that its dates exist") from None
    except RecursionError:
        raise Failure("the file is nested too deeply, or one of its anchors contains itself") from None
    if not all(isinstance(each, dict) for each in documents):
        raise Failure("the file has a document that is not a map: give chart values or Kubernetes manifests")
    return [item for each in documents for item in _items_of(each)]


def _items_of(document: Json) -> list[Json]:
    items = document.get("items") if str(document.get("kind")).endswith("List") else None
    return items if isinstance(items, list) and all(isinstance(item, dict) for item in items) else [document]


def _as_json(value: Any, budget: Iterator[int]) -> Any:
    """Returns a copy with only JSON's types. The budget stops a few nested anchors from expanding without bound."""
    if next(budget, None) is None:
        raise Failure(f"the file has more than {MAX_VALUES:,} values: give only those of one installation")
    if isinstance(value, dict):
        return {str(key): _as_json(item, budget) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, budget) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


@dataclass(frozen=True)
class Source:
    """One part of an input document. All parts of a document share the record of what has been used."""

    document: Json
    path: Path = ()
    _used: set[Path] = field(default_factory=set)
    _reasons: dict[Path, str] = field(default_factory=dict)
    _parts_left: list[tuple[str, str]] = field(default_factory=list)

    def at(self, path: str) -> Self:
        """Returns the part at a dotted path below this one. It need not exist."""
        return type(self)(self.document, (*self.path, *path.split(".")), self._used, self._reasons, self._parts_left)

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def value(self) -> Any:
        """The value, or None if there is none. Reading it does not count as using it."""
        node: Any = self.document
        for key in self.path:
            node = node.get(key) if isinstance(node, dict) else None
        return node

    def take(self, path: str, kind: type[T]) -> T | None:
        """Returns the value at the path and counts it as used. It is None if it is empty, or cannot be used."""
        part = self.at(path)
        if _is_empty(value := part.value):
            return None
        if type(value) is not kind:
            self.leave(path, f"It is not {_TYPE_NAMES[kind]}.")
        elif "{{" in repr(value):
            self.leave(path, "It contains a Helm template. Write the rendered value instead.")
        else:
            self._used.add(part.path)
            return value
        return None

    def is_on(self, path: str, *, default: bool = False) -> bool:
        """Returns the boolean at the path, or `default` if there is none, and counts it as used."""
        return default if (value := self.take(path, bool)) is None else value

    def accept(self, path: str, *values: object) -> None:
        """Counts the setting as used if it has one of these values, because Keelhold behaves like that anyway."""
        if self.at(path).value in values:
            self._used.add(self.at(path).path)

    def leave(self, paths: str, reason: str) -> None:
        """Gives the reason why the settings at these paths, separated by spaces, are not carried over."""
        for part in map(self.at, paths.split()):
            self._used.discard(part.path)
            self._reasons[part.path] = reason

    def leave_part(self, part: str, reason: str) -> None:
        """Lists one part of this setting, such as a line of a configuration file, as not carried over."""
        self._parts_left.append((f"{self.name} ({part})", reason))

    def left_over(self) -> list[tuple[str, str]]:
        """Returns the name of each setting that was not carried over, with the reason. It never includes a value."""
        return [*self._parts_left, *self._unused(self.value, self.path, _NO_EQUIVALENT)]

    def _unused(self, value: Any, path: Path, reason: str) -> Iterator[tuple[str, str]]:
        if path in self._used or _is_empty(value):
            return
        reason = self._reasons.get(path, reason)
        is_touched = path == self.path or any(o[: len(path)] == path != o for o in (*self._used, *self._reasons))
        if isinstance(value, dict) and is_touched:
            for key, item in value.items():
                yield from self._unused(item, (*path, key), reason)
        else:
            yield ".".join(path), reason


def _is_empty(value: Any) -> bool:
    return value in (None, "", [], {})
