"""Plans the slots of the shards whose role records do not say: new or restored shards, and those that lost status.

The slot marker in a shard's data says which slots it holds. Slots that no shard holds are spread only in a new cluster,
or after a person has accepted that their keys are lost.
"""

from collections.abc import Iterable
from hashlib import sha256

from keelhold.api.roles import SlotRecord
from keelhold.reasons import Reason
from keelhold.redis.names import CONFIRM_SLOT_LOSS
from keelhold.redis.sharded.planner.balance import target_counts
from keelhold.redis.sharded.planner.observation import ClusterObservation, Shard
from keelhold.redis.sharded.planner.steps import Chain, ConfirmWrites, Mark, Plan, Report, SaveSlots
from keelhold.resp.slots import ALL_SLOTS, NO_SLOTS, SlotMarker, Slots, even_share, owners


def has_usable_record(shard: Shard) -> bool:
    """True if the role record has slots, and the shard's data does not show that status has been rolled back."""
    marker = shard.primary.marker if shard.primary else None
    return shard.slots is not None and not (marker and marker.generation > shard.generation)


def loss_id(shards: Iterable[Shard]) -> str:
    """Returns the value that accepts the present loss of slots. A later loss changes a dataset ID, and so this."""
    return sha256(" ".join(shard.record.history for shard in shards).encode()).hexdigest()[:8]


def plan(seen: ClusterObservation) -> Plan | None:
    """Returns the plan that assigns slots or waits for that, or None if every slot and shard is accounted for."""
    started = [shard for shard in seen.shards.values() if shard.record.bootstrapped]
    known = [shard for shard in started if has_usable_record(shard)]
    unknown = [shard for shard in started if not has_usable_record(shard)]
    moving = Slots.union(shard.leaving | shard.arriving for shard in known)
    if not unknown and Slots.union(shard.owned for shard in known) | moving == ALL_SLOTS:
        return None
    # Any shard that cannot be read may have the latest data of a slot that another shard's marker also lists.
    unread = [*seen.missing, *(shard.name for shard in unknown if not shard.has_confirmed_primary)]
    if awaited := [*unread, *(shard.name for shard in known if shard.arriving)]:
        return _waiting_for(awaited)

    markers = {shard.name: SlotMarker(shard.generation, shard.owned) for shard in known}
    markers |= {shard.name: (shard.primary and shard.primary.marker) or SlotMarker(0, NO_SLOTS) for shard in unknown}
    assigned, generation = owners(markers), max((marker.generation for marker in markers.values()), default=0)
    report = Report(Reason.FORMING, "The operator is assigning the hash slots to the shards.")
    if unheld := ALL_SLOTS - Slots.union(assigned.values()) - moving:
        if awaited := [name for name, shard in seen.shards.items() if not shard.has_confirmed_primary]:
            return _waiting_for(awaited)
        is_new = generation == 0 and not any(shard.server and shard.server.has_keys for shard in started)
        if is_new or seen.accepts_slot_loss:
            assigned = _with_slots_spread(assigned, unheld, seen.wanted)
        else:
            report = _report_unheld(unheld, loss_id(seen.shards.values()))
    changed = [*unknown, *(shard for shard in known if assigned[shard.name] != shard.owned and not shard.leaving)]
    return Plan(report, (_assign(changed, assigned, generation),) if changed and not seen.is_paused else ())


def _assign(shards: list[Shard], assigned: dict[str, Slots], generation: int) -> Chain:
    """Returns the steps that confirm every shard's marker, and only then record any shard's slots.

    Otherwise one new shard could take keys while another loses its marker, which would then look like lost data.
    """
    return (
        *(SaveSlots(shard.name, None) for shard in shards),
        *(Mark(shard.name, SlotMarker(generation, assigned[shard.name])) for shard in shards),
        *(ConfirmWrites(shard.name, shard.confirming_replicas) for shard in shards),
        *(SaveSlots(each.name, SlotRecord(owned=str(assigned[each.name]), generation=generation)) for each in shards),
    )


def _with_slots_spread(assigned: dict[str, Slots], unheld: Slots, wanted: tuple[str, ...]) -> dict[str, Slots]:
    if unheld == ALL_SLOTS:
        return assigned | {name: even_share(index, len(wanted)) for index, name in enumerate(wanted)}
    spread = dict(assigned)
    for name, count in target_counts(assigned, wanted).items():
        share = unheld.lowest(max(count - len(assigned[name]), 0))
        spread[name], unheld = assigned[name] | share, unheld - share
    return spread


def _waiting_for(shards: list[str]) -> Plan:
    message = f"The hash slots are assigned once these shards have a primary and a write quorum: {', '.join(shards)}."
    return Plan(Report(Reason.FORMING, message))


def _report_unheld(unheld: Slots, confirmation: str) -> Report:
    message = (
        f"No shard has the data of {len(unheld)} hash slots, so they are not served. Restore the PVCs of the shard "
        "that had them, or restore a backup into another RedisCluster. To serve those slots again without their keys, "
        f"set the annotation {CONFIRM_SLOT_LOSS}={confirmation}. The slots are {unheld}."
    )
    return Report(Reason.SLOTS_UNASSIGNED, message, needs_attention=True)
