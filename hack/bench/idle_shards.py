"""Measures the operator's CPU use for each idle shard. The baseline is an idle Redis.

Two operator processes run at the same time, one for each kind. As in `idle`, the members are real servers on the tests'
simulated node.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from hack.bench.lab import Lab, show
from hack.bench.processes import cpu_shares
from hack.bench.report import Baseline, Row
from hack.infra.kube import Kube
from hack.infra.products import OPERATOR
from hack.testkit.group import Group
from hack.testkit.node import Node
from hack.testkit.operator_process import OperatorProcess
from hack.testkit.plane import account_kubeconfig, installed_plane, restricted_namespace
from hack.testkit.sharded import Sharded

_COUNTS = (3, 15, 30)
_SETTLING_SECONDS = 5
_IDLE_SECONDS = 60  # The watches are renewed once a minute, which would distort a shorter measurement.
_TIMEOUT_SECONDS = 900


def idle_shards(lab: Lab) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="keelhold-bench-") as folder:
        few, some, many = zip(_COUNTS, _measure(Path(folder), lab.engines[0]), strict=True)
    for (low, before), (high, after) in ((few, many), (few, some), (some, many)):
        shard, group = (1000 * (later - earlier) / (high - low) for earlier, later in zip(before, after, strict=True))
        measure = f"Idle CPU for each shard added, from {low} to {high}"
        yield Row(measure, shard, "ms a second", Baseline("For each Redis", group))


def _measure(folder: Path, engine: str) -> Iterator[list[float]]:
    """Yields the two operators' shares of a core, for each count."""
    with ExitStack() as stack:
        plane = stack.enter_context(installed_plane(folder / "plane"))
        node = stack.enter_context(Node(kube := Kube(plane.kubeconfig), folder))
        kubeconfig, pids = account_kubeconfig(plane, OPERATOR.namespace, OPERATOR.name), []
        for namespace in (restricted_namespace(kube, name) for name in ("shards", "groups")):
            flags = (f"--lease-namespace={OPERATOR.namespace}", f"--lease-name={namespace}")
            operator = OperatorProcess(
                kubeconfig, folder / f"{namespace}.log", *flags, f"--watch-namespace={namespace}"
            )
            stack.callback(operator.start().stop)
            pids.append(operator.process.pid)
        sharded = Sharded(kube, "shards", "shop").create(shards=_COUNTS[0], engine=engine)
        for count in _COUNTS:
            sharded.reshard(count, _TIMEOUT_SECONDS)
            groups = [Group(kube, "groups", f"g{number}") for number in range(count)]
            for group in [group.create(engine=engine) for group in groups if not group.body()]:
                group.wait_until_ready(timeout=_TIMEOUT_SECONDS)
            with node.resting():
                time.sleep(_SETTLING_SECONDS)
                shares = cpu_shares(pids, _IDLE_SECONDS)
            show(f"ms a second with {count} shards, and with {count} groups", [1000 * share for share in shares])
            yield shares
