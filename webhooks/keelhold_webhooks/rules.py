"""The contract between admission and a kind, and the checks that several kinds share."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from keelhold.api.base import AnyResource, Json, Model
from keelhold.api.naming import LABEL_REMEDY, LONGEST_LABEL, ServiceName
from keelhold.api.quantity import parse_quantity
from keelhold_webhooks.policy import Policy

_USUAL_NODE_PORTS = range(30000, 32768)


class Finding(NamedTuple):
    path: str
    message: str
    """What is wrong, and the remedy."""

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class Rules:
    """A kind with no rules of its own gets these, which check it against its model.

    Each method gets the object as the user sent it. It may not fit the schema yet, and must not be changed.
    """

    def __init__(self, model: type[AnyResource], policy: Policy) -> None:
        self.model = model
        self.policy = policy

    def defaulted_spec(self, spec: Json, old: Json | None) -> Json:
        return spec

    def faults(self, body: Json) -> Iterable[Finding]:
        spec_model: type[Model] = self.model.model_fields["spec"].annotation  # type: ignore[assignment]
        try:
            spec = spec_model.model_validate(body.get("spec"))
        except ValidationError as error:
            return list(findings_of(error))
        return self.faults_of_spec(spec)

    def faults_of_spec(self, spec: Any) -> Iterable[Finding]:
        """Unlike the others, it gets a spec that fits the model."""
        return ()

    def faults_of_change(self, body: Json, old: Json) -> Iterable[Finding]:
        return ()

    def warnings(self, body: Json) -> Iterable[Finding]:
        return ()

    def warnings_of_defaulting(self, typed: Json, stored: Json) -> Iterable[Finding]:
        return ()


def findings_of(error: ValidationError) -> Iterator[Finding]:
    """One for each field. pydantic reports each branch of a union, under the name of its type."""
    paths: dict[str, str] = {}
    for fault in error.errors():
        parts = [
            f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"] if part not in ("int", "str")
        ]
        paths[f"spec{''.join(parts)}"] = fault["msg"].removeprefix("Value error, ")
    return (Finding(path, message) for path, message in paths.items())


def name_faults(body: Json, allowed: ServiceName) -> Iterator[Finding]:
    name = body["metadata"].get("name") or body["metadata"].get("generateName", "")[:58] + "xxxxx"
    if not allowed.allows(name):
        yield Finding("metadata.name", f"it is part of Service names: {allowed.remedy}")


def label_name_faults(body: Json) -> Iterator[Finding]:
    if len(body["metadata"].get("name", "")) > LONGEST_LABEL:
        yield Finding("metadata.name", LABEL_REMEDY)


def quoted_fractions(resources: object) -> object:
    """`cpu: 0.5` as `"0.5"`. A Pod takes the first, and a CRD can take only integers and text."""
    if isinstance(resources, dict):
        return {name: quoted_fractions(value) for name, value in resources.items()}
    return str(resources) if isinstance(resources, float) else resources


def above_limit(requests: Json, limits: Json) -> list[str]:
    return [name for name, limit in limits.items() if parse_quantity(requests.get(name, 0)) > parse_quantity(limit)]


def request_faults(path: str, requests: Json, limits: Json) -> Iterator[Finding]:
    for name in above_limit(requests, limits):
        yield Finding(f"{path}.requests.{name}", f"it is above the limit of {limits[name]}: raise that too")


def node_port_warnings(path: str, port: object) -> Iterator[Finding]:
    """No refusal, since each cluster sets its own range and nothing publishes it."""
    if isinstance(port, int) and port not in _USUAL_NODE_PORTS:
        yield Finding(path, "this is a node port, and most clusters allow only 30000 to 32767")
