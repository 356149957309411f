"""Answers one AdmissionReview by calling the kind's `Rules`. The server calls this module, which must do no I/O."""

import base64
import json

from keelhold.api.base import Json
from keelhold_webhooks.endpoints import Endpoint
from keelhold_webhooks.rules import Finding, Rules

_MOST_FAULTS = 100


def review(endpoint: Endpoint, rules: Rules, request: Json) -> Json:
    """Returns the AdmissionReview's `response` for this request. The caller adds the `uid`."""
    body, old = request["object"], request.get("oldObject")
    if request["kind"]["kind"] != endpoint.model.kind.name:
        return denial(400, f"{endpoint.path} does not review the kind {request['kind']['kind']}")
    # An update that leaves the spec unchanged is always allowed, so that an invalid object's finalizer can be removed.
    if old is not None and body.get("spec") == old.get("spec"):
        return {"allowed": True}
    if not isinstance(body.get("spec"), dict):
        fault = "the spec is missing" if body.get("spec") is None else "the spec is not a map"
        return _refusal(endpoint, body, [Finding("spec", f"{fault}. To use the defaults, write `spec: {{}}`")])

    rules, changed = rules.for_request(request), body
    if endpoint.action == "mutate":
        changed = body | {"spec": rules.defaulted_spec(body["spec"], old["spec"] if old else None)}
    # The mutating webhook validates too, because only it runs before the API server checks the CRD's schema. The
    # user then sees every error in one response, and not only the errors of the first check that fails.
    if faults := _new_faults(rules, changed, old):
        return _refusal(endpoint, body, faults[:_MOST_FAULTS])
    if endpoint.action == "validate":
        return {"allowed": True, "warnings": [str(warning) for warning in rules.warnings(body)]}
    notes = [str(note) for note in rules.warnings_of_defaulting(body["spec"], changed["spec"])]
    return {"allowed": True, "warnings": notes} | _patch(body, changed)


def denial(code: int, message: str) -> Json:
    """Returns a response that rejects the request with this HTTP status code and message."""
    return {"allowed": False, "status": {"code": code, "message": message}}


def _new_faults(rules: Rules, body: Json, old: Json | None) -> list[Finding]:
    """Returns the errors that must reject this request.

    An error that the stored object already has, for example from before a stricter policy, does not block other edits.
    """
    faults = list(rules.faults(body))
    if old is None:
        return faults
    known = set(rules.faults(old)) if faults else set()
    # An existing error is tolerated only while its part of the spec is unchanged, so that no edit can make it worse.
    new = [f for f in faults if f not in known or _part_at(body, f.path) != _part_at(old, f.path)]
    return [f for f in new if not rules.is_inherited(f, body, old)] + list(rules.faults_of_change(body, old))


def _part_at(body: Json, path: str) -> object:
    """Returns the value of the spec's top-level field that contains this path, or None for a path outside the spec.

    For a path in `spec.config`, it returns only the value of that one entry.
    """
    root, field, entry = (*path.split(".", 2), "", "")[:3]
    part = body["spec"].get(field) if field else body["spec"]
    if root != "spec":
        return None
    return part.get(entry) if field == "config" and isinstance(part, dict) else part


def _refusal(endpoint: Endpoint, body: Json, faults: list[Finding]) -> Json:
    """Returns a response that lists the errors in the format of the API server's own validation errors."""
    kind = endpoint.model.kind
    causes = [{"reason": "FieldValueInvalid", "field": fault.path, "message": fault.message} for fault in faults]
    details = {"group": kind.group, "kind": kind.name, "name": body["metadata"].get("name", ""), "causes": causes}
    status = {"code": 422, "reason": "Invalid", "message": "; ".join(map(str, faults)), "details": details}
    return {"allowed": False, "status": status}


def _patch(body: Json, changed: Json) -> Json:
    """Returns the response fields for a JSON patch from `body` to `changed`, or {} if no field of the spec differs."""
    # The values are compared as JSON text, because True == 1 in Python.
    operations = [
        {"op": "add", "path": f"/spec/{name}", "value": value}
        for name, value in changed["spec"].items()
        if json.dumps(value) != json.dumps(body["spec"].get(name))
    ]
    encoded = base64.b64encode(json.dumps(operations).encode()).decode()
    return {"patchType": "JSONPatch", "patch": encoded} if operations else {}
