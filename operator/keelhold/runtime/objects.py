"""Reading API objects, which the runtime keeps as plain JSON."""

from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from keelhold.api.base import Json

MANAGED_BY = {"app.kubernetes.io/managed-by": "keelhold"}


class Key(NamedTuple):
    namespace: str
    name: str

    @classmethod
    def of(cls, body: Json) -> Self:
        return cls(body["metadata"]["namespace"], body["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def dig(body: Json | None, *path: str, default: Any = None) -> Any:
    """The value at `path`, or `default` where any part of it is missing."""
    value: Any = body
    for part in path:
        if value is None:
            break
        value = value.get(part)
    return default if value is None else value


def present(fields: Json) -> Json:
    """Without the fields that are None or empty."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def uid_of(body: Json) -> str:
    return str(body["metadata"]["uid"])


def version_of(body: Json) -> int:
    """The resource version. It orders the states of objects of one kind, and means nothing across kinds."""
    return int(body["metadata"]["resourceVersion"])


def is_deleting(body: Json) -> bool:
    return "deletionTimestamp" in body["metadata"]


def controller_of(body: Json) -> Json | None:
    owners: list[Json] = dig(body, "metadata", "ownerReferences", default=[])
    return next((owner for owner in owners if owner.get("controller")), None)


def condition_of(body: Json | None, condition_type: str) -> Json:
    conditions: list[Json] = dig(body, "status", "conditions", default=[])
    return next((condition for condition in conditions if condition["type"] == condition_type), {})


def selector_text(labels: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))


def timestamp(second: float | None = None, *, microseconds: bool = False) -> str:
    """Of a Unix time, or of now."""
    moment = datetime.now(UTC) if second is None else datetime.fromtimestamp(second, UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ" if microseconds else "%Y-%m-%dT%H:%M:%SZ")
