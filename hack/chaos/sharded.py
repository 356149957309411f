"""Runs `make chaos ARGS=--sharded`, which injects each fault while the slots of a RedisCluster are moving."""

import random
import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial

from hack.chaos.faults import FAULTS, Scene
from hack.chaos.recovery import RECOVERY_SECONDS, replicates
from hack.deploy import targets
from hack.infra.kube import NAMESPACE, Kube
from hack.testkit.group import Group
from hack.testkit.handle import eventually
from hack.testkit.sharded import Sharded
from hack.testkit.writer import RedirectedWriter
from keelhold.runtime.errors import ApiError, Unreachable
from keelhold.runtime.objects import is_deleting

_SHARDS = (1, 2, 3)
_PAUSE = 0.02
_REVERSAL_CHANCE = 0.15
# A shard with fewer slots could be emptied and removed before the fault reaches it.
_FEWEST_SLOTS_OF_A_SOURCE = 2048


def chaos(minutes: float, seed: int, engines: Sequence[str]) -> int:
    """Runs one RedisCluster for each engine under faults. Returns 1 if a confirmed write is lost, and otherwise 0."""
    cluster, chance = targets.under_test(), random.Random(seed)
    kube, namespace = Kube(cluster.kubeconfig), f"chaos-{secrets.token_hex(3)}"
    kube.create(NAMESPACE, None, namespace)
    clusters = [Sharded(kube, namespace, engine.lower()).create(shards=2, size=3, engine=engine) for engine in engines]
    print(f"Seed {seed}, for {minutes:g} minutes, in the namespace {namespace}", flush=True)
    with ExitStack() as stack:
        limit = minutes * 60 + 3 * RECOVERY_SECONDS
        writers = {each: stack.enter_context(_writer(each.wait_until_ready(), limit)) for each in clusters}
        started, count = time.monotonic(), 0
        while (elapsed := time.monotonic() - started) < minutes * 60:
            shards = [eventually(partial(_moving_shard, each, chance), "slots to move", 300) for each in clusters]
            (fault,) = chance.choices(list(FAULTS), list(FAULTS.values()))
            done = fault(Scene(cluster, kube, shards, chance))
            count += len(done)
            print(f"{elapsed:7.1f} s  {'; '.join(done)}", flush=True)
            for each in clusters:
                eventually(partial(_has_recovered, each), f"{each.name} to recover", RECOVERY_SECONDS)
        for each, writer in writers.items():
            each.wait_until_ready(RECOVERY_SECONDS).check()
            writer.wait_for_writes()
    print(f"\n{count} faults, and every cluster passes `valkey-cli --cluster check`")
    if sum(_report(each, writer, started) for each, writer in writers.items()):
        return 1  # The namespace is kept for investigation.
    kube.delete(NAMESPACE, None, namespace)
    return 0


def _writer(sharded: Sharded, limit: float) -> RedirectedWriter:
    address = sharded.service_address()
    return RedirectedWriter(lambda: [address], sharded.password, pause=_PAUSE, limit=limit)


def _moving_shard(sharded: Sharded, chance: random.Random) -> Group | None:
    """Returns the source or the target of a move under way. Changes the number of shards if nothing is left to move."""
    body = sharded.body()
    assert body
    wanted, status = body["spec"]["shards"], body["status"]
    if status["observedGeneration"] != body["metadata"]["generation"]:
        return None
    records = {shard: shard.status("roles", "slots") or {} for shard in sharded.shards()}
    target = next((shard for shard, record in records.items() if record.get("arriving")), None)
    if not status.get("resharding") or (target and chance.random() < _REVERSAL_CHANCE):
        sharded.edit(shards=(wanted := chance.choice([count for count in _SHARDS if count != wanted])))
        print(f"           {sharded.name} changes to {wanted} shards", flush=True)
    if target is None:
        return None
    safe = {each["name"] for each in status["shards"] if each["slotCount"] > _FEWEST_SLOTS_OF_A_SOURCE}
    pair = [shard for shard in records if shard == target or shard.name in safe & {records[target]["peer"]}]
    victim = chance.choice(pair)
    return victim if len(victim.replicas) == 2 else None


def _has_recovered(sharded: Sharded) -> bool:
    """True if every shard that is still wanted has all its members, and they have been recorded as voters."""
    with suppress(ApiError, Unreachable):
        for shard in sharded.shards():
            body = shard.body()
            if body and not is_deleting(body) and not (replicates(shard) and shard.is_ready()):
                return False
        return True
    return False


def _report(sharded: Sharded, writer: RedirectedWriter, started: float) -> int:
    """Prints the writer's results, and returns the number of confirmed writes that were lost."""
    result = writer.result()
    print(
        f"{sharded.name}: {result.acknowledged:,} acknowledged, {result.lost_acknowledged:,} of them lost; "
        f"{result.confirmed:,} confirmed, {result.lost_confirmed:,} of them lost"
    )
    long = (f"{length:.1f} s at {began - started:.0f}" for began, length in result.outages if length > 1)
    print("  outages of more than 1 s:", ", ".join(long))
    return result.lost_confirmed
