"""Runs `make demo ARGS=--sharded`: adds a shard to a RedisCluster under load, and counts the lost writes."""

from hack.demo.clusters import DemoCluster
from hack.demo.steps import Steps, console, say_what_next
from hack.infra.kube import Kube
from hack.testkit.sharded import Sharded

_SHARDS = 2


def run_on(chosen: DemoCluster, image: str) -> int:
    """Runs the steps, and returns 1 if an acknowledged write was lost."""
    steps = Steps(4)
    steps.start_cluster(chosen, image)
    sharded = Sharded(Kube(chosen.cluster.kubeconfig), "default", "orders")
    with steps.run(f"Creating the RedisCluster `orders`: {_SHARDS} shards with three members each"):
        (sharded.edit if sharded.body() else sharded.create)(shards=_SHARDS, size=3)
        before = sharded.wait_until_ready(timeout=600).slot_counts()
    with steps.run("Writing to every shard, and adding a shard"):
        result = chosen.write_during(sharded, image, lambda: sharded.reshard(_SHARDS + 1))

    console.print(f"\n  Slots        {_listed(before)} → [bold]{_listed(sharded.slot_counts())}[/]")
    console.print(f"  Longest wait [bold]{result.longest_outage:.2f} s[/], the longest gap between two writes")
    console.print(
        f"  Lost writes  [bold]{result.lost_acknowledged}[/] of {result.acknowledged:,} that were acknowledged"
    )
    hints = {
        "Look around": f"{chosen.kubectl} get redisclusters,redis,pods -o wide",
        "Reshard": f"""{chosen.kubectl} patch rediscluster orders --type merge -p '{{"spec": {{"shards": 4}}}}'""",
    }
    say_what_next(sharded.name, hints)
    return 1 if result.lost_acknowledged else 0


def _listed(counts: list[int]) -> str:
    return " + ".join(f"{count:,}" for count in counts)
