"""Measures the baselines for write outages: a Sentinel failover, and the minimum time that moving a Service takes."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from redis import RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import Sentinel

from hack.bench.lab import Lab
from hack.testkit.group import Group
from hack.testkit.sentinel import MASTER_NAME, SENTINEL_PORT
from hack.testkit.sentinel_pods import SentinelPods
from hack.testkit.server_pods import ServerPods
from hack.testkit.writer import Writer
from keelhold.runtime.kinds import SERVICE


class SentinelEndpoint(NamedTuple):
    """The addresses that answer the Sentinel protocol, and the password of the servers behind them."""

    sentinels: list[str]
    password: str


class SentinelWriter(Writer):
    """A `Writer` that asks redis-py's Sentinel client for the primary before each connection."""

    def __init__(self, pods: SentinelPods | SentinelEndpoint) -> None:
        super().__init__("", pods.password)
        patience = {"socket_timeout": 0.25, "socket_connect_timeout": 0.25, "retry": Retry(NoBackoff(), 0)}
        # The Sentinel on the primary's node is asked last, because that node is the one that fails.
        addresses = [(address, SENTINEL_PORT) for address in reversed(pods.sentinels)]
        self._sentinels = Sentinel(addresses, sentinel_kwargs=patience)

    def _locate(self) -> tuple[str, int]:
        try:
            host, port = self._sentinels.discover_master(MASTER_NAME)
        except RedisError as error:
            raise ConnectionError(error) from None
        return host, port


def sentinel_title(down_after: int) -> str:
    return f"Sentinel, down-after {down_after} s"


@contextmanager
def sentinel_beside(lab: Lab, group: Group, down_after: int, primary_node: str) -> Iterator[SentinelPods]:
    """Runs servers and Sentinels in the group's namespace during the block.

    Each round needs new pods, because Sentinel is slower for a while after a fault.
    """
    nodes = tuple(sorted(lab.cluster.nodes, key=lambda node: node != primary_node))
    pods = SentinelPods(lab.kube, group.namespace, f"rival-{secrets.token_hex(2)}", group.status("image"), nodes)
    try:
        yield pods.start(down_after * 1000)
    finally:
        pods.remove()


def kill_behind_sentinel(lab: Lab, group: Group, down_after: int) -> float:
    """Kills a primary that Sentinel manages, and returns the write outage in seconds."""
    with sentinel_beside(lab, group, down_after, lab.cluster.nodes[0]) as pods, SentinelWriter(pods) as writer:
        writer.wait_for_writes()
        lab.cluster.kill(pods.namespace, f"{pods.name}-0")
        writer.wait_for_writes()
    return writer.longest_outage()


class SelectorPatch:
    """Measures the outage of only changing a Service's selector, with two unrelated servers.

    Each call makes the selected server reject writes, and at once points the Service at the other server.
    """

    title = "Only patching a Service's selector"

    def __init__(self, lab: Lab, group: Group) -> None:
        self._pods = pods = ServerPods(lab.kube, group.namespace, "bare", group.status("image"), lab.cluster.nodes)
        self._clients, self._selected = [pods.client(pods.run_server(number)) for number in (0, 1)], 0
        spec = {"selector": {"pod": "bare-0"}, "ports": [{"port": 6379}], "publishNotReadyAddresses": True}
        self._address = lab.kube.create(SERVICE, group.namespace, "bare", spec=spec)["spec"]["clusterIP"]

    def __call__(self) -> float:
        pods, old, self._selected = self._pods, self._selected, 1 - self._selected
        self._clients[self._selected].config_set("min-replicas-to-write", "0")
        with Writer(self._address, pods.password, quorum=0) as writer:
            writer.wait_for_writes()
            self._clients[old].config_set("min-replicas-to-write", "1")
            pods.kube.patch(SERVICE, pods.namespace, "bare", {"spec": {"selector": {"pod": f"bare-{self._selected}"}}})
            writer.wait_for_writes()
        return writer.longest_outage()
