"""Describes what a member of a shard reports about itself as a node in cluster mode.

`keelhold.redis.members.nodes` builds these values. A member of an unsharded group has none.
"""

from dataclasses import dataclass

from keelhold.resp.slots import NO_SLOTS, SlotMarker, Slots

MISDIRECTED = "another node"
"""The `Server.upstream` of a replica that gossip has pointed away from the primary that it was attached to.

It cannot log in there. It does not count as detached, because gossip could point it back.
"""


@dataclass(frozen=True)
class Node:
    """One server process in cluster mode. Every process starts with a new node ID, and knows no other node."""

    id: str
    slots: Slots = NO_SLOTS
    """The hash slots that the node claims for itself."""
    marker: SlotMarker | None = None
    """The slot marker in the node's data."""
    is_cluster_up: bool = True
    """False while the node answers CLUSTERDOWN, because it does not see a majority of the primaries."""
    assigned_slots: int = 0
    """The number of slots for which the node knows an owner."""
    known: frozenset[str] = frozenset()
    """The IDs of the nodes whose address it knows."""
    known_primaries: frozenset[str] = frozenset()
    """The IDs of those that it takes for primaries. It can become a replica only of one of these."""
