"""Plans the next move towards `spec.shards`, and reports the state of a cluster whose slots are all assigned.

One move runs at a time. Each is planned from the slots as they are now, so a resharding needs no plan of its own, and
can be reversed at any point.
"""

from dataclasses import replace

from keelhold.api.roles import SlotRecord
from keelhold.reasons import Reason
from keelhold.redis.names import CONFIRM_MEMORY_CHANGE
from keelhold.redis.sharded.planner import membership, ownership
from keelhold.redis.sharded.planner.balance import surpluses
from keelhold.redis.sharded.planner.observation import ClusterObservation, Shard, View
from keelhold.redis.sharded.planner.steps import Chain, Mark, Move, Plan, Purge, Report, SaveSlots
from keelhold.resp.slots import NO_SLOTS, SlotMarker, Slots

_FULLEST_SHARE = 0.9  # Shards are removed only if the others would then use at most this share of their maxmemory.


def plan(seen: ClusterObservation, *, is_busy: bool) -> Plan:
    """Returns the next move, or the reason why there is none. With `is_busy`, other steps have to run first."""
    owned = {name: shard.owned | shard.leaving for name, shard in seen.shards.items()}
    for shard in seen.shards.values():
        if shard.slots and shard.leaving and (target := seen.shards.get(shard.slots.peer or "")):
            owned[shard.name] -= target.owned
    surplus = surpluses(owned, seen.wanted)
    obstacle = _why_unsettled(seen)
    if not (left := sum(count for count in surplus.values() if count > 0)):
        return Plan(_report_at_rest(seen, obstacle))
    report = Report(Reason.RESHARDING, f"The operator is spreading the slots over {_wanted(seen)}.", slots_left=left)
    if shortage := _lack_of_memory(seen, surplus):
        return Plan(replace(report, reason=Reason.RESHARDING_HELD, message=shortage, needs_attention=True))
    if seen.is_paused or seen.is_held:
        obstacle = "No slots move while the cluster is paused, is being backed up or is being deleted."
    if obstacle or is_busy:
        return Plan(replace(report, message=f"{report.message} {obstacle or ''}".strip()))
    return _next_move(seen, surplus, report)


def _wanted(seen: ClusterObservation) -> str:
    return f"{len(seen.wanted)} shards" if len(seen.wanted) > 1 else "one shard"


def _why_unsettled(seen: ClusterObservation) -> str | None:
    """Returns a sentence about the first thing that the members have yet to agree on, or None if there is nothing."""
    for name, shard in seen.shards.items():
        if shard.record.bootstrapped and shard.primary is None:
            return f"The shard {name} has no primary."
        if shard.slots and not shard.slots.settled:
            return f"The last change of the slots of the shard {name} is being finished."
    if pair := membership.strangers(seen):
        return (
            f"Pod {pair[0].member} has not met pod {pair[1].member} yet. If this lasts, check that the members can "
            "reach each other's cluster bus on TCP 16379."
        )
    for name, shard in seen.shards.items():
        if shard.primary and not (shard.primary.own.slots == shard.owned and seen.is_known_everywhere(shard.primary)):
            return f"Not every member knows yet which slots the shard {name} has."
    if newcomer := next((view for view in seen.views() if view.unnamed & seen.node_ids), None):
        return f"Pod {newcomer.member} has not learned the DNS name of every other member yet."
    plaintext_ids = {view.own.id for view in seen.views() if not view.is_secure}
    if newcomer := next((view for view in seen.views() if view.portless & plaintext_ids), None):
        return f"Pod {newcomer.member} has not learned the port of every other member yet."
    if doubter := next((view for view in seen.views() if view.failed & seen.node_ids), None):
        return (
            f"Pod {doubter.member} still counts a running member as failed. That ends 30 s after a network partition. "
            "If it lasts, check that the members can reach each other's cluster bus on TCP 16379."
        )
    return None


def _report_at_rest(seen: ClusterObservation, obstacle: str | None) -> Report:
    if obstacle:
        return Report(Reason.RESHARDING if seen.is_moving else Reason.FORMING, obstacle)
    if returned := next((view for view in seen.views() if view.own.id in seen.banned), None):
        message = (
            f"Pod {returned.member} has rejoined after CLUSTER FORGET removed it from another member's list. It can "
            "drop out of CLUSTER NODES again for up to a minute, and the operator adds it back each time."
        )
        return Report(Reason.FORMING, message)
    return Report(Reason.HEALTHY, f"The slots are spread over {_wanted(seen)}, and every member knows them.")


def _lack_of_memory(seen: ClusterObservation, surplus: dict[str, int]) -> str | None:
    """Returns why shards may not be removed, if the others could not hold the data."""
    loads = {name: shard.server.load for name, shard in seen.shards.items() if shard.server}
    limit = min((load.maxmemory for name, load in loads.items() if name in seen.wanted), default=0)
    is_removing = any(count > 0 for name, count in surplus.items() if name not in seen.wanted)
    # During a move, two shards have the same keys.
    is_measurable = all(shard.slots is None or shard.slots.settled for shard in seen.shards.values())
    needed = sum(load.used_memory - load.client_memory for load in loads.values()) / len(seen.wanted)
    if not (is_removing and is_measurable and 0 < limit * _FULLEST_SHARE < needed) or seen.accepts_memory_change:
        return None
    return (
        f"No shard is removed, because the data would take more than {_FULLEST_SHARE:.0%} of the maxmemory of "
        f"{limit // 2**20} MiB in each of {len(seen.wanted)} shards. Raise spec.shards again, raise the memory limit "
        "in spec.resources, or delete keys. If the shards may evict keys to make room, set the annotation "
        f"{CONFIRM_MEMORY_CHANGE} to this RedisCluster's metadata.generation."
    )


