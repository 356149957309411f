"""Describes the group in the words of Sentinel: the fields of its replies, and the text of its events."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from keelhold.archive.task import SERVER_PORT, SERVER_TLS_PORT
from keelhold.sentinel.roles import Member, Roles
from keelhold.sentinel.settings import PORT, SentinelSettings

CHANNELS = (b"+switch-master", b"+slave", b"+sdown")
"""The channels on which the sidecar publishes."""

_SWITCHED, _REPLICA_ADDED, _REPLICA_LOST = CHANNELS
# Some clients require these fields. Nothing here pings or votes, so they have the values of a link that is in order.
_LINK_FIELDS = {
    "link-pending-commands": 0,
    "link-refcount": 1,
    "last-ping-sent": 0,
    "last-ok-ping-reply": 0,
    "last-ping-reply": 0,
}

Description = dict[str, str]


@dataclass(frozen=True)
class Describer:
    """Builds the descriptions for one client. `is_secure` is True if that client has connected with TLS."""

    settings: SentinelSettings
    is_secure: bool

    def address(self, member: Member) -> tuple[str, str]:
        """Returns the host and the port at which this client should connect to the member.

        A client with TLS gets a host name, because it checks the certificate against it. Any other client gets the IP
        address, which no DNS cache can make outdated.
        """
        if self.is_secure:
            return self._host_name(member.name), str(SERVER_TLS_PORT)
        return member.address, str(SERVER_PORT)

    def sentinel_id(self, member: str) -> str:
        return hashlib.sha256(self._host_name(member).encode()).hexdigest()[:40]

    def primary(self, roles: Roles) -> Description:
        size = len(self.settings.members)
        return self._server(self.settings.master_name, roles.primary, "master") | _texts(
            {
                "config-epoch": roles.primary.epoch,
                "num-slaves": len(roles.replicas),
                "num-other-sentinels": size - 1,
                "quorum": size // 2 + 1,
                "failover-timeout": self.settings.after_seconds * 1000,
                "parallel-syncs": max(size - 1, 1),
            }
        )

    def replica(self, member: Member, primary: Member) -> Description:
        host, port = self.address(primary)
        return self._server(self._replica_name(member), member, "slave") | _texts(
            {
                "master-link-down-time": 0,
                "master-link-status": "ok",
                "master-host": host,
                "master-port": port,
                "slave-priority": 100,
                "slave-repl-offset": member.offset,
                "replica-announced": 1,
            }
        )

    def other_sentinels(self, reachable: Collection[str]) -> list[Description]:
        """Describes the other members' sidecars. Those whose member is not in `reachable` are marked as down.

        They are always given by host name. Clients remember these addresses, and an IP address could later belong to
        the Sentinel of another group with the same master name.
        """
        votes = {"last-hello-message": "0", "voted-leader": "?", "voted-leader-epoch": "0"}
        described = []
        for name in (name for name in self.settings.members if name != self.settings.member):
            identity, flags = (
                self.sentinel_id(name),
                "sentinel" if name in reachable else "s_down,sentinel,disconnected",
            )
            described.append(self._instance(identity, (self._host_name(name), str(PORT)), identity, flags) | votes)
        return described

    def info_line(self, roles: Roles) -> str:
        """Returns the line of INFO that describes the group."""
        name, address = self.settings.master_name, ":".join(self.address(roles.primary))
        counts = f"slaves={len(roles.replicas)},sentinels={len(self.settings.members)}"
        return f"master0:name={name},status=ok,address={address},{counts}"

    def events(self, before: Roles | None, after: Roles) -> Iterator[tuple[bytes, str]]:
        """Yields the channel and the text of each event that the change of roles amounts to."""
        name, new = self.settings.master_name, " ".join(self.address(after.primary))
        # A client that has subscribed before there was any primary must learn of the first one too.
        if before is None or before.primary.address != after.primary.address:
            yield _SWITCHED, f"{name} {' '.join(self.address((before or after).primary))} {new}"
        old_replicas = before.replicas if before else ()
        for channel, these, others in (
            (_REPLICA_ADDED, after.replicas, old_replicas),
            (_REPLICA_LOST, old_replicas, (after.primary, *after.replicas)),
        ):
            for member in (each for each in these if all(each.address != other.address for other in others)):
                yield channel, f"slave {self._replica_name(member)} {' '.join(self.address(member))} @ {name} {new}"

    def _host_name(self, member: str) -> str:
        return f"{member}.{self.settings.domain}"

    def _replica_name(self, member: Member) -> str:
        host, port = self.address(member)
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def _server(self, name: str, member: Member, role: str) -> Description:
        reported = {"info-refresh": "0", "role-reported": role, "role-reported-time": "0"}
        return self._instance(name, self.address(member), member.run_id, role) | reported

    def _instance(self, name: str, address: tuple[str, str], run_id: str, flags: str) -> Description:
        identity = {"name": name, "ip": address[0], "port": address[1], "runid": run_id, "flags": flags}
        return _texts({**identity, **_LINK_FIELDS, "down-after-milliseconds": self.settings.after_seconds * 1000})


def _texts(fields: dict[str, object]) -> Description:
    """Returns the fields with every value as a string, which is how Sentinel sends numbers too."""
    return {name: str(value) for name, value in fields.items()}
