"""Calls to the API server, with plain JSON in and out."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp

from keelhold.api.base import Json, Kind
from keelhold.runtime.access import Access
from keelhold.runtime.errors import ApiError, NotFound, Unreachable, error_for
from keelhold.runtime.objects import Key
from keelhold.telemetry.api_calls import api_call

FIELD_MANAGER = "keelhold"

_TIMEOUT = 10.0
_THROTTLED_ATTEMPTS = 5
_LONGEST_RETRY_AFTER = 5.0


def path_of(kind: Kind, namespace: str | None, name: str = "") -> str:
    root = f"/apis/{kind.api_version}" if kind.group else f"/api/{kind.version}"
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{root}{scope}/{kind.plural}" + (f"/{quote(name, safe='')}" if name else "")


class Client:
    """It skips the client library's typed APIs, which cost 24 MB and seconds to import."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._http = access.session()

    async def close(self) -> None:
        await self._http.close()

    async def get(self, kind: Kind, key: Key) -> Json | None:
        try:
            return await self.request("GET", path_of(kind, *key))
        except NotFound:
            return None

    async def list(self, kind: Kind, namespace: str | None, **query: str) -> list[Json]:
        return list((await self.request("GET", path_of(kind, namespace), query=query))["items"])

    async def create(self, kind: Kind, body: Json, *, dry_run: bool = False) -> Json:
        # Strict, so that a misspelt field in a user's part of the body is refused and not dropped.
        query = {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        return await self.request("POST", path_of(kind, body["metadata"]["namespace"]), _typed(kind, body), query)

    async def replace(self, kind: Kind, body: Json, *, subresource: str = "") -> Json:
        """Raises Conflict unless the body's resource version is still the current one."""
        path = path_of(kind, *Key.of(body)) + (f"/{subresource}" if subresource else "")
        return await self.request("PUT", path, _typed(kind, body), {"fieldManager": FIELD_MANAGER})

    async def apply(self, kind: Kind, body: Json, *, force: bool, manager: str = FIELD_MANAGER) -> Json:
        query = {"fieldManager": manager, "force": str(force).lower()}
        path = path_of(kind, *Key.of(body))
        return await self.request("PATCH", path, _typed(kind, body), query, "application/apply-patch+yaml")

    async def merge(self, kind: Kind, key: Key, patch: Json) -> Json:
        query = {"fieldManager": FIELD_MANAGER}
        return await self.request("PATCH", path_of(kind, *key), patch, query, "application/merge-patch+json")

    async def delete(self, kind: Kind, key: Key, options: Json) -> Json | None:
        """The object as the deletion left it, or None if the server did not send it."""
        try:
            answer = await self.request("DELETE", path_of(kind, *key), options)
        except NotFound:
            return None
        return answer if answer.get("kind") == kind.name else None

    async def serves(self, api_version: str) -> frozenset[str]:
        """The resources of an API group's version; none if it is not installed."""
        try:
            found = await self.request("GET", f"/apis/{api_version}")
        except NotFound:
            return frozenset()
        return frozenset(resource["name"] for resource in found["resources"])

    async def request(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        query: Mapping[str, str] | None = None,
        content_type: str = "application/json",
    ) -> Json:
        url = self._access.server + path + (f"?{urlencode(query)}" if query else "")
        attempts_left = _THROTTLED_ATTEMPTS
        while True:
            with api_call(method, path) as call:
                status, headers, content = await self._send(method, url, body, content_type)
                call.status = status
            attempts_left -= 1
            if status < 300:
                return self._parsed(content)
            if status != 429 or not attempts_left:
                raise error_for(status, _message(status, content))
            # A throttled request was not run, so any method is safe to send again.
            await asyncio.sleep(_retry_after(headers))

    def _parsed(self, content: bytes) -> Json:
        try:
            return dict(json.loads(content or "{}"))
        except (ValueError, TypeError):
            raise ApiError(f"what answers at {self._access.server} is not an API server") from None

    async def _send(
        self, method: str, url: str, body: Json | None, content_type: str
    ) -> tuple[int, Mapping[str, str], bytes]:
        headers = {"Accept": "application/json", "Content-Type": content_type}
        content = None if body is None else json.dumps(body)
        try:
            async with (
                asyncio.timeout(_TIMEOUT),
                self._http.request(method, url, headers=headers, data=content) as response,
            ):
                return response.status, response.headers, await response.read()
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error) or f"no answer in {_TIMEOUT:.0f} s"
            raise Unreachable(f"cannot reach the API server at {self._access.server}: {cause}") from None


def _typed(kind: Kind, body: Json) -> Json:
    return body | {"apiVersion": kind.api_version, "kind": kind.name}


def _retry_after(headers: Mapping[str, str]) -> float:
    seconds = headers.get("Retry-After", "")
    return min(float(seconds), _LONGEST_RETRY_AFTER) if seconds.isdigit() else 1.0


def _message(status: int, content: bytes) -> str:
    try:
        answer: Any = json.loads(content)
        return str(answer["message"])
    except (ValueError, KeyError, TypeError):
        return f"the API server answered {status}"
