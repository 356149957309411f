"""Opens the sidecar's connections to the members, and builds its TLS contexts."""

import asyncio
import ssl
from collections.abc import Callable
from functools import lru_cache

from keelhold.archive.task import SERVER_PORT, SERVER_TLS_PORT
from keelhold.pki.contexts import context_of
from keelhold.resp.connection import Connection
from keelhold.resp.errors import Lost, Rejected
from keelhold.resp.tls import member_context
from keelhold.sentinel.settings import Mounts

FAILURES = (OSError, Lost, Rejected)
"""The errors with which a request to a member can fail. They include `TimeoutError`."""

_CONNECT_SECONDS = 1.0
_CLIENT_AUTH = {"None": ssl.CERT_NONE, "Optional": ssl.CERT_OPTIONAL, "Required": ssl.CERT_REQUIRED}

# A context is built again only when the kubelet has replaced the files.
_member_context = lru_cache(maxsize=1)(member_context)


async def dial(mounts: Mounts, address: str, on_lost: Callable[[], None] = lambda: None) -> Connection:
    """Connects to a member, with TLS if both pods have it. It does not log in."""
    settings = mounts.settings()
    async with asyncio.timeout(_CONNECT_SECONDS):
        if settings.tls:
            try:
                return await Connection.open(address, SERVER_TLS_PORT, on_lost, _member_context(*mounts.tls_files()))
            except ConnectionRefusedError:
                if not settings.plaintext:  # Otherwise TLS is being turned on or off, and that pod lacks the port.
                    raise
        return await Connection.open(address, SERVER_PORT, on_lost)


def listening_context(mounts: Mounts) -> ssl.SSLContext:
    """Returns the context for clients, which has the members' certificate and their rule for client certificates."""
    return _listening_context(*mounts.tls_files(), mounts.settings().client_auth)


@lru_cache(maxsize=1)
def _listening_context(certificate: bytes, key: bytes, authorities: bytes, client_auth: str) -> ssl.SSLContext:
    context = context_of(ssl.PROTOCOL_TLS_SERVER, certificate, key)
    context.verify_mode = _CLIENT_AUTH[client_auth]
    context.load_verify_locations(cadata=authorities.decode())
    return context
