"""Decides what the roles of a shard have to do with its hash slots. `keelhold.redis.sharded` moves the slots.

One behavior of the servers shapes these rules. A primary that hears a newer claim on all of its slots becomes a
replica, and keeps its data. But one that hears a newer claim on only some of them deletes the keys in those slots, and
so do its replicas. Their stamp and offset then still look current. While slots move, two successive primaries of a
shard can differ in their slots. So a primary that is promoted then claims nothing until its stamp is confirmed, after
which no election can choose its predecessor's data.
"""

from keelhold.api.roles import RoleRecord
from keelhold.reasons import Reason
from keelhold.redis.planner.observation import Observation, Server
from keelhold.redis.planner.steps import Report
from keelhold.resp.slots import NO_SLOTS, Slots


def claimed_at_promotion(seen: Observation, winner: Server) -> Slots:
    """Returns the slots that the winner of an election claims at once. The coordinator gives it any others."""
    slots, marker = seen.record.slots, winner.node.marker if winner.node else None
    if slots is None or not slots.settled:
        return NO_SLOTS
    # A newer marker means that status was rolled back, and that some of the slots may belong to another shard by now.
    return NO_SLOTS if marker and marker.generation > slots.generation else Slots.parse(slots.owned)


def is_moving(record: RoleRecord) -> bool:
    """True from the start of a move until it has settled. A change of primary is slow then, so none is planned."""
    return record.slots is not None and not record.slots.settled


def serves_its_slots(record: RoleRecord, server: Server | None) -> bool:
    """True if the server claims every slot that certainly belongs to the shard, and does not answer CLUSTERDOWN."""
    if record.slots is None or server is None or server.node is None:
        return False
    owned = Slots.parse(record.slots.owned)
    return owned <= server.node.slots and (server.node.is_cluster_up or not owned)


def can_follow(server: Server, primary: Server) -> bool:
    """True unless the server is in cluster mode, and has not heard yet that the other one is a primary."""
    return server.node is None or primary.node is None or primary.node.id in server.node.known_primaries


def has_met(server: Server, other: Server) -> bool:
    """True unless the server is in cluster mode, and does not know the other one at all."""
    return server.node is None or other.node is None or other.node.id in server.node.known


def report(seen: Observation, primary: Server) -> Report | None:
    """Returns the report for a shard whose primary does not serve its slots, or None for any other group."""
    if primary.node is None or seen.routed_to == primary.name:
        return None
    if seen.record.slots and Slots.parse(seen.record.slots.owned) <= primary.node.slots:
        message = (
            f"Pod {primary.name} is the primary, but answers CLUSTERDOWN until it has seen most of the other primaries "
            "for 5 s. If this lasts, check the other shards, and that the members can reach each other's cluster bus."
        )
    else:
        message = (
            f"Pod {primary.name} is the primary, and waits for its hash slots. If this lasts, check the status of "
            "the RedisCluster."
        )
    return Report(Reason.WAITING_FOR_SLOTS, message)
