"""Chooses one of the three clusters that the demo can run on, and gives the demo access to the servers there."""

import json
import os
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from hack.deploy import installer
from hack.deploy.targets import OWN_CLUSTERS, OwnCluster
from hack.infra.kube import kubectl_command
from hack.tasks import kubectl_hint
from hack.testkit import writer
from hack.testkit.backups import cluster_store
from hack.testkit.cluster import ProcessCluster
from hack.testkit.group import Group
from hack.testkit.handle import Handle, eventually
from hack.testkit.sharded import Sharded
from hack.toolchain import tools
from hack.toolchain.shell import ToolError
from keelhold.api.base import Json
from keelhold.redis.names import PORT
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import dig


class DemoCluster(ABC):
    """The operations of the demo that differ between pods and plain processes."""

    cluster: OwnCluster | ProcessCluster
    # Texts for the steps' titles: how the operator is started, and how the client reaches the primary.
    operator_step: str
    route: str

    @abstractmethod
    def provide_operator(self, image: str) -> None: ...

    @abstractmethod
    def store(self, group: Group) -> Json:
        """Returns `spec.backup.store` for the cluster's S3 server, and copies its keys to the group's namespace."""

    @abstractmethod
    def kill_under_load(self, group: Group, image: str) -> writer.Result:
        """Sends SIGKILL to the primary while a client writes, and then checks that every write still exists."""

    @abstractmethod
    def write_during(self, sharded: Sharded, image: str, change: Callable[[], None]) -> writer.Result:
        """Calls `change` while a cluster client writes, and then checks that every write still exists."""

    @abstractmethod
    def command(self, group: Group, *words: str) -> list[str]:
        """Runs a command on the primary, and returns the words of its reply."""

    @abstractmethod
    def hints(self, group: Group) -> dict[str, str]:
        """Returns commands for the user to try after the demo, by caption."""

    @property
    @abstractmethod
    def kubectl(self) -> str:
        """The command with which the user reaches the cluster."""


class InPods(DemoCluster):
    """Runs the demo in pods. All access goes through the API server, because the host may have no route to pods."""

    cluster: OwnCluster
    operator_step = "Building and deploying the operator"
    route = "through shop-rw"

    def __init__(self, cluster: OwnCluster) -> None:
        self.cluster = cluster

    def provide_operator(self, image: str) -> None:
        installer.deploy(self.cluster, image)

    def store(self, group: Group) -> Json:
        return cluster_store(group.kube, group.namespace, "demo")

    def kill_under_load(self, group: Group, image: str) -> writer.Result:
        return self._write_from_pod(group, image, lambda: self.cluster.kill(group.namespace, group.primary))

    def write_during(self, sharded: Sharded, image: str, change: Callable[[], None]) -> writer.Result:
        return self._write_from_pod(sharded, image, change, "--sharded")

    def _write_from_pod(self, group: Handle, image: str, action: Callable[[], None], *flags: str) -> writer.Result:
        """Runs the client in a pod, like an application. The pod uses the operator's image, which has Python."""
        name = f"writer-{int(time.time())}"
        group.kube.create(POD, group.namespace, name, spec=_client_pod(group, image))
        try:
            eventually(lambda: dig(group.child(POD, name), "status", "phase") == "Running", "the client's pod")
            python = ("python", "-c", Path(writer.__file__).read_text(), *flags)
            command = kubectl_command(self.cluster.kubeconfig, "exec", "-i", "-n", group.namespace, name, "--", *python)
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
                if client.stdout and client.stdout.readline():
                    action()
                report, _ = client.communicate()
            if client.returncode:
                raise ToolError("the client failed")
            return writer.Result(**json.loads(report))
        finally:
            group.kube.delete(POD, group.namespace, name, gracePeriodSeconds=1)

    def command(self, group: Group, *words: str) -> list[str]:
        # The password is sent on standard input, to keep it off the command line.
        client = 'read -r REDISCLI_AUTH; export REDISCLI_AUTH; exec valkey-cli -e "$@"'
        inside = ("exec", "-i", "-n", group.namespace, group.primary, "--", "sh", "-c", client, "sh")
        return group.kube.kubectl(*inside, *words, stdin=f"{group.password}\n").split()

    def hints(self, group: Group) -> dict[str, str]:
        connect = f"{self.kubectl} exec -it shop-0 -- valkey-cli -h shop-rw --askpass"
        return _kubectl_hints(self.kubectl) | {"Connect": connect}

    @property
    def kubectl(self) -> str:
        return kubectl_hint(self.cluster)


