"""Gives tests and tools a user's view of a RedisCluster: its shards, its slots, and cluster clients for it."""

import os
import subprocess
from dataclasses import dataclass
from typing import Any, Self

import redis
from redis.backoff import ConstantBackoff
from redis.cluster import ClusterNode
from redis.retry import Retry

from hack.testkit.group import Group
from hack.testkit.handle import Handle, eventually
from hack.testkit.writer import RedirectedWriter
from hack.toolchain import tools
from keelhold.api.base import Kind
from keelhold.api.cluster import RedisCluster
from keelhold.redis import names
from keelhold.runtime.kinds import POD, SECRET, SERVICE
from keelhold.runtime.objects import condition_of, dig
from keelhold.runtime.secrets import value_of


@dataclass(frozen=True)
class ShardGroup(Group):
    """A handle on one shard. It uses the Secrets of its cluster."""

    def child(self, kind: Kind, name: str) -> Any:
        is_own_secret = kind == SECRET and name.startswith(f"{self.name}-")
        return super().child(kind, name.replace(self.name, names.owner_of(self.name), 1) if is_own_secret else name)


@dataclass(frozen=True)
class Sharded(Handle):
    """A handle on one RedisCluster object. Each method reads the current state from the API server."""

    kind: Kind = RedisCluster.kind

    def wait_until_ready(self, timeout: float = 200) -> Self:
        """Waits until the cluster is Healthy for its current spec, and the roles of every shard are settled."""
        self.wait_for("Healthy", timeout)
        for shard in self.shards():
            shard.wait_until_ready()
        self.wait_for("Healthy", timeout)
        return self

    def shard(self, index: int) -> ShardGroup:
        return ShardGroup(self.kube, self.namespace, names.shard(self.name, index))

    def shards(self) -> list[ShardGroup]:
        return [ShardGroup(self.kube, self.namespace, each["name"]) for each in self.status("shards") or ()]

    def slot_counts(self) -> list[int]:
        return [each["slotCount"] for each in self.status("shards")]

    @property
    def password(self) -> str:
        return value_of(self.child(SECRET, names.connection_secret(self.name)), "password")

    def service_address(self) -> str:
        return str(dig(self.child(SERVICE, f"{self.name}-cluster"), "spec", "clusterIP"))

    def addresses(self) -> list[str]:
        """Returns the IP addresses of the members whose pods are Ready."""
        pods = (pod for pod in self.children(POD).values() if condition_of(pod, "Ready").get("status") == "True")
        return [address for pod in pods if (address := dig(pod, "status", "podIP"))]

    def client(self, *hosts: str, **overrides: Any) -> redis.RedisCluster:
        """Returns a cluster client without TLS, which starts from `hosts` or else from every member."""
        known = list(hosts) or eventually(self.addresses, "a member to be Ready")
        nodes = [ClusterNode(host, names.PORT) for host in known]
        timing = {"socket_timeout": 5, "socket_connect_timeout": 1, "retry": Retry(ConstantBackoff(0.02), 3)}
        options: Any = {"password": self.password, "protocol": 2, "decode_responses": True, **timing, **overrides}
        return redis.RedisCluster(startup_nodes=nodes, dynamic_startup_nodes=False, **options)

    def writer(self) -> RedirectedWriter:
        """Returns a writer without TLS, which starts from the addresses that the members have now."""
        addresses = self.addresses()
        return RedirectedWriter(lambda: addresses, self.password)

    def reshard(self, shards: int, timeout: float = 600) -> None:
        """Changes the number of shards, and waits until the slots have moved."""
        self.edit(shards=shards)
        self.wait_until_ready(timeout)

    def check(self) -> str:
        """Returns the output of `valkey-cli --cluster check`. Raises `CalledProcessError` if it finds a problem."""
        program, member = tools.VALKEY.ensure() / "bin/valkey-cli", f"{self.addresses()[0]}:{names.PORT}"
        environment = os.environ | {"REDISCLI_AUTH": self.password}
        done = subprocess.run([program, "--cluster", "check", member], env=environment, capture_output=True, text=True)
        if done.returncode:
            raise subprocess.CalledProcessError(done.returncode, f"valkey-cli --cluster check:\n{done.stdout}")
        return done.stdout
