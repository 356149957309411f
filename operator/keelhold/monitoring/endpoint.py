"""Serves /metrics, on every replica."""

import asyncio
import logging
from contextlib import AbstractAsyncContextManager
from datetime import timedelta
from http import HTTPStatus
from pathlib import Path

from aiohttp import hdrs, web
from prometheus_client import generate_latest

from keelhold.monitoring.readers import PATH, Readers
from keelhold.pki.issue import issue
from keelhold.pki.serving import ServingCertificate, is_mounted
from keelhold.runtime.client import Client
from keelhold.runtime.errors import ApiError
from keelhold.runtime.serving import serving
from keelhold.settings import Settings
from keelhold.telemetry.metrics import REGISTRY

logger = logging.getLogger(__name__)

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_REVIEW_SECONDS = 5
_MOUNT_POLL_SECONDS = 5
# It ends with the process and nobody holds its authority, so renewing it would protect nothing.
_OWN_LIFETIME = timedelta(days=3650)

_REFUSALS = {
    HTTPStatus.UNAUTHORIZED: "Send a bearer token that the API server accepts.",
    HTTPStatus.FORBIDDEN: "Bind the ClusterRole keelhold-metrics-reader to this account.",
    HTTPStatus.SERVICE_UNAVAILABLE: "The token could not be reviewed: the operator's log says why.",
}


class MetricsEndpoint:
    def __init__(self, settings: Settings, client: Client) -> None:
        self._settings = settings
        self._is_secure = settings.metrics == "https"
        self._readers = Readers(client)
        self._certificate = ServingCertificate()
        self._rendering = asyncio.Lock()
        self._fault = ""

    def serving(self) -> AbstractAsyncContextManager[None]:
        app = web.Application()
        app.router.add_get(PATH, self._scrape)
        if self._is_secure:
            self._certificate.use(issue(["localhost"], _OWN_LIFETIME))
        tls = self._certificate.context if self._is_secure else None
        return serving(app, "metrics", self._settings.metrics_address, "--metrics-address", tls)

    async def follow_certificate(self) -> None:
        """An optional volume is filled only once its Secret exists, which can be long after the start."""
        if self._is_secure:
            folder = Path(self._settings.metrics_certificate_dir)
            while not is_mounted(folder):
                await asyncio.sleep(_MOUNT_POLL_SECONDS)
            await self._certificate.follow(folder)

    async def _scrape(self, request: web.Request) -> web.Response:
        verdict = await self._verdict(request) if self._is_secure else HTTPStatus.OK
        if verdict is not HTTPStatus.OK:
            challenge = {"WWW-Authenticate": "Bearer"} if verdict is HTTPStatus.UNAUTHORIZED else {}
            return web.Response(status=verdict, text=_REFUSALS[verdict] + "\n", headers=challenge)
        # The work grows with the number of members, and on the loop it would hold up a failover.
        async with self._rendering:
            body = await asyncio.to_thread(generate_latest, REGISTRY)
        return web.Response(body=body, headers={"Content-Type": _CONTENT_TYPE})

    async def _verdict(self, request: web.Request) -> HTTPStatus:
        try:
            async with asyncio.timeout(_REVIEW_SECONDS):
                return await self._readers.verdict(request.headers.get(hdrs.AUTHORIZATION, ""))
        except (ApiError, TimeoutError) as error:
            fault = str(error) or "the API server did not answer in time"
            if fault != self._fault:
                logger.warning("Cannot review a scrape's token: %s", fault)
            self._fault = fault
            return HTTPStatus.SERVICE_UNAVAILABLE
