"""Measures how long writes through the Service stop after a kill, a switchover, or the loss of the primary's node."""

import os
import signal
import statistics
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

from hack.bench import baselines
from hack.bench.lab import Lab, show
from hack.bench.report import Baseline, Row
from hack.infra.products import OPERATOR, leading_pod
from hack.testkit.group import Group
from hack.testkit.handle import eventually
from hack.testkit.writer import Writer
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import dig, uid_of

NodeFault = Callable[[str], AbstractContextManager[None]]


def kill(lab: Lab) -> Iterator[Row]:
    """Measures the outage after SIGKILL to the primary. The baselines are Sentinel and a bare Service patch."""
    for engine in lab.engines:
        with lab.group(engine) as group:
            ours, bare = _compare_with_selector_patch(lab, group, kill_primary)
            sentinels = {
                baselines.sentinel_title(s): partial(baselines.kill_behind_sentinel, lab, group, s) for s in (1, 5)
            }
            quick, usual = lab.medians(lab.slow_rounds, sentinels)
        for baseline in (quick, usual, bare):
            yield Row(f"Write outage when the primary is killed, {engine}", ours.value, "s", baseline)


def switchover(lab: Lab) -> Iterator[Row]:
    """Measures the outage of a switchover. The baseline is a bare Service patch."""
    for engine in lab.engines:
        with lab.group(engine) as group:
            ours, bare = _compare_with_selector_patch(lab, group, _switch_over)
        yield Row(f"Write outage in a switchover, {engine}", ours.value, "s", bare)


def freeze(lab: Lab) -> Iterator[Row]:
    """Measures the outage when the primary's node freezes. The baseline is Sentinel."""
    return _lose_node(lab, lab.cluster.frozen, "freezes")


def cut(lab: Lab) -> Iterator[Row]:
    """Measures the outage when the primary's node is cut off from the network. The baseline is Sentinel."""
    return _lose_node(lab, lab.cluster.cut_off, "is cut off")


def silent(lab: Lab) -> Iterator[Row]:
    """Measures the longest outage when the primary's node is frozen or cut off from the network."""

    def one_round(group: Group, fault: NodeFault, with_leader: bool) -> float:
        return _outage_during(lab, group, fault(_place_primary(group, with_leader)))

    for engine in lab.engines:
        with lab.group(engine) as group:
            for how, fault in (("frozen", lab.cluster.frozen), ("cut off", lab.cluster.cut_off)):
                for with_leader in (False, True):
                    node = "the node of the primary and the operator's leader" if with_leader else "the primary's node"
                    title = f"Longest outage with {node} {how}, {engine}"
                    yield Row(title, lab.longest(lab.rounds, title, partial(one_round, group, fault, with_leader)), "s")


def kill_primary(
    lab: Lab, group: Group, cue: Callable[[], object] = lambda: None, client: Writer | None = None
) -> float:
    """Kills the primary under load once `cue` returns. Returns the outage after the group has recovered."""
    victim, epoch = group.primary, group.epoch
    pid = lab.cluster.pid_of(group.namespace, victim)
    with client or group.writer() as writer:
        writer.wait_for_writes()
        cue()
        os.kill(pid, signal.SIGKILL)
        writer.wait_for_writes()
    lab.expect_none(writer.result().lost_confirmed, "confirmed writes were lost in a kill")
    recreate_pod(group, victim)
    group.wait_until_ready(after_epoch=epoch)
    return writer.longest_outage()


def recreate_pod(group: Group, member: str) -> None:
    """Replaces a member's pod, because the kubelet waits longer after each crash of the same pod."""
    pod = group.children(POD)[member]
    group.kube.delete(POD, group.namespace, member)
    eventually(lambda: uid_of(group.child(POD, member) or pod) != uid_of(pod), f"a new {member}")
    eventually(lambda: group.client(group.address_of(member)).ping(), f"{member} to sync")


def _compare_with_selector_patch(lab: Lab, group: Group, one_round: Callable[[Lab, Group], float]) -> list[Baseline]:
    patch = baselines.SelectorPatch(lab, group)
    return lab.medians(lab.rounds, {group.name: partial(one_round, lab, group), patch.title: patch})


def _lose_node(lab: Lab, fault: NodeFault, happens: str) -> Iterator[Row]:
    engine, both = lab.engines[0], f"the node of the primary and the operator's leader {happens}"
    with lab.group(engine) as group:
        alone, sentinel = _lose_both_primaries(lab, group, fault, 5, with_leader=False)
        yield Row(f"Write outage when the primary's node {happens}, {engine}", alone, "s", sentinel)
        ours, sentinel = _lose_both_primaries(lab, group, fault, 5, with_leader=True)
        for baseline in (sentinel, Baseline("Keelhold, with its leader elsewhere", alone)):
            yield Row(f"Write outage when {both}, {engine}", ours, "s", baseline)
        ours, sentinel = _lose_both_primaries(lab, group, fault, 2, with_leader=True)
        yield Row(f"The same with afterSeconds 2, when the node {happens}, {engine}", ours, "s", sentinel)


def _lose_both_primaries(
    lab: Lab, group: Group, fault: NodeFault, after_seconds: int, *, with_leader: bool
) -> tuple[float, Baseline]:
    """Returns Keelhold's median outage and Sentinel's. Both primaries are on one node, so they get the same fault."""
    group.edit(failover={"afterSeconds": after_seconds})
    title, ours, theirs = baselines.sentinel_title(after_seconds), [], []
    for _ in range(lab.slow_rounds):
        node = _place_primary(group.wait_until_ready(), with_leader)
        with (
            baselines.sentinel_beside(lab, group, after_seconds, node) as pods,
            baselines.SentinelWriter(pods) as baseline,
        ):
            ours.append(_outage_during(lab, group, fault(node), baseline))
        theirs.append(baseline.longest_outage())
    show(group.name, ours)
    show(title, theirs)
    return statistics.median(ours), Baseline(title, statistics.median(theirs))


def _switch_over(lab: Lab, group: Group) -> float:
    epoch, successor = group.epoch, group.replicas[0]
    with group.writer() as writer:
        writer.wait_for_writes()
        group.switch_over(successor)
        writer.wait_for_writes()
    group.wait_until_ready(after_epoch=epoch)
    lab.expect_none(writer.result().lost_acknowledged, "acknowledged writes were lost in a switchover")
    return writer.longest_outage()


def _outage_during(lab: Lab, group: Group, fault: AbstractContextManager[None], *others: Writer) -> float:
    old, epoch = group.primary, group.epoch
    with group.writer() as writer:
        for each in (writer, *others):
            each.wait_for_writes(500)
        with fault:
            eventually(lambda: group.routed_to() != old, "the Service to move", pause=0.5)
            for each in (writer, *others):
                each.wait_for_writes()
    group.wait_until_ready(after_epoch=epoch)
    lab.expect_none(writer.result().lost_confirmed, "confirmed writes were lost with an unresponsive node")
    return writer.longest_outage()


def _place_primary(group: Group, with_leader: bool) -> str:
    """Moves the primary onto or off the node of the operator's leader, and returns the primary's node."""
    node = dig(group.kube.get(POD, OPERATOR.namespace, leading_pod(group.kube)), "spec", "nodeName")
    fitting = {m["name"]: m["node"] for m in group.status("members") if (m["node"] == node) == with_leader}
    if group.primary not in fitting:
        epoch = group.epoch
        group.switch_over(min(fitting))
        group.wait_until_ready(after_epoch=epoch)
    return str(fitting[group.primary])
