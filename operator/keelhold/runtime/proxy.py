"""The HTTP proxy on the way to the API server, chosen as kubectl chooses it.

aiohttp's `trust_env` would read the environment and ~/.netrc on other threads, for every request.
"""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from keelhold.runtime.errors import StartupError


@dataclass(frozen=True)
class Proxy:
    url: URL | None = None
    """Without its login, since aiohttp's errors quote it."""
    login: str = field(default="", repr=False)

    async def log_in(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if self.login:
            header = {"Proxy-Authorization": f"Basic {b64encode(self.login.encode()).decode()}"}
            if request.is_ssl():  # The request's own headers would pass the proxy unread, and reach the server.
                request.update_proxy(self.url, None, header)
            else:
                request.headers.update(header)
        return await send(request)


def proxy_to(server: URL, configured: str | None) -> Proxy:
    """`configured` is the kubeconfig's, which wins over the environment's."""
    if not (text := configured or (None if _is_exempt(server) else getproxies().get(server.scheme))):
        return Proxy()
    with suppress(ValueError):  # Its message could quote the password.
        url = URL(text if "://" in text else f"http://{text}")
        if url.host and url.path == "/" and not url.query_string and not url.fragment:
            return Proxy(url.with_user(None), f"{url.user}:{url.password or ''}" if url.user else "")
    source = "The kubeconfig's proxy-url" if configured else f"{server.scheme.upper()}_PROXY"
    raise StartupError(f"{source} is not a proxy's URL: write http://USER:PASSWORD@HOST:PORT, percent-encoded.")


def _is_exempt(server: URL) -> bool:
    """Python knows NO_PROXY's names and ports, but not its networks, and a cluster's Services are listed as one."""
    for entry in getproxies().get("no", "").split(","):
        with suppress(ValueError):
            if ip_address(server.host or "") in ip_network(entry.strip(), strict=False):
                return True
    return bool(proxy_bypass(f"{server.raw_host}:{server.port}"))
