"""`/healthz` and `/readyz`. Neither depends on leading, since a rollout waits for a standby to be ready."""

from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

# Lists what is wrong. An empty list passes.
Check = Callable[[], list[str]]


def application(*, live: Check, ready: Check) -> web.Application:
    app = web.Application()
    app.router.add_get("/healthz", _handler(live))
    app.router.add_get("/readyz", _handler(ready))
    return app


def _handler(check: Check) -> Handler:
    async def handle(_: web.Request) -> web.Response:
        faults = check()
        return web.Response(status=503 if faults else 200, text="\n".join(faults or ["ok"]) + "\n")

    return handle
