"""Serves the admission webhooks over HTTP. A request that is malformed, too large or causes a crash is denied."""

import json
import logging
from collections.abc import Iterator, Mapping
from itertools import islice

from aiohttp import web

from keelhold.api.base import AnyResource, Json
from keelhold.runtime.fairness import take_turn
from keelhold.runtime.objects import Key, dig
from keelhold.telemetry.admission import admission_review, expect_reviews
from keelhold_webhooks.endpoints import ENDPOINTS, Endpoint
from keelhold_webhooks.references import ReferenceReader
from keelhold_webhooks.review import denial, review
from keelhold_webhooks.rules import Rules

logger = logging.getLogger(__name__)

# A review holds the old and the new object, and the API server accepts no object above 3 MiB. Every stored object
# therefore fits within this limit, so its finalizer can always be removed.
MAX_REVIEW_BYTES = 7 * 2**20
# Reviews run on the same event loop as failover, so these two limits bound the time that one review can take.
MAX_SPEC_BYTES = 256 * 2**10
MAX_SPEC_VALUES = 2000

_BY_PATH = {endpoint.path: endpoint for endpoint in ENDPOINTS}


def application(rules: Mapping[type[AnyResource], Rules], reader: ReferenceReader | None = None) -> web.Application:
    """Returns the aiohttp application that serves every endpoint. `rules` must have an entry for every model.

    Without a `reader`, each object is reviewed as if the objects that it refers to did not exist.
    """

    async def handle(http: web.Request) -> web.Response:
        if (http.content_length or 0) > MAX_REVIEW_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_REVIEW_BYTES, http.content_length or 0)
        content = await http.read()
        if len(content) > MAX_SPEC_BYTES:  # Parsing it takes long, and its namespace is not known until then.
            await take_turn("", is_pausable=False)
        try:
            request = json.loads(content)["request"]
            uid = request["uid"]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise web.HTTPBadRequest(text="the request body is not an AdmissionReview") from None
        await take_turn(str(request.get("namespace")), is_pausable=False)
        if endpoint := _BY_PATH.get(http.path):
            response = await _answer(endpoint, rules[endpoint.model], request, http.headers, reader)
        else:
            message = f"Keelhold has no webhook at {http.path}: apply the manifests that match the operator's version"
            response = denial(404, message)
        return web.json_response(
            {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response | {"uid": uid}}
        )

    for endpoint in ENDPOINTS:
        expect_reviews(endpoint.model.kind.name, endpoint.action)
    app = web.Application(client_max_size=MAX_REVIEW_BYTES)
    app.router.add_post("/{path:.*}", handle)
    return app


async def _answer(
    endpoint: Endpoint, rules: Rules, request: Json, headers: Mapping[str, str], reader: ReferenceReader | None
) -> Json:
    """Returns the response to one request, and records its telemetry. A crash is logged and becomes a denial."""
    with admission_review(
        endpoint.model.kind.name, endpoint.action, str(request.get("operation")), headers
    ) as observed:
        try:
            response = await _response(endpoint, rules, request, reader)
        except Exception as error:
            logger.exception("The admission review at %s failed", endpoint.path)
            observed.result = "error"
            return denial(500, f"Keelhold's webhook failed with {type(error).__name__}: see the operator's logs")
        observed.result = "allowed" if response["allowed"] else "denied"
        return response


async def _response(endpoint: Endpoint, rules: Rules, request: Json, reader: ReferenceReader | None) -> Json:
    is_generated = isinstance(request["object"].get("spec"), dict) and rules.is_generated(request["object"])
    if is_generated and reader and await reader.is_operator(dig(request, "userInfo", "username")):
        return {"allowed": True}
    return _oversized(request) or review(endpoint, await _with_referenced(rules, request, reader), request)


async def _with_referenced(rules: Rules, request: Json, reader: ReferenceReader | None) -> Rules:
    """Returns the rules for this request, with the object that they refer to if the request changes the spec."""
    spec = request["object"].get("spec")
    is_changed = isinstance(spec, dict) and spec != (request.get("oldObject") or {}).get("spec")
    if not (reader and is_changed and "namespace" in request and (reference := rules.reference(request["object"]))):
        return rules
    kind, name = reference
    return rules.with_referenced(await reader.read(kind, Key(request["namespace"], name)))


def _oversized(request: Json) -> Json | None:
    """Returns a denial if the request changes the spec and the new spec exceeds a size limit, and otherwise None."""
    spec = request["object"].get("spec")
    if spec == (request.get("oldObject") or {}).get("spec"):
        return None
    if sum(1 for _ in islice(_values_in(spec), MAX_SPEC_VALUES + 1)) > MAX_SPEC_VALUES:
        return denial(413, f"spec is too large: use at most {MAX_SPEC_VALUES} values, counting each list or map item")
    if (size := len(json.dumps(spec))) > MAX_SPEC_BYTES:
        return denial(413, f"spec is too large ({size // 2**10} KiB): keep it within {MAX_SPEC_BYTES // 2**10} KiB")
    return None


def _values_in(spec: object) -> Iterator[object]:
    """Yields the spec itself and every value that is nested in it."""
    pending = [spec]
    while pending:
        value = pending.pop()
        yield value
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
