"""Finds the cluster and the credentials: a kubeconfig, or the pod's service account."""

import os
import re
import ssl
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import yaml
from kubernetes.aio import config
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from kubernetes.aio.config.kube_config import KubeConfigLoader

from keelhold.runtime.errors import StartupError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_RELOAD_SECONDS = 60


@dataclass(frozen=True)
class Access:
    configuration: Configuration
    tls: ssl.SSLContext
    namespace: str

    @property
    def server(self) -> str:
        return str(self.configuration.host).rstrip("/")

    def session(self, *middlewares: aiohttp.ClientMiddlewareType, **options: Any) -> aiohttp.ClientSession:
        """Its requests to the server are authenticated."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self.tls),
            headers={"User-Agent": f"keelhold/{version('keelhold')}"},
            middlewares=(self._authenticate, *middlewares),
            # Not `trust_env`, which reads the environment and ~/.netrc on other threads, for every request.
            proxy=self.configuration.proxy or _proxy_from_environment(self.server),
            **options,
        )

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if request.url.host == urlsplit(self.server).hostname:  # A redirect must not take the token elsewhere.
            # Asked for on every request, because tokens expire.
            if token := await self.configuration.get_api_key_with_prefix("BearerToken"):
                request.headers["Authorization"] = token
            request.server_hostname = self.configuration.tls_server_name
        return await send(request)


def _proxy_from_environment(server: str) -> str | None:
    url = urlsplit(server)
    return None if proxy_bypass(url.hostname or "") else getproxies().get(url.scheme)


async def find_access(kubeconfig: str = "", context: str = "") -> Access:
    configuration = Configuration()
    # client-go does not apply Python 3.13's strict X.509 profile, and older cluster CAs fail it.
    configuration.disable_strict_ssl_verification = True
    path = kubeconfig or os.environ.get("KUBECONFIG", "")
    in_pod = not path and "KUBERNETES_SERVICE_HOST" in os.environ
    path = path or "~/.kube/config"
    try:
        namespace = _from_pod(configuration) if in_pod else await _from_file(configuration, path, context)
        return Access(configuration, RESTClientObject(configuration).ssl_context, namespace)
    except (config.ConfigException, OSError, yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        source = "the pod's service account" if in_pod else path
        # The text of a parser's error quotes the file, which holds credentials.
        cause = error if isinstance(error, config.ConfigException | OSError) else "it is not a kubeconfig"
        raise StartupError(
            f"Found no cluster in {source}: {str(cause).rstrip('.')}. "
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


async def _from_file(configuration: Configuration, path: str, context: str) -> str:
    if not any(Path(part).expanduser().is_file() for part in path.split(os.pathsep)):  # noqa: ASYNC240
        raise config.ConfigException("there is no such file")
    if context and context not in (known := [each["name"] for each in config.list_kube_config_contexts(path)[0]]):
        raise StartupError(f"{path} has no context {context!r}: give --context one of {', '.join(known)}")
    loader: KubeConfigLoader = await config.load_kube_config(path, context or None, configuration, persist_config=False)
    loaded_at = time.monotonic()

    async def reload(_: Configuration) -> None:
        nonlocal loaded_at
        if time.monotonic() - loaded_at > _RELOAD_SECONDS:
            loaded_at = time.monotonic()
            await loader.load_and_set(configuration)

    # The client renews a pod's token by itself, but not one from a kubeconfig's exec plugin.
    configuration.refresh_api_key_hook = reload  # type: ignore[assignment]
    return str(loader.current_context["context"].get("namespace") or "default")
