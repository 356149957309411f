"""Defines `Rules`, the interface through which a kind takes part in admission, and the checks that kinds share.

To give a kind its own defaults, errors or warnings, subclass `Rules` and register the subclass in `service.py`. In
these names, a fault is a validation error that rejects the object.
"""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import ValidationError

from keelhold.api.base import AnyResource, Json, Kind, Model
from keelhold.api.naming import LABEL_REMEDY, LONGEST_LABEL, OBJECT_NAME_REMEDY, ServiceName, is_object_name
from keelhold.api.quantity import parse_quantity
from keelhold_webhooks.json_types import spec_schema, type_faults
from keelhold_webhooks.policy import Policy
from keelhold_webhooks.readable import Readable, read_spec

_USUAL_NODE_PORTS = range(30000, 32768)
# The API server truncates `generateName` to 58 characters, and appends five random characters.
_LONGEST_PREFIX = 58
_SAMPLE_SUFFIX = "xxxxx"


class Finding(NamedTuple):
    """A validation error or a warning about one field. The user sees it as `path: message`."""

    path: str
    """The path of the field, such as `spec.pod.sidecars[0].image`."""
    message: str
    """What is wrong and how to fix it. It must not quote a value that could be a secret."""

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class Rules:
    """The admission logic of one kind. The base class only validates the spec against the kind's model.

    For each create, and each update that changes the spec, these methods are called in order:

    - `is_generated`. If it is true and the operator itself makes the request, the object is admitted as it is.
    - `reference`, whose object the server then reads and provides as `referenced`.
    - `for_request`, whose result gets the remaining calls.
    - `defaulted_spec`, in the mutating webhook only.
    - `faults`, and on an update also `is_inherited` and `faults_of_change`, in both webhooks. Any error that remains
      rejects the request.
    - If the request is allowed, `warnings_of_defaulting` in the mutating webhook, or `warnings` in the validating one.

    Unless a method says otherwise, `body` is the whole object in the request and `old` is the whole stored object. Both
    are raw JSON that might not fit the schema, and a method must not modify them. `body["spec"]` is always a dict. The
    methods run on the operator's event loop, so they must be fast and must do no I/O. An exception rejects the request
    with status 500.
    """

    placeholders: ClassVar[Json] = {}
    """Maps the JSON name of a required field to a valid value. If the user's value is missing or malformed, this value
    takes its place, so that the rest of the spec can still be checked.
    """

    def __init__(self, model: type[AnyResource], policy: Policy) -> None:
        self.model = model
        self.policy = policy
        self.referenced: Json | None = None
        """The object that `reference` named for this request. None if it does not exist or could not be read."""
        self._schema = spec_schema(model)

    def is_generated(self, body: Json) -> bool:
        """True if the operator derives this object from another one, which admission has already accepted.

        Reviewing it again could only block the operator, for example after the policy has become stricter.
        """
        return False

    def for_request(self, request: Json) -> "Rules":
        """Returns the rules for this AdmissionReview's `request`. Override it if they depend on who is writing."""
        return self

    def reference(self, body: Json) -> tuple[Kind, str] | None:
        """Returns the kind and the name of an object in the same namespace that the other methods need, or None.

        Reading that object costs a request to the API server, so name it only if the result depends on it.
        """
        return None

    def with_referenced(self, referenced: Json | None) -> Self:
        """Returns a copy for one request, in which `referenced` is set. Requests share the original."""
        rules = copy(self)
        rules.referenced = referenced
        return rules

    def defaulted_spec(self, spec: Json, old: Json | None) -> Json:
        """Returns the spec to store, with defaults applied and values normalized.

        `spec` is the spec in the request. `old` is the stored spec, or None on a create. The method may add or replace
        top-level fields, but a top-level field that it leaves out is not removed from the object.
        """
        return spec

    def faults(self, body: Json) -> Iterable[Finding]:
        """Returns every error in the object. By default these are the model's errors and those of `faults_of_spec`.

        Override this method to check metadata or raw JSON. On an update it is also called with the stored object. An
        error with the same path and message in both is tolerated while its top-level field of the spec is unchanged. In
        `spec.config`, only the entry with the error must be unchanged.
        """
        readable = self.readable(body.get("spec"))
        found = () if readable.spec is None else self.faults_of_spec(readable.spec)
        return all_faults(readable, found)

    def readable(self, spec: object) -> Readable[Any]:
        """Returns the valid parts of a raw spec, parsed with the kind's model, and the errors in the other parts."""
        spec_model: type[Model] = self.model.model_fields["spec"].annotation  # type: ignore[assignment]
        readable = read_spec(spec_model, spec, self.placeholders)
        readable.faults.update(type_faults(spec, self._schema))
        return readable

    def faults_of_spec(self, spec: Any) -> Iterable[Finding]:
        """Returns the errors that the model cannot detect. Override this method for most checks.

        Unlike the other methods, it receives a parsed spec, in which malformed fields have been removed or replaced.
        Errors that it returns for such fields are dropped. It is not called if the spec cannot be parsed at all.
        """
        return ()

    def is_inherited(self, fault: Finding, body: Json, old: Json) -> bool:
        """True if an update may keep this error of the stored object, even though that part of the spec changed.

        It is called for every error from `faults` that would reject the update, including new ones, so an override must
        check that `old` has the error too. Override this method when a new check must not block any edit to objects
        that were accepted before it existed.
        """
        return False

    def faults_of_change(self, body: Json, old: Json) -> Iterable[Finding]:
        """Returns the errors in the change from `old` to `body`, such as an edit to an immutable field.

        It is called only on an update, and its errors always reject the request.
        """
        return ()

    def warnings(self, body: Json) -> Iterable[Finding]:
        """Returns warnings about settings that are allowed but risky. kubectl prints them, and they reject nothing."""
        return ()

    def warnings_of_defaulting(self, typed: Json, stored: Json) -> Iterable[Finding]:
        """Returns warnings about what `defaulted_spec` changed. `typed` is its input and `stored` is its result."""
        return ()


