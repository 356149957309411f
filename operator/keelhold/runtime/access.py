"""Finds the cluster and the credentials: a kubeconfig, or the pod's service account."""

import os
import re
import ssl
import time
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import aiohttp
import yaml
from kubernetes.aio import config
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from kubernetes.aio.config.kube_config import KubeConfigLoader
from yarl import URL

from keelhold.runtime.errors import StartupError
from keelhold.runtime.proxy import Proxy, proxy_to

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_DEFAULT_FILE = "~/.kube/config"
_RELOAD_SECONDS = 60


@dataclass(frozen=True)
class Access:
    configuration: Configuration
    tls: ssl.SSLContext
    namespace: str
    proxy: Proxy = field(default_factory=Proxy)

    @property
    def server(self) -> str:
        return str(self.configuration.host).rstrip("/")

    def session(self, *middlewares: aiohttp.ClientMiddlewareType, **options: Any) -> aiohttp.ClientSession:
        """Its requests to the server are authenticated."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self.tls),
            headers={"User-Agent": f"keelhold/{version('keelhold')}"},
            middlewares=(self._authenticate, self.proxy.log_in, *middlewares),
            proxy=self.proxy.url,
            **options,
        )

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if _place_of(request.url) == _place_of(URL(self.server)):  # A redirect must not take the token elsewhere.
            # Asked for on every request, because tokens expire.
            if token := await self.configuration.get_api_key_with_prefix("BearerToken"):
                request.headers["Authorization"] = token
            request.server_hostname = self.configuration.tls_server_name
        return await send(request)


def _place_of(url: URL) -> tuple[bool, str | None, int | None]:
    """Its origin, but the same for a WebSocket."""
    return url.scheme in ("https", "wss"), url.host, url.port


async def find_access(kubeconfig: str = "", context: str = "") -> Access:
    configuration = Configuration()
    # client-go does not apply Python 3.13's strict X.509 profile, and older cluster CAs fail it.
    configuration.disable_strict_ssl_verification = True
    path = kubeconfig or os.environ.get("KUBECONFIG", "")
    in_pod = "KUBERNETES_SERVICE_HOST" in os.environ and not (path or context or _files_of(_DEFAULT_FILE))
    path = path or _DEFAULT_FILE
    try:
        namespace = _from_pod(configuration) if in_pod else await _from_file(configuration, path, context)
        proxy = proxy_to(URL(str(configuration.host)), configuration.proxy)
        return Access(configuration, RESTClientObject(configuration).ssl_context, namespace, proxy)
    except (config.ConfigException, OSError, yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        source = "the pod's service account" if in_pod else path
        # A parser's error quotes the file, which holds credentials, and the library's quotes an entry in braces.
        is_quotable = isinstance(error, config.ConfigException | OSError)
        cause = str(error).partition("{")[0].rstrip("./ ") if is_quotable else ""
        raise StartupError(
            f"Found no cluster in {source}: {cause or 'it is not a kubeconfig'}. "
            "Give a working kubeconfig with --kubeconfig or KUBECONFIG."
        ) from None


def cluster_domain() -> str:
    """No API gives it, but the kubelet puts it into each pod's search path."""
    resolver = Path("/etc/resolv.conf")
    found = (
        re.search(r"^search\b.*?\ssvc\.([-a-z0-9.]*[a-z0-9])", resolver.read_text(), re.MULTILINE)
        if resolver.exists()
        else None
    )
    return found[1] if found else "cluster.local"


def _from_pod(configuration: Configuration) -> str:
    config.load_incluster_config(configuration)
    return _POD_NAMESPACE.read_text().strip()


def _files_of(path: str) -> list[Path]:
    """Not by pathlib, which raises for a pod's user who has no home, or may not enter it."""
    files = map(os.path.expanduser, path.split(os.pathsep))
    return [Path(file) for file in filter(os.path.isfile, files)]


def _context_in(path: str, asked: str) -> str:
    """As kubectl chooses it. Of several files, the library would take the last one's, and so another cluster."""
    if not (files := _files_of(path)):
        raise config.ConfigException("there is no such file")
    contents = [yaml.safe_load(file.read_text()) or {} for file in files]
    known = list(dict.fromkeys(each["name"] for content in contents for each in content.get("contexts") or ()))
    name = asked or next(filter(None, (content.get("current-context") for content in contents)), "")
    if known and name not in known:
        lack = f"no context {name!r}" if name else "no current context"
        raise StartupError(f"{path} has {lack}: give --context one of {', '.join(known)}")
    return name


async def _from_file(configuration: Configuration, path: str, context: str) -> str:
    context = _context_in(path, context)
    loader: KubeConfigLoader = await config.load_kube_config(path, context or None, configuration, persist_config=False)
    if "exec" in (loader._user or ()) and not (configuration.api_key or configuration.cert_file):
        # The library only logs that, and would go on with no credentials.
        raise StartupError(f"The login plugin of the context {context!r} gave no credentials: try it with kubectl.")
    loaded_at = time.monotonic()

    async def reload(_: Configuration) -> None:
        nonlocal loaded_at
        if time.monotonic() - loaded_at > _RELOAD_SECONDS:
            loaded_at = time.monotonic()
            await loader.load_and_set(configuration)

    # The client renews a pod's token by itself, but not one from a kubeconfig's exec plugin.
    configuration.refresh_api_key_hook = reload  # type: ignore[assignment]
    return str(loader.current_context["context"].get("namespace") or "default")
