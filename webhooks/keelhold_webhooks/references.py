"""Reads what a review may need: one other object, such as a RedisUser's Redis, or the operator's own username.

It asks the API server and not the cache, because `kubectl apply` often creates both objects within milliseconds.
"""

import asyncio
from contextlib import suppress

from keelhold.api.base import Json, Kind
from keelhold.runtime.client import Client
from keelhold.runtime.errors import ApiError
from keelhold.runtime.objects import Key, dig

# Users cause these requests, so only a few may run beside the operator's own, such as the renewal of its Lease.
_MOST_AT_ONCE = 2
_TIMEOUT_SECONDS = 2.0
_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


class ReferenceReader:
    """Reads objects for the webhook server. A read that fails or is slow never rejects a request."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._slots = asyncio.Semaphore(_MOST_AT_ONCE)
        self._own_username: str | None = None

    async def read(self, kind: Kind, key: Key) -> Json | None:
        """Returns the object, or None if it does not exist or could not be read in time."""
        with suppress(ApiError, TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS), self._slots:
                return await self._client.get(kind, key)
        return None

    async def is_operator(self, username: str | None) -> bool:
        """True if the API server knows this operator by that name. Every authenticated client may ask for its own."""
        if self._own_username is None:
            question = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
            with suppress(ApiError, TimeoutError):
                async with asyncio.timeout(_TIMEOUT_SECONDS), self._slots:
                    answer = await self._client.request("POST", _WHO_AM_I, question)
                    self._own_username = dig(answer, "status", "userInfo", "username")
        return username is not None and username == self._own_username
