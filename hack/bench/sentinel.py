"""Measures the outage that one Sentinel client sees on Keelhold and on real Sentinel, and what the sidecar costs."""

from collections.abc import Iterator
from functools import partial

from hack.bench import baselines
from hack.bench.lab import Lab
from hack.bench.outages import kill_primary
from hack.bench.processes import cpu_shares, peak_megabytes
from hack.bench.report import Row
from hack.testkit.group import Group
from keelhold.redis import names
from keelhold.runtime.kinds import POD

_DOWN_AFTER_SECONDS = 5
_IDLE_SECONDS = 20


def sentinel(lab: Lab) -> Iterator[Row]:
    for engine in lab.engines:
        with lab.group(engine, sentinel={"enabled": True}) as group:
            contenders = {
                group.name: partial(_kill, lab, group),
                baselines.sentinel_title(_DOWN_AFTER_SECONDS): partial(
                    baselines.kill_behind_sentinel, lab, group, _DOWN_AFTER_SECONDS
                ),
            }
            ours, theirs = lab.medians(lab.slow_rounds, contenders)
            yield Row(
                f"Write outage of a Sentinel client when the primary is killed, {engine}", ours.value, "s", theirs
            )
            pids = [lab.cluster.pid_of(group.namespace, pod, names.SENTINEL_CONTAINER) for pod in group.children(POD)]
            yield Row("Peak memory of a Sentinel sidecar", max(map(peak_megabytes, pids)), "MB")
            yield Row("CPU of an idle Sentinel sidecar", 1000 * max(cpu_shares(pids, _IDLE_SECONDS)), "ms a second")


def _kill(lab: Lab, group: Group) -> float:
    endpoint = baselines.SentinelEndpoint([group.service_address("sentinel")], group.password)
    return kill_primary(lab, group, client=baselines.SentinelWriter(endpoint))
