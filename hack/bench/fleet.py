"""One operator with many groups: what they cost while idle, and the loss of ten primaries at once."""

import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from hack import deploy
from hack.audit import Audit
from hack.bench.lab import Lab
from hack.bench.outages import renew
from hack.bench.processes import cpu_seconds, resident_megabytes
from hack.bench.report import Row
from hack.group import Group
from hack.handle import eventually
from hack.products import OPERATOR, leading_pod
from hack.writer import Writer
from keelhold.runtime.kinds import POD

_FEW, _KILLED, _MANY = 3, 10, 30
_AT_ONCE = 5  # More pods that start together would starve each other, on a small machine.
_IDLE_SECONDS = 40
_SETTLING_SECONDS = 10
# So that 90 members fit the nodes.
_SMALL = {"resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}}}


class _Cost(NamedTuple):
    milliseconds: float
    """Of CPU, each second."""
    megabytes: float
    writes: int


def idle(lab: Lab) -> Iterator[Row]:
    pid = _fresh_leader(lab)
    with lab.namespace() as namespace:
        costs = []
        for count in (_FEW, _MANY):
            _groups(lab, namespace, count)
            costs.append(_idle_cost(lab, pid))
            print(f"  {count} groups: {costs[-1]}", flush=True)
    (few, many), added = costs, _MANY - _FEW
    each = f"for each group added, from {_FEW} to {_MANY}"
    yield Row(f"Idle CPU {each}", (many.milliseconds - few.milliseconds) / added, "ms a second", at_most=2)
    yield Row(f"Memory {each}", (many.megabytes - few.megabytes) / added, "MB", at_most=0.5)
    yield Row(f"Memory with {_MANY} groups", many.megabytes, "MB", at_most=120)
    yield Row("API writes while idle, but for the Lease", few.writes + many.writes, "", at_most=0)


def many(lab: Lab) -> Iterator[Row]:
    with lab.namespace() as namespace:
        groups = _groups(lab, namespace, _KILLED)
        outage = lab.longest(min(lab.rounds, 3), "the last to be writable", partial(_kill_all, lab, groups))
    yield Row(f"Until all are writable, after {_KILLED} primaries are killed at once", outage, "s", at_most=3)


def _groups(lab: Lab, namespace: str, count: int) -> list[Group]:
    groups = [Group(lab.kube, namespace, f"group-{number}") for number in range(count)]
    for number, group in enumerate(groups):
        if number >= _AT_ONCE:
            groups[number - _AT_ONCE].wait_until_ready(timeout=600)
        if not group.body():
            group.create(size=3, engine=lab.engines[0], persistence={"size": "256Mi"}, **_SMALL)
    return [group.wait_until_ready(timeout=600) for group in groups]


def _fresh_leader(lab: Lab) -> int:
    """Python keeps the memory that earlier trials have made it take."""
    home = ("--namespace", OPERATOR.namespace)
    lab.kube.kubectl("delete", "pods", *home, "--selector", OPERATOR.pods)
    lab.kube.kubectl("wait", "pods", *home, "--selector", OPERATOR.pods, "--for=condition=Ready", "--timeout=180s")
    deploy.await_admission(lab.cluster)
    eventually(lambda: (name := leading_pod(lab.kube)) and lab.kube.get(POD, OPERATOR.namespace, name), "a leader")
    return lab.cluster.pid_of(OPERATOR.namespace, leading_pod(lab.kube))


def _idle_cost(lab: Lab, pid: int) -> _Cost:
    time.sleep(_SETTLING_SECONDS)
    audit, spent = Audit(lab.cluster.audit_log()), cpu_seconds(pid)
    time.sleep(_IDLE_SECONDS)
    return _Cost((cpu_seconds(pid) - spent) * 1000 / _IDLE_SECONDS, resident_megabytes(pid), len(audit.writes()))


def _kill_all(lab: Lab, groups: list[Group]) -> float:
    victims = {group: (group.primary, group.epoch) for group in groups}
    pids = [lab.cluster.pid_of(group.namespace, member) for group, (member, _) in victims.items()]
    with ExitStack() as stack:
        writers = [stack.enter_context(Writer(g.service_address(), g.password, pause=0.05)) for g in groups]
        for writer in writers:
            writer.wait_for_writes(3)
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        for writer in writers:
            writer.wait_for_writes(3)
    lab.expect_none(sum(writer.result().lost_confirmed for writer in writers), "confirmed writes were lost in a kill")
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(renew, victims, (member for member, _ in victims.values())))
    for group, (_, epoch) in victims.items():
        group.wait_until_ready(after_epoch=epoch)
    return max(writer.longest_outage() for writer in writers)
