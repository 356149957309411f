"""Checks that the cluster recovers once the faults have ended, and plays the administrator where one may be needed."""

from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.sharded.planner.balance import surpluses
from keelhold.resp.slots import ALL_SLOTS, SlotMarker, Slots
from tests.simulation.ledger import Broken
from tests.simulation.recovery import has_nothing_due, repair_by_hand

_RECOVERY_SECONDS = 500
_ATTENTION_SECONDS = 30


def recover(world):
    """Returns `Healthy`, or the reason with which the cluster waited for a person before it became healthy."""
    ending, deadline, unsettled_since = Reason.HEALTHY, world.network.now + _RECOVERY_SECONDS, {}
    while not is_healthy(world):
        world.tick()
        ending = _help(world, unsettled_since) or ending
        if world.network.now > deadline:
            (operator,) = world.operators
            reports = "\n".join(f"{each.report}\n{each.shard.cluster.record}" for each in operator.loops.values())
            raise Broken(f"the cluster does not recover: {operator.report}\n{reports}")
    _check_slots(world)
    return str(ending)


def is_healthy(world):
    """True if the operator reports that, every shard is whole, and gossip has nothing left to change."""
    operator = world.operators[-1] if world.operators else None
    return (
        operator is not None
        and operator.is_idle
        and operator.report.is_settled
        and tuple(sorted(world.shards)) == world.spec.wanted == operator.seen.wanted == tuple(operator.seen.shards)
        and world.bus.is_quiet
        and all(loop.report.settled for loop in operator.loops.values())
        and all(shard.is_whole() and has_nothing_due(shard.cluster) for shard in world.shards.values())
        and operator.has_seen_everything
    )


def _help(world, unsettled_since):
    """Does what the status asks of a person, and returns the reason that it gave."""
    (operator,), now = world.operators, world.network.now
    if operator.report and operator.report.reason == Reason.SLOTS_UNASSIGNED and not world.spec.accepts_slot_loss:
        if not world.may_have_lost_data:
            raise Broken("promise 6: slots are reported as lost, although no shard has lost its data")
        world.spec = world.spec._replace(accepts_slot_loss=True)
        return Reason.SLOTS_UNASSIGNED
    for loop in operator.loops.values():
        shard = loop.shard
        if loop.report is None or loop.report.settled or shard not in unsettled_since:
            unsettled_since[shard] = now
        elif now - unsettled_since[shard] > _ATTENTION_SECONDS:
            unsettled_since[shard] = now
            if loop.report.reason == Reason.WAITING_FOR_DATA and shard.cluster.processes:
                _override(shard, loop.report)
                return Reason.WAITING_FOR_DATA
            repair_by_hand(shard)
    return None


def _override(shard, report):
    if not shard.ledger.has_lost_a_majority or shard.world.clients.is_planned:
        raise Broken(f"promise 2: {shard.name} waits for the override, although no majority was lost: {report}")
    best = max(
        shard.cluster.processes.values(), key=lambda each: each.data.stamp.order if each.data.stamp else (-1, -1)
    )
    shard.trace("OVERRIDE", best.name)
    shard.cluster.annotate(names.FORCE_PRIMARY, best.name)


def _check_slots(world):
    """Checks the true state of a cluster that is reported as healthy."""
    owned = {name: Slots.parse(shard.cluster.record.slots.owned) for name, shard in world.shards.items()}
    if Slots.union(owned.values()) != ALL_SLOTS or any(surpluses(owned, world.spec.wanted).values()):
        raise Broken(f"slots: the healthy cluster does not have each slot once, evenly spread: {owned}")
    for name, shard in world.shards.items():
        record = shard.cluster.record
        primary = shard.cluster.processes[record.primary.name]
        if primary.node.me.slots != owned[name].bits or primary.node.importing:
            raise Broken(f"slots: {primary.name} does not serve exactly its slots, or still imports one")
        if primary.data.marker != SlotMarker(record.slots.generation, owned[name]):
            raise Broken(f"slots: {primary.name} has the marker {primary.data.marker}")
        if primary.data.keys & ~primary.served_keys:
            raise Broken(f"slots: {primary.name} has keys in a slot of another shard")
