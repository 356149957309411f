"""The outages that ours are measured beside: Sentinel's, and the least that any move of a Service takes."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count

from redis import RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import Sentinel

from hack.bench.lab import Lab
from hack.bench.report import Rival
from hack.group import Group
from hack.sentinel import MASTER_NAME, SENTINEL_PORT
from hack.sentinel_pods import SentinelPods
from hack.server_pods import ServerPods
from hack.writer import Writer
from keelhold.runtime.kinds import SERVICE
from keelhold.settings import Settings


class SentinelWriter(Writer):
    """The same client as ours, but before each connection it asks redis-py's Sentinel client for the primary."""

    def __init__(self, pods: SentinelPods) -> None:
        super().__init__("", pods.password)
        patience = {"socket_timeout": 0.25, "socket_connect_timeout": 0.25, "retry": Retry(NoBackoff(), 0)}
        # The primary's node last, since that is the one to fail.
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
    """New for each round, since Sentinel is slower for a while after a fault."""
    nodes = tuple(sorted(lab.cluster.nodes, key=lambda node: node != primary_node))
    pods = SentinelPods(lab.kube, group.namespace, f"rival-{secrets.token_hex(2)}", group.status("image"), nodes)
    try:
        yield pods.start(down_after * 1000)
    finally:
        pods.remove()


def sentinel_kill(lab: Lab, group: Group, down_after: int) -> Rival:
    def one_round() -> float:
        with sentinel_beside(lab, group, down_after, lab.cluster.nodes[0]) as pods, SentinelWriter(pods) as writer:
            writer.wait_for_writes()
            lab.cluster.kill(pods.namespace, f"{pods.name}-0")
            writer.wait_for_writes()
        return writer.longest_outage()

    title = sentinel_title(down_after)
    return Rival(title, lab.median(title, one_round, lab.slow_rounds))


@cache
def selector_patch(lab: Lab) -> Rival:
    """One of two unrelated servers begins to refuse writes, and at once the Service is pointed at the other."""
    with lab.namespace() as namespace:
        pods = ServerPods(lab.kube, namespace, "bare", Settings().valkey_image, lab.cluster.nodes)
        clients, turns = [pods.client(pods.run_server(number)) for number in (0, 1)], count()
        spec = {"selector": {"pod": "bare-0"}, "ports": [{"port": 6379}], "publishNotReadyAddresses": True}
        address = lab.kube.create(SERVICE, namespace, "bare", spec=spec)["spec"]["clusterIP"]

        def one_round() -> float:
            old = next(turns) % 2
            clients[1 - old].config_set("min-replicas-to-write", "0")
            with Writer(address, pods.password, quorum=0) as writer:
                writer.wait_for_writes()
                clients[old].config_set("min-replicas-to-write", "1")
                lab.kube.patch(SERVICE, namespace, "bare", {"spec": {"selector": {"pod": f"bare-{1 - old}"}}})
                writer.wait_for_writes()
            return writer.longest_outage()

        title = "A bare patch of a selector"
        return Rival(title, lab.median(title, one_round, lab.rounds))
