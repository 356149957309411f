"""Parses what a server in cluster mode reports about itself and about the other nodes. It sends nothing itself."""

import re
import sys
from dataclasses import replace
from typing import Any

from keelhold.redis import names
from keelhold.redis.planner.node import MISDIRECTED, Node
from keelhold.redis.planner.observation import Server
from keelhold.resp.connection import Words
from keelhold.resp.replies import Fields
from keelhold.resp.slots import READ_MARKER, SlotMarker, Slots

QUERIES: tuple[Words, ...] = (("CLUSTER", "NODES"), ("CLUSTER", "INFO"), ("CONFIG", "GET", "masteruser"), READ_MARKER)

_ADDRESSED_NODE = re.compile(r"^([0-9a-f]{40}) \S+ (?!\S*(?:noaddr|handshake))(\S+)", re.MULTILINE)
_OWN_LINE = re.compile(r"^([0-9a-f]{40}) \S+ myself,(\S+)(?: \S+){5}(.*)", re.MULTILINE)


def with_node(server: Server, replies: list[Any]) -> Server:
    """Returns the server with the role that it has in cluster mode, given its replies to `QUERIES`.

    The server's `masteruser` says which role the operator last gave it. Gossip can change the role that the server
    reports, but it cannot give it a login to another server.
    """
    nodes, info, (_, user), marker = replies
    own_id, flags, slots = next(_OWN_LINE.finditer(nodes)).groups()
    known = {sys.intern(node_id): others for node_id, others in _ADDRESSED_NODE.findall(nodes)}
    fields = Fields(info)
    node = Node(
        id=own_id,
        slots=slots_in(slots.split()),
        marker=SlotMarker.parse(marker),
        is_cluster_up=fields["cluster_state"] == "ok",
        assigned_slots=int(fields["cluster_slots_assigned"]),
        known=frozenset(known),
        known_primaries=frozenset(node_id for node_id, others in known.items() if "master" in others),
    )
    if "master" in flags:
        return replace(server, node=node, is_primary=user != names.DETACHED_USER, upstream=None)
    return replace(server, node=node, is_primary=False, upstream=_upstream(server, user))


def slots_in(words: list[str]) -> Slots:
    """Returns the slots that the last words of a line of CLUSTER NODES assign to its node."""
    return Slots.parse(",".join(word for word in words if not word.startswith("[")))


def _upstream(server: Server, user: str) -> str | None:
    if user in (names.STARTING_USER, names.DETACHED_USER, names.PROMOTED_USER):
        return None
    is_as_attached = user == names.replication_user(names.group_of(server.name), server.upstream or "")
    return server.upstream if is_as_attached else MISDIRECTED
