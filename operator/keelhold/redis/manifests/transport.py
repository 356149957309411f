"""Decides which ports the members listen on, including while TLS is being turned on or off.

Any two pods must always have a port in common, so that either can replicate from the other. So a group that changes
between plaintext and TLS first gets pods that listen on both ports.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from keelhold.api.access import ClientAuth, Tls
from keelhold.api.base import Json
from keelhold.redis import names
from keelhold.redis.manifests.certificates import Certificates
from keelhold.runtime.objects import dig

PORT_NAMES = {
    names.PORT: "redis",
    names.TLS_PORT: "redis-tls",
    names.SENTINEL_PORT: "sentinel",
    names.METRICS_PORT: "metrics",
}


@dataclass(frozen=True)
class Listeners:
    """Says which of the plaintext and TLS ports one pod listens on, and whether it asks for client certificates."""

    plain: bool = True
    tls: bool = False
    client_auth: ClientAuth = "None"

    @classmethod
    def of(cls, pod: Json | None) -> Self:
        """Returns the listeners of an existing pod. A missing pod counts as listening on the plaintext port only."""
        annotations = dig(pod, "metadata", "annotations", default={})
        servers = (each for each in dig(pod, "spec", "containers", default=[]) if each["name"] == names.CONTAINER)
        ports = {port["containerPort"] for server in servers for port in server.get("ports", ())}
        has_tls = names.TLS_PORT in ports
        client_auth = annotations.get(names.CLIENT_AUTH_ANNOTATION, "None")
        return cls(plain=names.PORT in ports or not has_tls, tls=has_tls, client_auth=client_auth)

    @property
    def ports(self) -> tuple[int, ...]:
        return tuple(port for port, is_open in ((names.PORT, self.plain), (names.TLS_PORT, self.tls)) if is_open)


@dataclass(frozen=True)
class Transport:
    """Describes the ports of a whole group, from the spec and from the pods that exist."""

    listeners: Listeners
    """The listeners for the next pod that is created."""
    ports: tuple[int, ...]
    """Every port on which an existing pod listens, or on which the next pod will listen."""
    is_secure: bool
    """True if the connection Secrets tell clients to use TLS, which requires that every pod accepts TLS."""

    @classmethod
    def of(cls, spec: Tls, pods: Iterable[Json], certificates: Certificates | None) -> Self:
        running = [Listeners.of(pod) for pod in pods]
        has_plain_only, has_tls_only = any(not each.tls for each in running), any(not each.plain for each in running)
        plain = not spec.is_exclusive or has_plain_only
        # Without a certificate, a pod gets the TLS port only if it cannot do without. It then waits for the Secret.
        tls = has_tls_only or not plain or (spec.enabled and certificates is not None)
        listeners = Listeners(plain, tls, (certificates or spec).client_auth if tls else "None")
        ports = tuple(sorted({port for each in (listeners, *running) for port in each.ports}))
        return cls(listeners, ports, is_secure=tls and not has_plain_only)
