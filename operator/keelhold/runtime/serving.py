"""Runs one of the operator's HTTP servers."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from keelhold.runtime.errors import StartupError


@asynccontextmanager
async def serving(
    app: web.Application, what: str, address: str, flag: str, tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    """`address` is [HOST]:PORT, and `flag` is the setting that gave it."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    host, _, port = address.rpartition(":")
    try:
        try:
            await web.TCPSite(runner, host.strip("[]") or None, int(port), ssl_context=tls).start()
        except OSError as error:
            raise StartupError(f"Cannot serve {what}: {error}. Choose another {flag}.") from None
        yield
    finally:
        await runner.cleanup()
