"""Defines the events of a cluster's storm. Those that strike one shard come from the simulator of a single group."""

from functools import wraps

from tests.simulation import events, overloads
from tests.simulation.events import block, choose_duration, choose_victim, freeze_process

MOMENTS = ("claim", "broadcast", "copy", "release", "accept", "finish", "record")
"""The critical moments, each of which follows one action of the coordinator."""
PRIMARY_FAULTS = ("loses power", "blacks out", "freezes", "is hidden", "is isolated", "is cut off")


def choose_shard(world):
    """Usually chooses a shard whose slots are moving."""
    shards = [shard for shard in world.shards.values() if not shard.is_deleting]
    moving = [shard for shard in shards if shard.is_moving]
    return world.random.choice(moving if moving and world.random.random() < 0.85 else shards)


def _on_a_shard(event):
    @wraps(event)
    def strike(world):
        return event(choose_shard(world))

    return strike


def _others_than(world, name):
    return [member for shard in world.shards.values() for member in shard.cluster.pods if member != name]


def _cut(shard, name, others, seconds):
    block(shard, {pair for other in others for pair in ((name, other), (other, name))}, seconds)


def change_shards(world):
    """Changes `spec.shards`, which reverses a resharding that is under way if the count goes back."""
    counts = [count for count in range(1, world.scenario.most_shards + 1) if count != len(world.spec.wanted)]
    if any(shard.is_moving for shard in world.shards.values()):
        world.executed["change of shards during a move"] += 1
    world.ask_for_shards(count := world.random.choice(counts))
    return f"spec.shards becomes {count}"


def isolate(world):
    """Cuts a member off from every other member, and usually from the operator too."""
    shard = choose_shard(world)
    name, seconds = choose_victim(shard), 2 * choose_duration(world)
    operators = [operator.name for operator in world.operators] if world.random.random() < 0.7 else []
    _cut(shard, name, _others_than(world, name) + operators, seconds)
    return f"{name} is cut off from all members and from {operators} for {seconds:.1f} s"


def split_bus(world):
    """Cuts a member off from some members of any shard, so that gossip reaches only a part of the cluster."""
    shard = choose_shard(world)
    name = choose_victim(shard)
    others = [other for other in _others_than(world, name) if world.random.random() < 0.5]
    _cut(shard, name, others, 2 * choose_duration(world))
    return f"{name} is cut off from {others}"


def split_cluster(world):
    """Divides the members and the leaders into two sides that cannot reach each other, and starts a leader on one."""
    shard, seconds = choose_shard(world), 3 + choose_duration(world)
    everyone = _others_than(world, None)
    side = [name for name in everyone if world.random.random() < 0.35] + [each.name for each in world.operators]
    world.add_operator()
    for name in side:
        _cut(shard, name, [other for other in (*everyone, world.operators[-1].name) if other not in side], seconds)
    return f"{side} are cut off from the others for {seconds:.1f} s"


def lose_primary(shard, name, fault, world):
    """Strikes the primary that the coordinator has just acted on. Its replicas may not have its last writes yet.

    `fault` is one of `PRIMARY_FAULTS`, or one of two more that only the test of a rule needs.
    """
    seconds, operators = world.random.uniform(3, 16), [operator.name for operator in world.operators]
    if fault in ("loses power", "blacks out"):
        for each in [each for each in shard.cluster.processes if each == name or fault == "blacks out"]:
            events.lose_memory(shard, each, loses_power=True)
            shard.cluster.kill(each, down_for=seconds / 4)
    elif fault == "is isolated after gossip":
        world.later(world.bus.ping_seconds + 0.5, lambda: _cut(shard, name, _others_than(world, name) + operators, 30))
    elif fault == "is hidden from split replicas":
        one, *others = (each for each in shard.cluster.pods if each != name)
        _cut(shard, one, others, 30)
        _cut(shard, name, operators, 8)
        events.mark_unready(shard, name, 8)
    elif fault == "freezes":
        freeze_process(shard, shard.cluster.processes.get(name), seconds)
    elif fault == "is hidden":  # It still gossips, and its replicas fall behind.
        _cut(shard, name, operators, seconds)
        events.mark_unready(shard, name, seconds)
        shard.slow_until |= dict.fromkeys(shard.cluster.pods, world.network.now + seconds)
    else:
        _cut(shard, name, _others_than(world, name), seconds)
        if fault == "is isolated":  # The operator may get one more command through, and may return last.
            world.later(world.random.choice((0, 0.05)), lambda: _cut(shard, name, operators, seconds + 2))
    return f"{name} {fault} for {seconds:.1f} s"


