"""`make bench`: the write outage through the Service when the primary is killed, and when it hands over."""

import argparse
import os
import secrets
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from hack.bench_faults import heavy_load, silent_nodes
from hack.group import Group
from hack.handle import eventually
from hack.kube import NAMESPACE, Kube
from hack.localcluster import faults
from hack.tasks import exit_with
from hack.writer import Result
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import uid_of

# kube-proxy syncs at most once a second. A kill right after the last round's churn would measure that.
_QUIET_SECONDS = 2


def kill_primary(group: Group) -> Result:
    """One kill under load. It returns with the group whole again."""
    victim, epoch = group.primary, group.epoch
    with group.writer() as writer:
        writer.wait_for_writes()
        faults.kill(group.namespace, victim)
        eventually(lambda: group.epoch > epoch, "the failover")
        writer.wait_for_writes()
    result = writer.result()
    # A new pod, because the kubelet waits longer after each crash of the same one.
    pod = group.children(POD)[victim]
    group.kube.delete(POD, group.namespace, victim)
    eventually(lambda: uid_of(group.child(POD, victim) or pod) != uid_of(pod), f"a new {victim}")
    eventually(lambda: group.admin(victim).ping(), f"{victim} to sync")
    group.wait_until_ready(after_epoch=epoch)
    return result


def switch_over(group: Group) -> Result:
    epoch = group.epoch
    with group.writer() as writer:
        writer.wait_for_writes()
        group.switch_over(group.replicas[0])
        writer.wait_for_writes()
    group.wait_until_ready(after_epoch=epoch)
    return writer.result()


def _repeat(trial: Callable[[Group], Result], group: Group, rounds: int) -> list[Result]:
    results = []
    for _ in range(rounds):
        time.sleep(_QUIET_SECONDS)
        results.append(trial(group))
    return results


def bench(rounds: int, trials: Sequence[str], engines: Sequence[str], minutes: float) -> int:
    kube, namespace = Kube(Path(os.environ["KUBECONFIG"])), f"bench-{secrets.token_hex(3)}"
    kube.create(NAMESPACE, None, namespace)
    lost = 0
    try:
        for engine in engines:
            group = Group(kube, namespace, engine.lower()).create(size=3, engine=engine).wait_until_ready()
            if "switchover" in trials:
                results = _repeat(switch_over, group, rounds)
                lost += sum(result.lost_acknowledged for result in results)
                _report(f"{engine}, switchover", results)
            if "kill" in trials:
                results = _repeat(kill_primary, group, rounds)
                lost += sum(result.lost_confirmed for result in results)
                _report(f"{engine}, killed primary", results)
            if "silent" in trials:
                lost += silent_nodes(group, rounds)
            if "load" in trials:
                lost += heavy_load(group, minutes)
            group.delete()
    finally:
        kube.delete(NAMESPACE, None, namespace)
    return 1 if lost else 0


def _report(title: str, results: list[Result]) -> None:
    outages = [result.longest_outage for result in results]
    print(f"{title}: median outage {statistics.median(outages):.3f} s over {len(outages)} rounds")
    print("  each:", *(f"{outage:.3f}" for outage in outages))
    for kind in ("confirmed", "acknowledged"):
        lost, total = (sum(getattr(result, field) for result in results) for field in (f"lost_{kind}", kind))
        print(f"  lost {lost} of {total:,} {kind} writes", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="for each engine and trial")
    parser.add_argument(
        "--trials", nargs="+", choices=("switchover", "kill", "silent", "load"), default=("switchover", "kill")
    )
    parser.add_argument("--engines", nargs="+", choices=("Valkey", "Redis"), default=("Valkey", "Redis"))
    parser.add_argument("--minutes", type=float, default=10, help="of heavy load")
    exit_with(lambda: bench(**vars(parser.parse_args())))