class AsProcesses(DemoCluster):
    """Runs the demo's servers as the user's own processes, on loopback addresses."""

    cluster: ProcessCluster
    operator_step = "Checking the operator, which runs from this checkout"
    route = "to the member that shop-rw selects (there is no kube-proxy)"

    def __init__(self, cluster: ProcessCluster) -> None:
        self.cluster = cluster

    def provide_operator(self, image: str) -> None:
        self.cluster.wait_for_leader()

    def store(self, group: Group) -> Json:
        return cluster_store(group.kube, group.namespace, "demo") | {"endpoint": self.cluster.s3_endpoint}

    def kill_under_load(self, group: Group, image: str) -> writer.Result:
        with _SelectorWriter(group) as client:
            client.wait_for_writes(500)
            with group.client(group.address_of(group.primary)) as primary:
                pid = primary.info("server")["process_id"]
            os.kill(pid, signal.SIGKILL)
            client.wait_for_writes(500)
        return client.result()

    def write_during(self, sharded: Sharded, image: str, change: Callable[[], None]) -> writer.Result:
        with sharded.writer() as client:
            client.wait_for_writes(500)
            change()
            client.wait_for_writes(500)
        return client.result()

    def command(self, group: Group, *words: str) -> list[str]:
        with group.client(group.address_of(group.primary)) as primary:
            reply = primary.execute_command(*words)
        return [str(word) for word in (reply if isinstance(reply, list) else [reply])]

    def hints(self, group: Group) -> dict[str, str]:
        return _kubectl_hints(self.kubectl) | {
            "Connect": f"{tools.program('valkey-cli')} -h {group.address_of(group.primary)} --askpass",
            "Logs": f"less {self.cluster.operator_log}",
        }

    @property
    def kubectl(self) -> str:
        return f"{tools.program('kubectl')} --kubeconfig {self.cluster.kubeconfig}"


class _SelectorWriter(writer.Writer):
    """Does kube-proxy's work itself: each new connection goes to the member that the -rw Service selects."""

    def __init__(self, group: Group) -> None:
        super().__init__("", group.password)
        self._group = group

    def _locate(self) -> tuple[str, int]:
        member = self._group.routed_to()
        if not member or not (address := dig(self._group.child(POD, member), "status", "podIP")):
            raise ConnectionRefusedError("the Service selects no running member")
        return address, PORT


def choose(name: str) -> tuple[DemoCluster, str]:
    """Returns the cluster to use, and the reason for the choice.

    That is the cluster that CLUSTER names, or else a cluster that is up, or else the first that can run on this
    machine.
    """
    candidates: dict[str, DemoCluster] = {
        "kind": InPods(OWN_CLUSTERS["kind"]),
        "local": InPods(OWN_CLUSTERS["local"]),
        "processes": AsProcesses(ProcessCluster()),
    }
    if named := candidates.get(name):
        if obstacle := named.cluster.obstacle():
            raise ToolError(f"{named.cluster.title} cannot run here: {_one_line(obstacle)}")
        return named, f"CLUSTER is {name}"
    if name not in ("auto", "current"):  # The demo kills servers, so it never uses kubectl's context.
        raise ToolError(f"CLUSTER is {name!r}: use auto, kind, local or processes")
    # The other make targets prefer the clusters in the same order.
    for candidate in (candidates["local"], candidates["kind"], candidates["processes"]):
        if candidate.cluster.is_up():
            return candidate, "it is already up"
    obstacles: list[str] = []
    for candidate in candidates.values():
        if not (obstacle := candidate.cluster.obstacle()):
            return candidate, " and ".join(obstacles) or "Docker is running"
        obstacles.append(f"{candidate.cluster.title} cannot run ({_one_line(obstacle)})")
    raise ToolError("\n  ".join(["the demo needs one of three clusters, and none can run here:", *obstacles]))


def _one_line(obstacle: str) -> str:
    """Shortens an obstacle to one line. Of the local cluster's list of problems, only the first is kept."""
    heading, *entries = obstacle.split("\n  - ")
    return entries[0] if entries else heading


def _kubectl_hints(kubectl: str) -> dict[str, str]:
    return {
        "Look around": f"{kubectl} get redis,pods -o wide",
        "Password": f"{kubectl} get secret shop-connection -o jsonpath='{{.data.password}}' | base64 -d",
    }


def _client_pod(group: Handle, image: str) -> Json:
    container = {
        "name": "writer",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["sleep", "600"],
        "envFrom": [{"secretRef": {"name": f"{group.name}-connection"}}],
    }
    return {"containers": [container], "restartPolicy": "Never"}