def all_faults(readable: Readable[Any], found: Iterable[Finding]) -> list[Finding]:
    """Returns the model's errors, followed by the errors in `found` except those about a removed or replaced field."""
    malformed = [Finding(path, message) for path, message in readable.faults.items()]
    return malformed + [fault for fault in found if not readable.is_changed(fault.path)]


def findings_of(error: ValidationError) -> Iterator[Finding]:
    """Converts a spec's ValidationError to one Finding per field.

    pydantic reports a separate error for each branch of an `int | str` union, and only the last of them is kept.
    """
    paths: dict[str, str] = {}
    for fault in error.errors():
        parts = [
            f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"] if part not in ("int", "str")
        ]
        paths[f"spec{''.join(parts)}"] = fault["msg"].removeprefix("Value error, ")
    return (Finding(path, message) for path, message in paths.items())


def name_faults(body: Json, allowed: ServiceName) -> Iterator[Finding]:
    """Yields an error if the object's name, or a name made from its `generateName`, cannot be used for its Services."""
    name = body["metadata"].get("name") or body["metadata"].get("generateName", "")[:_LONGEST_PREFIX] + _SAMPLE_SUFFIX
    if not allowed.allows(name):
        yield Finding("metadata.name", f"the name is not valid as part of Service names: {allowed.remedy}")


def label_name_faults(body: Json) -> Iterator[Finding]:
    """Yields an error if the object's name is too long to be a label value, or is not a valid name at all."""
    name = body["metadata"].get("name", "")
    if len(name) > LONGEST_LABEL:
        yield Finding("metadata.name", LABEL_REMEDY)
    elif name and not is_object_name(name):
        yield Finding("metadata.name", OBJECT_NAME_REMEDY)


def quoted_fractions(resources: object) -> object:
    """Returns `resources` with each float as a string, so that `cpu: 0.5` becomes `cpu: "0.5"`.

    A Pod accepts the float, so users expect it to work, but a quantity in a CRD must be an integer or a string.
    """
    if isinstance(resources, dict):
        return {name: quoted_fractions(value) for name, value in resources.items()}
    return str(resources) if isinstance(resources, float) else resources


def above_limit(requests: Json, limits: Json) -> list[str]:
    """Returns the names of the resources whose request is higher than their limit."""
    return [name for name, limit in limits.items() if parse_quantity(requests.get(name, 0)) > parse_quantity(limit)]


def request_faults(path: str, requests: Json, limits: Json) -> Iterator[Finding]:
    """Yields an error for each request that is higher than its limit. `path` is the path of the `resources` field."""
    for name in above_limit(requests, limits):
        message = f"the request is above the limit of {limits[name]}: lower the request, or raise the limit"
        yield Finding(f"{path}.requests.{name}", message)


def node_port_warnings(path: str, port: object) -> Iterator[Finding]:
    """Yields a warning if a node port is outside the default range of Kubernetes.

    This is not an error, because a cluster can configure another range and no API reports that range.
    """
    if isinstance(port, int) and port not in _USUAL_NODE_PORTS:
        yield Finding(path, "this is a node port, and most clusters allow only 30000 to 32767 for node ports")
