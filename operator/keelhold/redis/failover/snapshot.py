"""Defines what a failover loop publishes: the roles for the reconciler, and its last observation for the metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from keelhold.api.redis import Role
from keelhold.redis.members.pods import MemberPod
from keelhold.redis.planner.following import lead_of
from keelhold.redis.planner.observation import Contact, Observation
from keelhold.redis.planner.steps import Report
from keelhold.resp.connection import Connection

_UNREACHABLE_AFTER_SECONDS = 10.0


@dataclass(frozen=True)
class RoleSnapshot:
    """The state of a group's roles. A new snapshot is published only when it differs from the last."""

    report: Report
    roles: dict[str, Role]
    """The roles of the primary and of the replicas that are in sync with it, by member. It is empty during an election.

    While the operator cannot read the primary, it holds only the voters that still replicate from that primary.
    """
    run_ids: dict[str, str]
    """The run ID of each member that accepts commands."""
    unreachable: dict[str, Contact] = field(default_factory=dict)
    """The members whose server is running, but which the operator has not reached for ten seconds."""
    failing_disks: frozenset[str] = frozenset()
    """The members whose server cannot write to its disk. Such a server refuses PING, so its pod is not Ready."""
    pod_uids: dict[str, str] = field(default_factory=dict)
    """The UID of the pod that each member had when it was observed."""

    @classmethod
    def of(cls, seen: Observation, report: Report) -> Self:
        run_ids = {name: server.run_id for name, server in seen.servers.items() if not server.holds_clients}
        unreachable = {
            member.name: member.contact
            for member in seen.unreachable
            if member.address and not member.stopped and member.silent_for >= _UNREACHABLE_AFTER_SECONDS
        }
        failing_disks = frozenset(name for name, server in seen.servers.items() if server.disk_failing)
        pod_uids = {name: member.pod_uid for name, member in seen.members.items() if member.pod_uid}
        return cls(report, roles_of(seen), run_ids, unreachable, failing_disks, pod_uids)

    def role_of(self, pod: MemberPod) -> Role:
        """Returns the role of the pod's server. A pod that has replaced the observed one has no role yet.

        Snapshots are published with a delay, so a new pod can be Ready while the snapshot still describes the old one.
        """
        return self.roles.get(pod.name, "None") if self.pod_uids.get(pod.name) == pod.uid else "None"

    @property
    def primary(self) -> str | None:
        return next((name for name, role in self.roles.items() if role == "Primary"), None)


@dataclass(frozen=True)
class LastPass:
    """What the most recent pass observed and reported."""

    seen: Observation
    report: Report
    at: float
    """The time of the pass, in seconds on the monotonic clock."""

    def has_lost_primary(self, connections: Mapping[tuple[str, str], Connection]) -> bool:
        """True if the connection to the primary that was serving has closed since. The keys are name and run ID."""
        primary = self.seen.serving_primary
        connection = connections.get((primary.name, primary.run_id)) if primary else None
        return connection is not None and not connection.is_open


def roles_of(seen: Observation) -> dict[str, Role]:
    primary = seen.serving_primary or lead_of(seen)
    if primary is None:
        return dict.fromkeys(_replicas_of_unreachable_primary(seen), "Replica")
    roles: dict[str, Role] = {name: "Replica" for name in seen.wanted if seen.is_in_sync(name, primary)}
    if (restore := seen.record.restore) and restore.phase == "Borrowing":
        # The Service `<name>-ro` must stop selecting these replicas before they are detached.
        roles = {name: role for name, role in roles.items() if name not in restore.borrowed}
    roles[primary.name] = "Primary"
    return roles


def _replicas_of_unreachable_primary(seen: Observation) -> list[str]:
    """Returns the voters that still replicate from a primary which the operator cannot read.

    They keep their role label, so that the Service `<name>-ro` keeps serving reads.
    """
    record = seen.record
    if record.primary is None or record.electing or (last := seen.members[record.primary.name]).server:
        return []
    voters = filter(None, map(seen.running, record.voters))
    return [voter.name for voter in voters if voter.link_up and voter.upstream == last.address]
