"""Runs the servers' own cluster mode in plain pods, without the operator, as the baseline for a RedisCluster."""

import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from hack.testkit.handle import eventually
from hack.testkit.server_pods import ServerPods
from hack.testkit.writer import RedirectedWriter
from hack.toolchain.tools import program
from keelhold.redis.names import PORT
from keelhold.resp.slots import even_share

_DIRECTIVES = ("cluster-enabled yes", "appendonly yes", 'save ""', "repl-diskless-sync-delay 0")


@dataclass
class StockCluster(ServerPods):
    """A cluster in which each shard has one server on every node."""

    node_timeout: float = 15
    shards: list[list[str]] = field(default_factory=list)
    """The addresses of each shard's servers. The first is that of the original primary."""

    def start(self, shards: int) -> Self:
        for index in range(shards):
            slots = even_share(index, shards)
            self._command(self.add_shard(), "CLUSTER", "ADDSLOTSRANGE", min(slots), max(slots))
        for address in self._addresses():
            eventually(lambda a=address: self.client(a).cluster("INFO")["cluster_state"] == "ok", "the slots")  # type: ignore[misc]
        return self

    def add_shard(self) -> str:
        """Starts a primary without slots and its replicas. Returns the primary's address once all servers agree."""
        with ThreadPoolExecutor() as pool:
            primary, *replicas = servers = list(pool.map(self._run_member, range(len(self.nodes))))
        self.shards.append(servers)
        for address in servers:
            eventually(partial(self._command, address, "CLUSTER", "MEET", self.shards[0][0], PORT), "a server")
        primary_id = self._command(primary, "CLUSTER", "MYID")
        for address in replicas:
            eventually(partial(self._command, address, "CLUSTER", "REPLICATE", primary_id), "the primary to be known")
        eventually(lambda: str(self.client(primary).info()).count("'online'") == len(replicas), "the replicas")
        for address in self._addresses():
            eventually(partial(self._knows_all_replicas, address), "the servers to know each other")
        return primary

    def pod_of(self, shard: int, member: int = 0) -> str:
        return f"{self.name}-{shard}-{member}"

    def writer(self) -> RedirectedWriter:
        return RedirectedWriter(self._addresses, self.password)

    def rebalance(self) -> None:
        command = ("--cluster", "rebalance", f"{self.shards[0][0]}:{PORT}", "--cluster-use-empty-masters")
        environment = os.environ | {"REDISCLI_AUTH": self.password}
        subprocess.run([program("valkey-cli"), *command], env=environment, check=True, stdout=subprocess.DEVNULL)

    def _run_member(self, member: int) -> str:
        shard, timeout = len(self.shards), f"cluster-node-timeout {self.node_timeout * 1000:.0f}"
        node = self.nodes[(shard + member) % len(self.nodes)]
        return self.run_pod(self.pod_of(shard, member), node, [*_DIRECTIVES, timeout, *self.login()])

    def _addresses(self) -> Sequence[str]:
        return [address for servers in self.shards for address in servers]

    def _knows_all_replicas(self, address: str) -> bool:
        view = self._command(address, "CLUSTER", "NODES")
        return bool(
            (view.count("master"), view.count("slave")) == (len(self.shards), len(self._addresses()) - len(self.shards))
        )

    def _command(self, address: str, *words: object) -> Any:
        with self.client(address) as client:
            return client.execute_command(*words)
