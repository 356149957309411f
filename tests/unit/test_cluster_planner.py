"""Tests the planner of a RedisCluster on observations that are built by hand. The simulator tests it under faults."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from keelhold.api.roles import Position, RoleRecord, SlotRecord
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.planner.observation import Contact, Load, Member, Observation, Server
from keelhold.redis.sharded.coordinator.bans import Bans
from keelhold.redis.sharded.coordinator.views import read_view
from keelhold.redis.sharded.planner import plan, steps
from keelhold.redis.sharded.planner.observation import ClusterObservation, Peer, Shard, View
from keelhold.resp.slots import ALL_SLOTS, NO_SLOTS, SLOT_COUNT, SlotMarker, Slots, even_share

MIB = 2**20
LOW, HIGH = even_share(0, 2), even_share(1, 2)
_NO_LOAD = Load()


def shard(index, owned=NO_SLOTS, *, epoch=None, load=_NO_LOAD, has_keys=False):
    """Returns a settled shard of two members in sync. By default, a higher number means a higher config epoch."""
    name = names.shard("shop", index)
    first, second = names.members(name, 2)
    primary = Server(
        first, f"ip-{first}", "run", is_primary=True, replicas=frozenset({f"ip-{second}"}), load=load, has_keys=has_keys
    )
    replica = Server(second, f"ip-{second}", "run", upstream=primary.address, link_up=True)
    record = RoleRecord(
        history="a",
        epoch=1,
        size=2,
        primary=primary.process,
        voters=(replica.process,),
        confirmed=Position(epoch=1),
        slots=SlotRecord(owned=str(owned), settled=True),
    )
    members = {each.name: Member(each.name, Contact.ANSWERED, each, each.address) for each in (primary, replica)}
    views = {
        first: View(
            first, Peer(first, primary.address, True, epoch or index + 1, owned), {}, marker=SlotMarker(0, owned)
        ),
        second: View(second, Peer(second, replica.address), {}, follows=first),
    }
    return Shard(name, record, Observation(name, 2, True, record, members), views)


def unrecorded(index, marker=None, **settings):
    """Returns a shard whose role record has no slots, and whose primary claims none."""
    known = shard(index, **settings)
    views = {name: replace(view, marker=marker) for name, view in known.views.items()}
    return replace(known, stored=known.stored.model_copy(update={"slots": None}), views=views)


def cluster(*shards, wanted=None, **settings):
    """Returns an observation in which every member knows what every other claims."""
    peers = {view.own.id: view.own for each in shards for view in each.views.values()}

    def informed(each):
        return {name: replace(view, peers=peers, current_epoch=100) for name, view in each.views.items()}

    wanted_names = tuple(names.shard("shop", index) for index in range(wanted or len(shards)))
    return ClusterObservation({s.name: replace(s, views=informed(s)) for s in shards}, wanted_names, **settings)


def planned(seen, kind):
    return [step for chain in plan(seen).chains for step in chain if isinstance(step, kind)]


def assigned(seen):
    return {step.shard: Slots.parse(step.slots.owned) for step in planned(seen, steps.SaveSlots) if step.slots}


def test_a_settled_cluster_is_healthy_and_needs_no_steps():
    result = plan(cluster(shard(0, LOW), shard(1, HIGH)))
    assert (result.report.reason, result.chains) == (Reason.HEALTHY, ())


@pytest.mark.parametrize(
    ("endpoint", "is_secure", "reason"),
    [
        ("10.0.0.2:6380@16379", True, Reason.FORMING),
        ("10.0.0.2:6380@16379,,tls-port=6380", True, Reason.FORMING),
        ("10.0.0.2:6380@16379,shop-1-0.shop-members.test.svc", True, Reason.HEALTHY),
        ("10.0.0.2:6379@16379", False, Reason.HEALTHY),
        ("10.0.0.2:0@16379", False, Reason.FORMING),
    ],
)
async def test_a_cluster_is_healthy_only_once_every_member_knows_every_name_and_port(endpoint, is_secure, reason):
    async def ask(_):
        lines = f"shop.0-1 :0@0 myself,slave - 0 0 0 connected\nshop.1-0 {endpoint} master - 0 0 2 connected {HIGH}"
        return lines, "cluster_state:ok\r\ncluster_current_epoch:2\r\n", ["masteruser", ""], None, None

    read = await read_view("shop.0-1", SimpleNamespace(host="10.0.0.1", is_secure=is_secure, ask=ask), None)
    seen = cluster(shard(0, LOW), shard(1, HIGH))
    views = seen.shards["shop.0"].views
    views["shop.0-1"] = replace(views["shop.0-1"], unnamed=read.unnamed, portless=read.portless)
    assert plan(seen).report.reason == reason


def test_a_cluster_is_not_healthy_until_the_ban_on_a_running_member_has_ended():
    whole, bans = cluster(shard(0, LOW), shard(1, HIGH)), Bans()

    def without(node_id):
        others = (view for view in whole.views() if view.own.id != node_id)
        return [replace(view, peers={k: v for k, v in view.peers.items() if k != node_id}) for view in others]

    def reason_at(second):
        return plan(replace(whole, banned=bans.update(whole.views(), second))).report.reason

    bans.update(without("shop.1-1"), 0)
    assert reason_at(1) == Reason.HEALTHY, "a first meeting is no ban"
    for second in (10, 50):
        assert bans.update(without("shop.1-1"), second) == {"shop.1-1"}
        assert reason_at(second + 1) == Reason.FORMING
    assert (reason_at(70), reason_at(80)) == (Reason.FORMING, Reason.HEALTHY)
    assert plan(replace(whole, banned=frozenset({"a node that has stopped"}))).report.reason == Reason.HEALTHY


def test_slots_move_although_a_plaintext_member_has_no_port_for_a_new_shard_that_serves_only_tls():
    seen = cluster(shard(0, ALL_SLOTS), shard(1))
    old, new = (each.views for each in seen.shards.values())
    old.update({name: replace(view, portless=frozenset(new)) for name, view in old.items()})
    assert "has not learned the port" in plan(seen).report.message
    new.update({name: replace(view, is_secure=True) for name, view in new.items()})
    assert plan(seen).chains == plan(cluster(shard(0, ALL_SLOTS), shard(1))).chains != ()


def test_a_new_cluster_gets_even_shares_that_are_confirmed_before_they_are_recorded():
    seen = cluster(unrecorded(0), unrecorded(1))
    assert assigned(seen) == {"shop.0": LOW, "shop.1": HIGH}
    (chain,) = plan(seen).chains
    phases = (steps.SaveSlots, steps.Mark, steps.ConfirmWrites, steps.SaveSlots)
    assert [(type(step), step.shard) for step in chain] == [(kind, name) for kind in phases for name in seen.shards]


def test_no_slot_is_assigned_while_a_shard_has_not_been_read():
    result = plan(cluster(unrecorded(0), wanted=2, missing=("shop.1",)))
    assert (result.report.reason, result.chains) == (Reason.FORMING, ())
    assert "shop.1" in result.report.message


def test_a_slot_in_two_markers_goes_to_the_later_generation():
    seen = cluster(unrecorded(0, SlotMarker(3, ALL_SLOTS)), unrecorded(1, SlotMarker(4, HIGH)))
    assert assigned(seen) == {"shop.0": LOW, "shop.1": HIGH}


def test_slots_that_no_marker_lists_are_spread_only_after_a_person_accepts_their_loss():
    seen = cluster(shard(0, LOW, has_keys=True), unrecorded(1))
    assert plan(seen).report.reason == Reason.SLOTS_UNASSIGNED
    assert assigned(seen) == {"shop.1": NO_SLOTS}
    assert assigned(replace(seen, accepts_slot_loss=True)) == {"shop.1": HIGH}


@pytest.mark.parametrize(("before", "after"), [(1, 2), (2, 3), (3, 5), (5, 2), (4, 3), (7, 6), (3, 1)])
def test_as_few_slots_as_possible_move(before, after):
    owned = [even_share(index, before) if index < before else NO_SLOTS for index in range(max(before, after))]
    first, moved = list(owned), 0

    def observe():
        # The shards that gain slots have the higher config epochs, so no move waits for a claim.
        shards = (shard(i, slots, epoch=i + 1 if after > before else 50 - i) for i, slots in enumerate(owned))
        return cluster(*shards, wanted=after)

    announced = plan(observe()).report.slots_left
    while moves := planned(observe(), steps.Move):
        (move,) = moves
        source, target = (int(name.rpartition(".")[2]) for name in (move.source, move.target))
        owned[source], owned[target], moved = (
            owned[source] - move.slots,
            owned[target] | move.slots,
            moved + len(move.slots),
        )
    share, remainder = divmod(SLOT_COUNT, after)
    kept = sum(min(len(slots), share) for slots in first[:after])
    kept += min(remainder, sum(len(slots) > share for slots in first[:after]))
    assert moved == announced == SLOT_COUNT - kept
    assert {len(slots) for slots in owned[:after]} <= {share, share + 1}
    assert plan(observe()).report.reason == Reason.HEALTHY


def test_a_target_with_a_lower_config_epoch_raises_it_before_the_move():
    seen = cluster(shard(0, LOW), shard(1, HIGH), wanted=1)
    assert (planned(seen, steps.Claim), planned(seen, steps.Move)) == ([steps.Claim("shop.0", LOW)], [])


def test_a_move_is_recorded_and_its_target_is_purged_before_any_key_is_copied():
    ((arriving, leaving, purge, *_, move),) = plan(cluster(shard(0, ALL_SLOTS), shard(1))).chains
    assert (arriving.shard, arriving.slots.arriving) == ("shop.1", str(move.slots))
    assert (leaving.shard, leaving.slots.leaving) == ("shop.0", str(move.slots))
    assert purge == steps.Purge("shop.1", NO_SLOTS)


@pytest.mark.parametrize(("size", "persistent", "moves"), [(2, False, False), (1, True, False), (1, False, True)])
def test_a_move_waits_for_an_update_unless_the_update_would_lose_the_only_copy(size, persistent, moves):
    source = shard(0, ALL_SLOTS)
    record = source.stored.model_copy(update={"size": size})
    members = {name: replace(member, outdated=True) for name, member in source.group.members.items()}
    group = replace(source.group, size=size, persistent=persistent, record=record, members=members)
    assert bool(planned(cluster(replace(source, stored=record, group=group), shard(1)), steps.Move)) == moves


def removal(used_mib, **settings):
    load = Load(used_memory=used_mib * MIB, maxmemory=100 * MIB)
    return cluster(shard(0, LOW, epoch=9, load=load), shard(1, HIGH, load=load), wanted=1, **settings)


def test_a_shard_is_not_removed_if_the_others_could_not_hold_the_data():
    result = plan(removal(46))
    assert (result.report.reason, result.report.needs_attention, result.chains) == (Reason.RESHARDING_HELD, True, ())
    assert names.CONFIRM_MEMORY_CHANGE in result.report.message
    assert planned(removal(44), steps.Move)
    assert planned(removal(46, accepts_memory_change=True), steps.Move)


@pytest.mark.parametrize(("evicts", "reason"), [(False, Reason.RESHARDING_HELD), (True, Reason.RESHARDING)])
def test_a_full_target_gets_slots_only_if_it_may_evict(evicts, reason):
    seen = cluster(shard(0, ALL_SLOTS), shard(1, load=Load(99 * MIB, 100 * MIB, evicts)))
    assert (plan(seen).report.reason, bool(planned(seen, steps.Move))) == (reason, evicts)


def test_a_heavy_slot_stays_if_another_can_move_in_its_place():
    heavy = Slots.of([SLOT_COUNT - 1])
    (move,) = planned(cluster(shard(0, ALL_SLOTS), shard(1), heavy_slots=heavy), steps.Move)
    assert (move.slots & heavy, move.may_skip_heavy) == (NO_SLOTS, True)


def test_a_heavy_slot_leaves_a_shard_that_is_being_removed():
    heavy = Slots.of([SLOT_COUNT - 1])
    (move,) = planned(removal(1, heavy_slots=heavy), steps.Move)
    assert (move.slots & heavy, move.may_skip_heavy) == (heavy, False)


def test_an_oversized_slot_is_reported_once_every_other_slot_has_moved():
    large = Slots.of([SLOT_COUNT - 1])
    (move,) = planned(removal(1, oversized_slots=large), steps.Move)
    assert not move.slots & large
    result = plan(cluster(shard(0, ALL_SLOTS - large, epoch=9), shard(1, large), wanted=1, oversized_slots=large))
    assert (result.report.reason, result.report.slots_left, result.chains) == (Reason.SLOT_TOO_LARGE, 1, ())


def test_a_shard_whose_data_is_from_before_its_last_move_is_purged_again():
    def stale(*, settled):
        source, slots = shard(0, LOW), SlotRecord(owned=str(LOW), generation=1, settled=settled)
        views = {name: replace(view, marker=SlotMarker(0, ALL_SLOTS)) for name, view in source.views.items()}
        source = replace(source, stored=source.stored.model_copy(update={"slots": slots}), views=views)
        return cluster(source, shard(1, HIGH), seconds_since_move=5)

    assert [step.slots.settled for step in planned(stale(settled=True), steps.SaveSlots)] == [False]
    assert planned(stale(settled=False), steps.Purge) == [steps.Purge("shop.0", LOW)]


@pytest.mark.parametrize(("marker", "arrived"), [(SlotMarker(1, HIGH.lowest(9)), HIGH.lowest(9)), (None, HIGH)])
def test_the_targets_claim_decides_what_has_arrived_only_if_its_marker_is_lost(marker, arrived):
    target, slots = shard(1, HIGH), SlotRecord(arriving=str(HIGH), peer="shop.0", generation=1)
    views = {name: replace(view, marker=marker) for name, view in target.views.items()}
    target = replace(target, stored=target.stored.model_copy(update={"slots": slots}), views=views)
    assert assigned(cluster(shard(0, LOW), target)) == {"shop.1": arrived}


def with_stranger(claimed):
    """Returns a cluster in which nobody knows shop.1-1, which is not a recorded primary and claims these slots."""
    seen = cluster(shard(0, LOW), shard(1, HIGH))
    for each in seen.shards.values():
        for name, view in each.views.items():
            if name == "shop.1-1":
                each.views[name] = replace(view, own=replace(view.own, epoch=200, slots=claimed), follows=None)
            else:
                each.views[name] = replace(view, peers={k: peer for k, peer in view.peers.items() if k != "shop.1-1"})
    return seen


def test_a_member_that_others_have_forgotten_asks_to_meet_them_so_that_they_learn_its_port():
    (chain,) = plan(with_stranger(NO_SLOTS)).chains
    assert chain == tuple(steps.Meet("shop.1-1", f"ip-{name}") for name in ("shop.0-0", "shop.0-1", "shop.1-0"))


@pytest.mark.parametrize(
    ("claimed", "meetings"), [(NO_SLOTS, 3), (HIGH, 3), (HIGH | Slots.of([5]), 0), (HIGH.lowest(9), 0)]
)
def test_a_former_primary_is_not_introduced_while_it_could_take_some_of_a_primarys_slots(claimed, meetings):
    assert len(planned(with_stranger(claimed), steps.Meet)) == meetings


def test_an_unread_former_primary_is_forgotten_before_a_claim_even_if_it_has_no_known_slots():
    source, target = shard(0, ALL_SLOTS), shard(1)
    source.views["shop.0-0"] = replace(source.views["shop.0-0"], own=replace(source.views["shop.0-0"].own, slots=LOW))
    target.views["shop.1-1"] = replace(target.views["shop.1-1"], own=Peer("shop.1-1", "ip-shop.1-1", True))
    seen = cluster(source, target)
    del seen.shards["shop.1"].views["shop.1-1"]
    ((_, *forgettings, claim),) = plan(seen).chains
    assert steps.Forget("shop.0-0", "shop.1-1") in forgettings
    assert claim == steps.Claim("shop.0", ALL_SLOTS)


def test_a_lost_primary_is_not_forgotten_before_its_shard_has_failed_over():
    seen = cluster(shard(0, LOW), shard(1, HIGH), is_gossip_overdue=True)
    lost = seen.shards["shop.1"]
    old, replica = lost.views.values()
    # The primary has restarted empty, and has heard of the other nodes but not of their slots.
    own, heard = Peer("new", old.own.address), {name: replace(peer, slots=NO_SLOTS) for name, peer in old.peers.items()}
    views = {old.member: View(old.member, own, heard | {own.id: own}), replica.member: replica}
    seen = replace(seen, shards=seen.shards | {lost.name: replace(lost, views=views)})
    assert (planned(seen, steps.Claim), planned(seen, steps.Forget)) == ([steps.Claim("shop.0", LOW)], [])
