"""Describes one member of a group: the state of its pod and its PVC, and whether the operator can reach its server.

`keelhold.redis.failover.observer` builds a `Member` for each name in every pass, and the planner reads them.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

from keelhold.redis.planner.server import Server


class Contact(Enum):
    """The result of the operator's latest attempt to read a member's server."""

    ANSWERED = auto()
    """The server responded and described itself."""
    LOADING = auto()
    """The server responded, but it is still loading data from its disk or from a full sync."""
    ABSENT = auto()
    """The member has no pod, its pod has no IP address, or another member now has that address."""
    REFUSED = auto()
    """A new connection was refused or an old one was closed, which usually means that the server is not running."""
    CLOSED = auto()
    """A new connection was accepted, and closed before the login.

    A server with TLS does that at `maxclients`. So does a service mesh's proxy while the server is not running.
    """
    SILENT = auto()
    """The server did not respond in time. It may still be serving clients."""
    BLOCKED = auto()
    """The server replied BUSY, as it does while a slow script, function or module command runs."""
    FULL = auto()
    """The server said that it has reached `maxclients`. It still serves the clients that are connected."""
    DENIED = auto()
    """The login or the TLS certificate check failed. The server may still be serving clients."""


TURNED_AWAY = (Contact.CLOSED, Contact.BLOCKED, Contact.FULL, Contact.DENIED)
"""The results in which something at the member's address reacts, but does not let the operator read the server."""


def describe_contact(pod: str, contact: Contact) -> str:
    """Returns a whole sentence about the pod for a status message, such as `Pod shop-0 is not running.`"""
    return {
        Contact.ANSWERED: f"Pod {pod} responds.",
        Contact.LOADING: f"Pod {pod} is loading its data.",
        Contact.ABSENT: f"Pod {pod} is not running.",
        Contact.REFUSED: f"Pod {pod} refuses connections.",
        Contact.CLOSED: f"Pod {pod} accepts connections and closes them at once.",
        Contact.SILENT: f"Pod {pod} does not respond.",
        Contact.BLOCKED: f"Pod {pod} is blocked by a script or function.",
        Contact.FULL: f"Pod {pod} refuses new connections, because it has reached maxclients.",
        Contact.DENIED: f"Pod {pod} rejects the operator's login, or its TLS certificate cannot be verified.",
    }[contact]


@dataclass(frozen=True)
class Member:
    """One member of a group, as observed in one pass of the failover loop."""

    name: str
    """The name of the member, which is also the name of its pod and of its PVC."""
    contact: Contact = Contact.ABSENT
    """The result of the latest attempt to read the member's server."""
    server: Server | None = None
    """What the server reported about itself. It is None unless `contact` is `ANSWERED`."""
    address: str | None = None
    """The IP address of the member's pod, or None if there is no pod or it has no address yet."""
    silent_for: float = 0.0
    """The seconds for which the operator could not read the server. It is 0 while the server is loading.

    If `contact` is `SILENT`, it counts only the time since the server last turned the operator away.
    """
    responding_for: float = math.inf
    """The seconds for which the server has been read in every pass. It has no meaning if `server` is None."""
    maxmemory: int = 0
    """The `maxmemory` in bytes that the member's configuration asks for. 0 means no limit."""
    stopped: bool = False
    """True if the pod exists and the kubelet does not report the server's container as running."""
    has_pod: bool = False
    """True if the member's pod exists, even if it is pending or terminating."""
    ready: bool = True
    """False only if the pod's Ready condition is False. A missing pod or condition leaves it True."""
    damaged: bool = False
    """True if the member has a PVC, and its server has exited because it cannot load its AOF or RDB files."""
    stranded_for: float = 0.0
    """The seconds for which the pod has been stuck on a node that may be gone.

    A pod is stuck if it is still terminating after its grace period, or if it cannot be scheduled only because its
    volume is bound to a node that does not take it.
    """
    failing_for: float = 0.0
    """The seconds for which the server has been a primary that refuses writes, with no sign of recovery."""
    outdated: bool = False
    """True if the pod does not match the current spec, so that the reconciler wants it replaced."""
    pvc_deleting: bool = False
    """True if the member's PVC is being deleted. Deleting the pod would then destroy the member's data."""
    terminating_for: float | None = None
    """The seconds since the operator first saw that the pod is being deleted, or None if it is not."""
    aof_may_repeat_writes: bool = False
    """True if the AOF has not been rewritten since the disk refused writes, so it may have a gap or hold writes twice.

    `keelhold.redis.failover.aof_failures` explains how that happens.
    """
    rewrite_failed_for: float = 0.0
    """The seconds since the operator saw the server's last AOF rewrite fail, or 0 if it did not fail."""
    has_users: bool = True
    """False if the server has not accepted the group's current ACL users. It must get no role until it has."""
    is_out_of_memory: bool = False
    """True if the server is a primary that refuses writes with OOM, now or within the last few seconds."""
    is_out_of_connections: bool = False
    """True if the server refuses new connections because of `maxclients`, now or within the last few seconds."""
    has_unkillable_script: bool = False
    """True if a script blocks the server, and the server has refused to kill it."""
    grace_seconds: int = 0
    """The pod's `terminationGracePeriodSeconds`, after which the kubelet kills a server that is stopping."""
    pod_uid: str | None = None
    """The UID of the member's pod, or None if it has no pod."""

    @property
    def terminating(self) -> bool:
        """True if the member's pod is being deleted."""
        return self.terminating_for is not None

    @property
    def needs_new_pod(self) -> bool:
        """True if the pod must be recreated, either to match the spec or to let the deletion of its PVC finish."""
        return self.outdated or self.pvc_deleting
