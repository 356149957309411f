"""Plans the steps that end a move, and that make one shard's primary serve exactly the slots in its role record.

A move ends in the same way whether it has finished, failed or been interrupted. The target records what has arrived,
the source takes back the rest, and each deletes the keys that are not its own.
"""

from keelhold.api.roles import SlotRecord
from keelhold.redis.sharded.planner.assignment import has_usable_record
from keelhold.redis.sharded.planner.observation import ClusterObservation, Shard, View
from keelhold.redis.sharded.planner.steps import Chain, Claim, ConfirmWrites, Forget, Mark, Purge, SaveSlots
from keelhold.resp.slots import SlotMarker, Slots

# A restore reads each shard's archive up to the same second by that shard's own clock. The source keeps its copy for
# this long, so that one of the two has the keys even if their clocks differ.
_KEEP_COPY_SECONDS = 1.0


def next_steps(seen: ClusterObservation, shard: Shard) -> Chain:
    """Returns the most urgent steps for this shard's slots, or no steps if none is needed or possible."""
    if not has_usable_record(shard):
        return ()
    if shard.leaving and (resolution := _take_back_what_stayed(seen, shard)):
        return resolution
    if shard.primary is None:
        return ()
    if shard.arriving:
        return _record_arrivals(shard, shard.primary)
    return _correct_claim(seen, shard, shard.primary) or _settle(seen, shard, shard.primary)


def claim(shard: Shard, slots: Slots, *before: Forget) -> Chain:
    """Returns the steps that make the shard's primary claim these slots."""
    return SaveSlots(shard.name, shard.slots), *before, Claim(shard.name, slots)


def _record_arrivals(shard: Shard, primary: View) -> Chain:
    """Returns the steps that make the target's side of a move final.

    The marker is written again, and confirmed. Every later primary then has it, and so agrees both on the slots that
    have arrived and on those that have not.
    """
    # The primary's own claim counts only if a client has overwritten the marker, because gossip can add to a claim.
    marker = primary.marker
    arrived = marker.slots if marker and marker.generation == shard.generation else primary.own.slots
    owned = shard.owned | (shard.arriving & arrived)
    return (
        SaveSlots(shard.name, shard.slots),
        Mark(shard.name, SlotMarker(shard.generation, owned)),
        ConfirmWrites(shard.name, shard.confirming_replicas),
        SaveSlots(shard.name, SlotRecord(owned=str(owned), generation=shard.generation)),
    )


def _take_back_what_stayed(seen: ClusterObservation, shard: Shard) -> Chain:
    """Returns the step that makes the source's side of a move final, once the target's side is."""
    target = seen.shards.get(shard.slots.peer or "") if shard.slots else None
    if target is None or not has_recorded_outcome(target, shard):
        return ()
    owned = shard.owned | (shard.leaving - target.owned)
    return (SaveSlots(shard.name, SlotRecord(owned=str(owned), generation=shard.generation)),)


def has_recorded_outcome(target: Shard, source: Shard) -> bool:
    """True if the target's role record says for good which slots of the source's move have arrived."""
    return has_usable_record(target) and not target.arriving and target.generation >= source.generation


def _correct_claim(seen: ClusterObservation, shard: Shard, primary: View) -> Chain:
    """Returns the steps that correct the primary's claim, or repeat it for the members that have not accepted it."""
    slots = shard.owned | (shard.leaving & primary.own.slots)
    peers = (view.peers.get(primary.own.id) for view in seen.views())
    is_ignored = seen.is_gossip_overdue and any(peer and not slots <= peer.slots for peer in peers)
    if (primary.own.slots == slots and not is_ignored) or not shard.has_confirmed_primary:
        return ()
    known = [(view, peer) for view in seen.views() for peer in view.peers.values()]
    if any(peer.epoch > primary.current_epoch and peer.slots & slots for _, peer in known):
        return ()  # The claim would lose, and the primary would then delete the keys in those slots.
    # A former primary that cannot be read may have more slots and a higher config epoch than anyone knows. So it must
    # not be heard. But the lost primary of another shard is forgotten only after a replica has taken over.
    current = _addresses_of_unread_primaries(seen)
    lost = seen.holders_of(Slots.union(each.owned for each in seen.shards.values() if each.primary is None))
    former = (
        Forget(view.member, peer.id)
        for view, peer in known
        if peer.slots & slots or (peer.is_primary and peer.id not in lost)
        if peer.id not in seen.node_ids and peer.address not in current and peer.id != view.follows
    )
    return claim(shard, slots, *former)


def _addresses_of_unread_primaries(seen: ClusterObservation) -> set[str | None]:
    recorded = ((shard, shard.record.primary) for shard in seen.shards.values())
    return {shard.group.members[each.name].address for shard, each in recorded if each and each.name not in shard.views}


def _settle(seen: ClusterObservation, shard: Shard, primary: View) -> Chain:
    """Returns the steps that clean up after a move, or that restore a marker which has been lost or overwritten."""
    assert shard.slots
    marker = SlotMarker(shard.generation, shard.owned)
    if shard.leaving or primary.own.slots != shard.owned or not shard.has_confirmed_primary:
        return ()
    unchanged = SaveSlots(shard.name, shard.slots)
    has_given_slots = primary.marker is not None and bool(primary.marker.slots - shard.owned)
    has_old_marker = primary.marker is not None and primary.marker.generation < shard.generation
    if shard.slots.settled and (has_old_marker or has_given_slots or primary.open_slots):
        # A failover has chosen a member that missed the purge, as one that is allowed to lose writes can.
        return (SaveSlots(shard.name, shard.slots.model_copy(update={"settled": False})),)
    if shard.slots.settled:
        return () if primary.marker == marker else (unchanged, Mark(shard.name, marker))
    if not seen.is_known_everywhere(primary) or (has_given_slots and seen.seconds_since_move < _KEEP_COPY_SECONDS):
        return ()
    return (
        unchanged,
        Mark(shard.name, marker),
        Purge(shard.name, shard.owned, Slots.union(view.open_slots for view in shard.views.values())),
        ConfirmWrites(shard.name, shard.confirming_replicas),
        SaveSlots(shard.name, shard.slots.model_copy(update={"settled": True})),
    )