def _next_move(seen: ClusterObservation, surplus: dict[str, int], report: Report) -> Plan:
    order = sorted(surplus, key=lambda name: -abs(surplus[name]))
    sources = [seen.shards[name] for name in order if surplus[name] > 0 and _movable(seen, seen.shards[name])]
    targets = [seen.shards[name] for name in order if surplus[name] < 0 and name in seen.shards]
    if not sources:
        return Plan(_report_oversized(seen, report))
    full = [
        each for each in targets if each.server and each.server.load.is_near_maxmemory and not each.server.load.evicts
    ]
    if full and len(full) == len(targets):
        message = (
            f"No more slots can move, because the shard {full[0].name} is close to its maxmemory. Raise the memory "
            "limit in spec.resources, change spec.shards, or delete keys."
        )
        return Plan(replace(report, reason=Reason.RESHARDING_HELD, message=message, needs_attention=True))
    pairs = ((source, target) for source in sources for target in targets if all(target is not each for each in full))
    for source, target in pairs:
        # A newer server's keys cannot be restored on an older one.
        if source.is_steady and target.is_steady and source.image == target.image:
            count = min(surplus[source.name], -surplus[target.name], seen.largest_move)
            chain = _begin_move(seen, source, target, _movable(seen, source).highest(count))
            message = f"{report.message} Slots are moving from the shard {source.name} to the shard {target.name}."
            report = replace(report, message=message, source=source.name, target=target.name)
            return Plan(report, (chain,) if chain else ())
    waiting = "Slots move only between shards with the same image, every member in sync, and no update under way."
    return Plan(replace(report, message=f"{report.message} {waiting}"))


def _movable(seen: ClusterObservation, shard: Shard) -> Slots:
    fitting = shard.owned - seen.oversized_slots
    return (fitting - _avoided(seen, shard)) or fitting


def _avoided(seen: ClusterObservation, shard: Shard) -> Slots:
    return seen.heavy_slots if shard.name in seen.wanted else NO_SLOTS


def _report_oversized(seen: ClusterObservation, report: Report) -> Report:
    message = (
        "Copying a slot may block its shard for at most half of spec.failover.afterSeconds, and each key must be "
        "well below maxmemory-clients, client-query-buffer-limit and proto-max-bulk-len in spec.config. These slots "
        f"are too large for that: {seen.oversized_slots}. Raise those limits for the time of the move, delete keys "
        "from those slots, or raise spec.shards again."
    )
    return replace(report, reason=Reason.SLOT_TOO_LARGE, message=message, needs_attention=True)


def _begin_move(seen: ClusterObservation, source: Shard, target: Shard, slots: Slots) -> Chain:
    """Returns the steps that record and run a move, once the config epochs allow it."""
    assert source.primary
    assert target.primary
    if not is_target_ahead(source.primary, target.primary):
        return ownership.claim(target, target.owned) if target.primary.current_epoch >= source.primary.own.epoch else ()
    if not _are_epochs_stable(seen, source, target):
        return ()
    generation = max(shard.generation for shard in seen.shards.values()) + 1
    marker = SlotMarker(generation, target.owned)
    arriving = SlotRecord(owned=str(target.owned), arriving=str(slots), peer=source.name, generation=generation)
    leaving = SlotRecord(owned=str(source.owned - slots), leaving=str(slots), peer=target.name, generation=generation)
    may_skip_heavy = source.name in seen.wanted and not slots & seen.heavy_slots
    return (
        # The target's record is first, so that the source never finds a move that the target has yet to begin.
        SaveSlots(target.name, arriving),
        SaveSlots(source.name, leaving),
        Purge(target.name, target.owned),
        Mark(target.name, marker),
        Move(
            source.name,
            target.name,
            slots,
            marker,
            target.primary.own.epoch,
            target.confirming_replicas,
            may_skip_heavy,
        ),
    )


def is_target_ahead(source: View, target: View) -> bool:
    """True if the target's claim on a slot would win against a claim of the source that is still under way."""
    return target.own.epoch > source.own.epoch


def _are_epochs_stable(seen: ClusterObservation, source: Shard, target: Shard) -> bool:
    """True if no config epoch is about to change, and a new primary of either shard would get a higher one than both.

    One of two primaries with the same config epoch raises its own, above all others.
    """
    epochs = [shard.primary.own.epoch for shard in seen.shards.values() if shard.primary]
    highest = target.primary.own.epoch if target.primary else 0
    views = (*source.views.values(), *target.views.values())
    return len(set(epochs)) == len(epochs) and all(view.current_epoch >= highest for view in views)
