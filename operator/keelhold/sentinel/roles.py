"""Decides from the servers' own reports which of them may be named as the primary. It does no I/O.

A server's claim to be the primary is not enough, because one that was frozen or cut off does not know that it has been
replaced. So as many replicas as its fence requires must confirm that they replicate from it. The operator promotes a
member only after it has detached so many replicas that the old primary cannot have that number.

A group with no fence has no such proof. There, the primary with the highest epoch that the sidecar can reach is named.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Self

from keelhold.resp.replies import READ_FULL_STAMP, Fields, full_stamp, replica_lags

# The role is read last. In the other order, a member that had just been demoted could appear to be the primary of its
# successor's epoch.
STATE_QUERIES = (READ_FULL_STAMP, ("CONFIG", "GET", "min-replicas-to-write"), ("INFO", "server", "replication"))


@dataclass(frozen=True)
class Member:
    """What one server has said about itself."""

    address: str
    name: str
    run_id: str = ""
    version: str = ""
    epoch: int = 0
    offset: int = 0
    is_primary: bool = False
    upstream: str | None = None
    """The address of the primary that this replica is connected to, or None if its link is down."""
    fence: int = 0
    """The number of replicas without which the server refuses writes."""
    good_replicas: int = 0
    """The number of replicas that count for the fence, by the server's own account."""
    replicas: Mapping[str, object] = field(default_factory=dict)
    """The replicas that the server lists as online, by address."""

    @classmethod
    def of(cls, address: str, replies: list[Any]) -> Self | None:
        """Parses the replies to `STATE_QUERIES`. Returns None if the server has refused to describe itself."""
        stamp, config, info = replies
        if not (isinstance(config, list) and isinstance(info, str)):
            return None
        fields, found = Fields(info), full_stamp(stamp)
        return cls(
            address,
            name=PurePosixPath(fields["config_file"]).stem,
            run_id=fields["run_id"],
            version=fields["redis_version"],
            epoch=found.epoch if found else 0,
            offset=int(fields["master_repl_offset"]),
            is_primary=fields["role"] == "master",
            upstream=fields["master_host"] if fields.get("master_link_status") == "up" else None,
            fence=int(config[1]),
            good_replicas=int(fields.get("min_slaves_good_slaves", 0)),
            replicas=replica_lags(info),
        )


@dataclass(frozen=True)
class Roles:
    """A primary that accepts writes, and the replicas that are connected to it."""

    primary: Member
    replicas: tuple[Member, ...]


def serving_primary(members: Collection[Member]) -> Member | None:
    """Returns the member that is proven to be a primary which is neither fenced nor replaced, or else None."""
    serving = (member for member in members if member.is_primary and _has_its_quorum(member, members))
    return max(serving, key=lambda member: member.epoch, default=None)


def replicas_of(primary: Member, members: Collection[Member]) -> tuple[Member, ...]:
    """Returns the members that replicate from the primary by both their own and the primary's account."""
    by_name = {m.name: m for m in members if m.upstream == primary.address and m.address in primary.replicas}
    return tuple(member for _, member in sorted(by_name.items()))


def _has_its_quorum(primary: Member, members: Collection[Member]) -> bool:
    return min(primary.good_replicas, len(replicas_of(primary, members))) >= primary.fence
