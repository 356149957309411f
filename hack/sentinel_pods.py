"""Servers behind Sentinel as pods, set up by hand: a source for imports, and a rival for the benchmark."""

import secrets
from dataclasses import dataclass, field
from typing import Any, Self

import redis

from hack.group import connect
from hack.handle import eventually
from hack.kube import Kube
from hack.sentinel import MASTER_NAME, SENTINEL_PORT, sentinel_config
from keelhold.api.base import Json
from keelhold.runtime.kinds import POD, SECRET, SERVICE
from keelhold.runtime.objects import dig
from keelhold.workloads.security import RESTRICTED, pod_security


@dataclass
class SentinelPods:
    """A server and a Sentinel on each node, behind the Service `<name>`. The first server is the primary."""

    kube: Kube
    namespace: str
    name: str
    image: str
    nodes: tuple[str, ...]
    password: str = field(default_factory=lambda: secrets.token_hex(12))

    def start(self, down_after_ms: int) -> Self:
        common = ["appendonly yes", 'save ""', "repl-diskless-sync-delay 0", "protected-mode no"]
        common += [f"requirepass {self.password}", f"masterauth {self.password}"]
        primary = self.run_pod(f"{self.name}-0", self.nodes[0], common)
        for number, node in enumerate(self.nodes[1:], 1):
            self.run_pod(f"{self.name}-{number}", node, [*common, f"replicaof {primary} 6379"])
        replicas = len(self.nodes) - 1
        eventually(lambda: str(self.client(primary).info()).count("'online'") == replicas, "the replicas")
        lines = sentinel_config(primary, 6379, self.password, len(self.nodes) // 2 + 1, down_after_ms)
        self.sentinels = [
            self.run_pod(f"{self.name}-sentinel-{number}", node, [f"port {SENTINEL_PORT}", *lines], "--sentinel")
            for number, node in enumerate(self.nodes)
        ]
        spec = {"selector": {"sentinel-of": self.name}, "ports": [{"port": SENTINEL_PORT}]}
        self.kube.create(SERVICE, self.namespace, self.name, metadata={"labels": {"part-of": self.name}}, spec=spec)
        for address in self.sentinels:
            eventually(lambda a=address: self._knows_all(a), "each Sentinel to know the rest")  # type: ignore[misc]
        return self

    def remove(self) -> None:
        flags = ("-n", self.namespace, "-l", f"part-of={self.name}", "--grace-period=1")
        self.kube.kubectl("delete", "pods,services,secrets", *flags)

    def client(self, address: str | None = None) -> "redis.Redis":
        """By default of the primary, as a Sentinel names it."""
        return connect(address or self.primary(), None, self.password)

    def primary(self) -> str:
        with connect(self.sentinels[-1], None, None, SENTINEL_PORT) as sentinel:
            found: Any = sentinel.execute_command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER_NAME)
        return str(found[0])

    def run_pod(self, name: str, node: str, lines: list[str], *flags: str) -> str:
        """Returns its address. It is never restarted, so that a failover is what ends an outage."""
        program = "valkey-server" if "valkey" in self.image else "redis-server"
        labels = {"part-of": self.name} | ({"sentinel-of": self.name} if flags else {})
        self.kube.create(
            SECRET, self.namespace, name, metadata={"labels": labels}, stringData={"conf": "\n".join(lines)}
        )
        container = {
            "name": "server",
            "image": self.image,
            "command": ["sh", "-c", f"cd /data && cat /conf/conf >conf && exec {program} conf {' '.join(flags)}"],
            "securityContext": RESTRICTED,
            "volumeMounts": [{"name": "data", "mountPath": "/data"}, {"name": "conf", "mountPath": "/conf"}],
        }
        volumes = [{"name": "data", "emptyDir": {}}, {"name": "conf", "secret": {"secretName": name}}]
        spec: Json = {"nodeName": node, "restartPolicy": "Never", "securityContext": pod_security(999)}
        spec |= {"containers": [container], "volumes": volumes}
        self.kube.create(POD, self.namespace, name, metadata={"labels": labels}, spec=spec)
        return str(eventually(lambda: dig(self.kube.get(POD, self.namespace, name), "status", "podIP"), name))

    def _knows_all(self, address: str) -> bool:
        with connect(address, None, None, SENTINEL_PORT) as sentinel:
            state, replicas = sentinel.sentinel_master(MASTER_NAME), sentinel.sentinel_slaves(MASTER_NAME)
        linked = sum(each["master-link-status"] == "ok" for each in replicas)
        return bool(state["num-other-sentinels"] == linked == len(self.nodes) - 1)
