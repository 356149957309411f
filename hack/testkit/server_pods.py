"""Runs servers as plain pods without the operator, as a source for imports and as baselines for the benchmarks."""

import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import redis

from hack.infra.kube import Kube
from hack.testkit.group import connect
from hack.testkit.handle import eventually
from keelhold.api.base import Json
from keelhold.runtime.kinds import CLAIM, POD, SECRET
from keelhold.runtime.objects import dig
from keelhold.workloads.security import RESTRICTED, pod_security

_DIRECTIVES = ("appendonly yes", 'save ""', "repl-diskless-sync-delay 0")


@dataclass
class ServerPods:
    """A set of servers in plain pods. The pods are never restarted, so only a failover can end an outage."""

    kube: Kube
    namespace: str
    name: str
    image: str
    nodes: tuple[str, ...]
    password: str = field(default_factory=lambda: secrets.token_hex(12))
    resources: Json = field(default_factory=dict)
    volume_size: str | None = None
    """The size of each server's PVC. If it is None, the data is in an emptyDir."""

    def start_replicated(self, directives: Sequence[str] = _DIRECTIVES) -> str:
        """Starts a server on each node, and returns the address of the first, which is the primary."""
        primary = self.run_server(0, directives)
        with ThreadPoolExecutor() as pool:
            following = [*directives, f"replicaof {primary} 6379"]
            replicas = list(pool.map(lambda number: self.run_server(number, following), range(1, len(self.nodes))))
        eventually(lambda: str(self.client(primary).info()).count("'online'") == len(replicas), "the replicas")
        return primary

    def run_server(self, number: int, directives: Sequence[str] = ()) -> str:
        return self.run_pod(f"{self.name}-{number}", self.nodes[number], [*directives, *self.login()])

    def login(self) -> Sequence[str]:
        """Returns the directives with which the servers require the password, and give it to each other."""
        return f'requirepass "{self.password}"', f'masterauth "{self.password}"', "protected-mode no"

    def run_pod(self, name: str, node: str, lines: Sequence[str], *flags: str, **labels: str) -> str:
        """Starts a pod on `node` with these lines as its configuration file, and returns the pod's IP."""
        program = "valkey-server" if "valkey" in self.image else "redis-server"
        metadata = {"labels": {"part-of": self.name, "pod": name} | labels}
        self.kube.create(SECRET, self.namespace, name, metadata=metadata, stringData={"conf": "\n".join(lines)})
        container = {
            "name": "server",
            "image": self.image,
            "command": ["sh", "-c", f"cd /data && cat /conf/conf >conf && exec {program} conf {' '.join(flags)}"],
            "resources": self.resources,
            "securityContext": RESTRICTED,
            "volumeMounts": [{"name": "data", "mountPath": "/data"}, {"name": "conf", "mountPath": "/conf"}],
        }
        volumes = [{"name": "data"} | self._volume(name, metadata), {"name": "conf", "secret": {"secretName": name}}]
        spec: Json = {"nodeSelector": {"kubernetes.io/hostname": node}, "restartPolicy": "Never"}
        spec |= {"securityContext": pod_security(999), "containers": [container], "volumes": volumes}
        self.kube.create(POD, self.namespace, name, metadata=metadata, spec=spec)
        return str(eventually(lambda: dig(self.kube.get(POD, self.namespace, name), "status", "podIP"), name))

    def client(self, address: str) -> "redis.Redis":
        return connect(address, None, self.password)

    def remove(self) -> None:
        flags = ("-n", self.namespace, "-l", f"part-of={self.name}", "--grace-period=1")
        self.kube.kubectl("delete", "pods,services,secrets,persistentvolumeclaims", *flags)

    def _volume(self, name: str, metadata: Json) -> Json:
        if self.volume_size is None:
            return {"emptyDir": {}}
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": self.volume_size}}}
        self.kube.create(CLAIM, self.namespace, name, metadata=metadata, spec=spec)
        return {"persistentVolumeClaim": {"claimName": name}}