def lose_primary_ahead_of_its_replicas(world):
    """Stalls a shard's replicas, and soon afterwards strikes its primary."""
    shard = choose_shard(world)
    record, seconds = shard.cluster.record, world.random.uniform(0.05, 1.5)
    if not (record and record.primary):
        return "the shard has no primary"
    name, fault = record.primary.name, world.random.choice(PRIMARY_FAULTS)
    shard.slow_until |= dict.fromkeys(shard.cluster.pods, world.network.now + seconds + 0.5)
    world.later(seconds, lambda: world.trace("EVENT", lose_primary(shard, name, fault, world)))
    return f"the replicas of {name} fall behind"


def split_leaders(world):
    """Starts a leader that cannot reach one member, while the old one, whose cache goes stale, still can."""
    shard = choose_shard(world)
    name, seconds = choose_victim(shard), world.random.uniform(5, 15)
    hidden = [other for other in _others_than(world, name) if world.random.random() < 0.5]
    for operator in world.operators:
        operator.age_cache(world.network.now + seconds)
        _cut(shard, operator.name, hidden, seconds)
    world.add_operator()
    _cut(shard, world.operators[-1].name, [name], seconds)
    events.mark_unready(shard, name, seconds)
    return f"a new leader cannot reach {name}, and the old one has a stale cache and cannot reach {hidden}"


def lose_status(world):
    shard = choose_shard(world)
    record = shard.cluster.record
    if not (record and record.bootstrapped and shard.cluster.spec.persistent):
        return "no status is lost"
    shard.lose_status()
    world.executed["loss of status"] += 1
    return f"{shard.name} loses its status"


def slow_down_replicas(world):
    shard = choose_shard(world)
    shard.slow_until |= dict.fromkeys(shard.cluster.pods, world.network.now + world.random.uniform(0.5, 4))
    return f"the replicas of {shard.name} fall behind"


def kill_leader(world):
    operator = world.operators.pop(0) if world.operators else None
    world.later(choose_duration(world) / 2, world.add_operator)
    return f"{operator and operator.name} dies"


def stall_leader(world):
    """Stalls a leader while another takes the Lease. The stalled one later continues where it stopped."""
    if world.operators:
        world.operators[-1].stalled_until = world.network.now + choose_duration(world)
    world.add_operator()
    world.executed["two leaders"] += len(world.operators) - 1
    return "a leader stalls, and another starts"


def age_cache(world):
    for operator in world.operators:
        operator.age_cache(world.network.now + choose_duration(world))
    return "the caches go stale"


def stop_api(world):
    world.stop_api_until(world.network.now + choose_duration(world))
    return "the API server stops"


crash, blackout, freeze, partition, fill_disk, lose_node, damage_files, stall_replicas = map(
    _on_a_shard,
    (
        events.crash,
        events.blackout,
        events.freeze,
        events.partition,
        events.fill_disk,
        events.lose_node,
        events.damage_files,
        overloads.stall_replicas,
    ),
)
update, ask_for_switchover, ask_for_replacement, evict = map(
    _on_a_shard, (events.update, events.ask_for_switchover, events.ask_for_replacement, events.evict)
)

MEMBER_FAULTS = (
    crash,
    crash,
    blackout,
    freeze,
    freeze,
    partition,
    isolate,
    isolate,
    split_bus,
    split_cluster,
    stall_replicas,
    lose_primary_ahead_of_its_replicas,
    lose_primary_ahead_of_its_replicas,
    split_leaders,
    lose_status,
    fill_disk,
    lose_node,
    damage_files,
)
OPERATOR_FAULTS = (kill_leader, stall_leader, age_cache, stop_api)
PLANNED = (change_shards, update, ask_for_switchover, ask_for_replacement, evict, slow_down_replicas)
