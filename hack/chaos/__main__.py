"""Runs `make chaos`, which injects random faults under load, and checks the outcome.

The run fails if a confirmed write is lost, or if a primary is replaced although it was able to serve.
"""

import argparse
import random
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise

from hack.chaos import sharded
from hack.chaos.faults import FAULTS, Scene
from hack.chaos.overloads import MAXCLIENTS, OVERLOADS, SURVIVABLE
from hack.chaos.recovery import RECOVERY_SECONDS, replicates
from hack.deploy import targets
from hack.infra.kube import NAMESPACE, Kube
from hack.tasks import exit_with
from hack.testkit.group import Group
from hack.testkit.handle import eventually
from hack.testkit.writer import Writer
from keelhold.runtime.errors import ApiError
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import dig

_PAUSE = 0.02


def chaos(minutes: float, seed: int, engines: Sequence[str]) -> int:
    """Runs one group for each engine under faults. Returns 1 if the run has failed, and otherwise 0."""
    cluster = targets.under_test()
    kube, namespace = Kube(cluster.kubeconfig), f"chaos-{secrets.token_hex(3)}"
    kube.create(NAMESPACE, None, namespace)
    groups = [
        Group(kube, namespace, engine.lower()).create(size=3, engine=engine, config={"maxclients": MAXCLIENTS})
        for engine in engines
    ]
    print(f"Seed {seed}, for {minutes:g} minutes, in the namespace {namespace}", flush=True)
    with ExitStack() as stack:
        limit = minutes * 60 + 2 * RECOVERY_SECONDS
        writers = {group: stack.enter_context(_clients(group.wait_until_ready(), limit)) for group in groups}
        started = time.monotonic()
        try:
            faults, needless = _inject_faults(Scene(cluster, kube, groups, random.Random(seed)), started, minutes * 60)
            for group, clients in writers.items():
                clients[f"{group.name}-rw"].wait_for_writes()
            print(f"\n{faults} faults, and every group is healthy again")
            print(f"{needless} primaries were replaced although they were able to serve")
        finally:  # Report even after an error, because only this process knows which writes were confirmed.
            stack.close()
            lost = sum(_report(group, clients, started) for group, clients in writers.items())
    if lost or needless:
        return 1  # The namespace is kept for investigation.
    kube.delete(NAMESPACE, None, namespace)
    return 0


def _inject_faults(scene: Scene, started: float, seconds: float) -> tuple[int, int]:
    """Injects one fault after another, and waits for recovery after each.

    Returns the number of faults, and the number of primaries that were replaced under an overload that they survived.
    """
    count, needless, weights = 0, 0, FAULTS | OVERLOADS
    while (elapsed := time.monotonic() - started) < seconds:
        (fault,) = scene.chance.choices(list(weights), list(weights.values()))
        epochs = {group: group.epoch for group in scene.groups}
        done = fault(scene)
        count += len(done)
        print(f"{elapsed:7.1f} s  {'; '.join(done)}", flush=True)
        for group in scene.groups:
            eventually(lambda g=group: _has_recovered(g), f"{group.name} to recover", RECOVERY_SECONDS)  # type: ignore[misc]
            if fault in SURVIVABLE and group.epoch != epochs[group]:
                print(
                    f"           The primary of {group.name} was replaced, although it was able to serve.", flush=True
                )
                needless += 1
    return count, needless


def _has_recovered(group: Group) -> bool:
    return replicates(group) and group.is_ready()


@contextmanager
def _clients(group: Group, limit: float) -> Iterator[dict[str, Writer]]:
    """Runs one writer through the Service, and one for each member that follows the address of the member's pod."""
    addresses = {f"{group.name}-rw": group.service_address()} | {
        name: group.address_of(name) for name in group.children(POD)
    }
    writers = {name: Writer(address, group.password, pause=_PAUSE, limit=limit) for name, address in addresses.items()}
    done = threading.Event()

    def follow() -> None:
        while not done.wait(1):
            with suppress(ApiError):
                for name, pod in group.children(POD).items():
                    writers[name].address = (dig(pod, "status", "podIP") or writers[name].address[0], 6379)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    with ExitStack() as stack:
        stack.callback(follower.join)
        stack.callback(done.set)
        for writer in writers.values():
            stack.enter_context(writer)
        yield writers


def _report(group: Group, writers: dict[str, Writer], started: float) -> int:
    """Prints each writer's results, and returns the number of confirmed writes that were lost."""
    lost = 0
    for name, writer in writers.items():
        writer.address = (group.service_address(), 6379)
        result = writer.result()
        lost += result.lost_confirmed
        print(
            f"{name}: {result.acknowledged:,} acknowledged, {result.lost_acknowledged:,} of them lost; "
            f"{result.confirmed:,} confirmed, {result.lost_confirmed:,} of them lost"
        )
        if name.endswith("-rw"):
            direct = sorted(at for other in writers.values() if other is not writer for at in other.acknowledged_at())
            print("  outages:", ", ".join(_describe(*outage, started, direct) for outage in result.outages))
    return lost


def _describe(began: float, length: float, started: float, direct: list[float]) -> str:
    """Describes one outage of the Service.

    If a member accepted direct writes much sooner, that is noted, because the Service was then only slow to follow.
    """
    moments = [began, *(at for at in direct if began < at < began + length), began + length]
    unwritable = max(later - earlier for earlier, later in pairwise(moments))
    aside = f" ({unwritable:.2f} s on the members themselves)" if length - unwritable > 1 else ""
    return f"{length:.2f} s at {began - started:.0f}{aside}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--engines", nargs="+", choices=("Valkey", "Redis"), default=("Valkey", "Redis"))
    parser.add_argument("--sharded", action="store_true", help="use RedisClusters, whose slots keep moving")
    options = parser.parse_args()
    run = sharded.chaos if options.sharded else chaos
    exit_with(lambda: run(options.minutes, options.seed, options.engines))
