"""The clusters that the make targets can work on, behind one small interface."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from hack import storage
from hack.cache import CACHE
from hack.controlplane import CONTEXT
from hack.generate import dump_yaml
from hack.kube import Kube, kubectl
from hack.localcluster import control, faults, layout, traffic
from hack.shell import ROOT, ToolError, last_line, run, write_secret
from hack.tools import program
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import dig


class Unsupported(ToolError):
    """Something that this cluster cannot do. An e2e test that asks for it is skipped, with this message."""


class Target(ABC):
    title: str

    @property
    @abstractmethod
    def kubeconfig(self) -> Path | None:
        """None leaves it to kubectl."""

    def provide(self, image: str, dockerfile: str) -> str:
        """Gets the working tree's image to the nodes, where it can. Returns an id that changes with it."""
        return ""

    def on_network(self, command: Sequence[str]) -> list[str]:
        """The command line that runs a host program as near to the pods as it can get."""
        return list(command)


class CurrentContext(Target):
    kubeconfig = None

    def __init__(self) -> None:
        try:
            self.title = f"the context {kubectl(None, 'config', 'current-context').strip()}"
        except ToolError:
            raise ToolError("there is no cluster: run `make cluster-up`, or point kubectl at one") from None


class OwnCluster(Target):
    """A cluster that we start, and so may break. It is all that the e2e tests know of where they run."""

    context: str
    # The workers, in the zones zone-a to zone-c.
    nodes: tuple[str, ...]

    @property
    @abstractmethod
    def kubeconfig(self) -> Path: ...

    @abstractmethod
    def obstacle(self) -> str | None:
        """Why this machine cannot run it."""

    @abstractmethod
    def is_up(self) -> bool: ...

    @abstractmethod
    def up(self) -> None: ...

    @abstractmethod
    def down(self) -> None: ...

    @abstractmethod
    def kill(self, namespace: str, pod: str) -> None:
        """SIGKILL to the main process of a pod's first container."""

    @abstractmethod
    def inside(self, command: Sequence[str]) -> list[str]:
        """The command line that runs a host program where pods, Services and their names can be reached."""

    @abstractmethod
    def is_inside(self) -> bool:
        """Whether this process was started through `inside`."""

    def frozen(self, node: str) -> AbstractContextManager[None]:
        raise Unsupported(f"{self.title} cannot freeze a node")

    def cut_off(self, node: str) -> AbstractContextManager[None]:
        raise Unsupported(f"{self.title} cannot cut a node off")

    def api_stopped(self) -> AbstractContextManager[None]:
        raise Unsupported(f"{self.title} cannot stop its API server")

    def store_away(self) -> AbstractContextManager[None]:
        raise Unsupported(f"{self.title} cannot cut its S3 server off")

    def pid_of(self, namespace: str, pod: str, container: str | None = None) -> int:
        """The main process of a pod's container, by default its first, as this process can signal it."""
        raise Unsupported(f"{self.title} does not expose its containers' processes")

    def audit_log(self) -> Path:
        raise Unsupported(f"{self.title} keeps no audit log")

    def flows(self) -> set[traffic.Flow]:
        raise Unsupported(f"{self.title} does not show its nodes' connections")

    def dns_of_another_domain(self) -> tuple[str, str]:
        """The address of a DNS server, and a second domain under which it has the cluster's names."""
        raise Unsupported(f"{self.title} has only one DNS domain")

    def require_growing_volumes(self) -> None:
        raise Unsupported(f"{self.title} cannot expand a volume")


class LocalCluster(OwnCluster):
    title = "the local cluster"
    context = CONTEXT
    nodes = tuple(node.name for node in layout.NODES)
    _command = str(ROOT / "hack/cluster")

    @property
    def kubeconfig(self) -> Path:
        return Path(os.environ["KUBECONFIG"] if control.is_inside() else run(self._command, "kubeconfig").strip())

    def obstacle(self) -> str | None:
        checked = subprocess.run([self._command, "check"], capture_output=True, text=True)
        return checked.stderr.strip().removeprefix("error: ") if checked.returncode else None

    def is_up(self) -> bool:
        return control.is_running()

    def up(self) -> None:
        _show(self._command, "up")

    def down(self) -> None:
        _show(self._command, "down")

    def provide(self, image: str, dockerfile: str) -> str:
        return _show(self._command, "build", f"--file={dockerfile}", image, capture=True)

    def on_network(self, command: Sequence[str]) -> list[str]:
        return [self._command, "exec", *command]

    def kill(self, namespace: str, pod: str) -> None:
        faults.kill(namespace, pod)

    def inside(self, command: Sequence[str]) -> list[str]:
        return self.on_network(command)

    def is_inside(self) -> bool:
        return control.is_running() and control.is_inside()

    def frozen(self, node: str) -> AbstractContextManager[None]:
        return _fault(faults.freeze, faults.thaw, node)

    def cut_off(self, node: str) -> AbstractContextManager[None]:
        return _fault(faults.cut, faults.heal, node)

    def api_stopped(self) -> AbstractContextManager[None]:
        return _fault(faults.stop_api, faults.start_api)

    def store_away(self) -> AbstractContextManager[None]:
        return _fault(faults.cut_store, faults.heal_store)

    def pid_of(self, namespace: str, pod: str, container: str | None = None) -> int:
        return faults.container_pid(namespace, pod, container)

    def audit_log(self) -> Path:
        return layout.AUDIT_LOG

    def flows(self) -> set[traffic.Flow]:
        return traffic.flows()

    def dns_of_another_domain(self) -> tuple[str, str]:
        return layout.GATEWAY, layout.OTHER_DOMAIN

    def require_growing_volumes(self) -> None:
        """Its default class expands."""


class KindCluster(OwnCluster):
    title = "the kind cluster"
    context = "kind-keelhold"
    nodes = ("keelhold-worker", "keelhold-worker2", "keelhold-worker3")
    _name = "keelhold"
    _kubeconfig_inside = CACHE / "kind-kubeconfig-inside"

    @property
    def kubeconfig(self) -> Path:
        # Its own, so that the user's current context stays as it is.
        return self._kubeconfig_inside if self.is_inside() else CACHE / "kind-kubeconfig"

    def obstacle(self) -> str | None:
        if not shutil.which("docker"):
            return "docker is not installed"
        answer = subprocess.run(["docker", "info"], capture_output=True, text=True)
        return f"no Docker engine answers: {last_line(answer.stderr)}" if answer.returncode else None

    def is_up(self) -> bool:
        if not self.kubeconfig.exists() or self.obstacle():
            return False
        return self._name in run(program("kind"), "get", "clusters").split()

    def up(self) -> None:
        if self.is_up():
            return
        workers = [{"role": "worker", "labels": {"topology.kubernetes.io/zone": f"zone-{zone}"}} for zone in "abc"]
        nodes = [{"role": "control-plane"}, *workers]
        config = CACHE / "kind.yaml"
        CACHE.mkdir(parents=True, exist_ok=True)
        config.write_text(dump_yaml({"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes}))
        self._kind("create", "cluster", f"--config={config}", f"--kubeconfig={self.kubeconfig}", "--wait=5m")
        kubectl(self.kubeconfig, "apply", "--server-side", "--filename=-", stdin=dump_yaml(*storage.in_a_pod()))

    def down(self) -> None:
        self._kind("delete", "cluster", f"--kubeconfig={self.kubeconfig}")
        self.kubeconfig.unlink(missing_ok=True)

    def provide(self, image: str, dockerfile: str) -> str:
        if not self.is_inside():  # Whoever went inside has loaded it.
            _show("docker", "build", f"--file={ROOT / dockerfile}", "--tag", image, str(ROOT))
            self._kind("load", "docker-image", image)
        return run("docker", "image", "inspect", "--format={{.Id}}", image).strip()

    def kill(self, namespace: str, pod: str) -> None:
        body = Kube(self.kubeconfig).get(POD, namespace, pod)
        container = dig(body, "status", "containerStatuses")[0]["containerID"].removeprefix("containerd://")
        on_node = ("docker", "exec", dig(body, "spec", "nodeName"))
        pid = run(*on_node, "crictl", "inspect", "--output=go-template", "--template={{.info.pid}}", container)
        run(*on_node, "sh", "-c", f"kill -KILL {int(pid)}")

    def inside(self, command: Sequence[str]) -> list[str]:
        """Joins the control-plane node's network, with the cluster's DNS. That takes Linux and sudo."""
        pid = run("docker", "inspect", "--format={{.State.Pid}}", f"{self._name}-control-plane").strip()
        write_secret(
            self._kubeconfig_inside,
            re.sub(r"server: .*", "server: https://127.0.0.1:6443", self.kubeconfig.read_text()),
        )
        dns = kubectl(self.kubeconfig, "get", "service/kube-dns", "-n", "kube-system", "-o=jsonpath={.spec.clusterIP}")
        resolver = CACHE / "kind-resolv.conf"
        resolver.write_text(f"nameserver {dns}\nsearch cluster.local\noptions ndots:5\n")
        return [
            *("sudo", "--preserve-env", "nsenter", f"--net=/proc/{pid}/ns/net", "unshare", "--mount"),
            *("sh", "-c", f'mount --bind {shlex.quote(str(resolver))} /etc/resolv.conf && exec "$@"', "sh"),
            *("setpriv", f"--reuid={os.getuid()}", f"--regid={os.getgid()}", "--init-groups"),
            *("env", f"HOME={Path.home()}", f"PATH={os.environ['PATH']}", f"KUBECONFIG={self._kubeconfig_inside}"),
            *command,
        ]

    def is_inside(self) -> bool:
        return os.environ.get("KUBECONFIG") == str(self._kubeconfig_inside)

    def _kind(self, *arguments: str) -> None:
        _show(str(program("kind")), *arguments, f"--name={self._name}")


OWN_CLUSTERS: dict[str, OwnCluster] = {"local": LocalCluster(), "kind": KindCluster()}


def running_cluster() -> OwnCluster | None:
    return next((cluster for cluster in OWN_CLUSTERS.values() if cluster.is_up()), None)


def choose(name: str) -> Target:
    """Our own cluster wins while it is up, so that a forgotten KUBECONFIG cannot send a test to production."""
    if name in ("auto", "current"):
        return (running_cluster() if name == "auto" else None) or CurrentContext()
    if not (cluster := choose_own(name)).is_up():
        raise ToolError(f"{cluster.title} is down: run `make cluster-up CLUSTER={name}`")
    return cluster


def choose_own(name: str) -> OwnCluster:
    """A cluster that may be started and broken."""
    if name == "auto":
        return running_cluster() or OWN_CLUSTERS["local"]
    if name == "current":
        raise ToolError("this target breaks its cluster, so it never takes kubectl's context: use local or kind")
    if name not in OWN_CLUSTERS:
        raise ToolError(f"CLUSTER is {name!r}: use auto, current, {' or '.join(OWN_CLUSTERS)}")
    return OWN_CLUSTERS[name]


def under_test() -> OwnCluster:
    """The cluster that this process was started inside. Any other kube context is refused."""
    cluster = next((cluster for cluster in OWN_CLUSTERS.values() if cluster.is_inside()), None)
    if cluster is None:
        raise ToolError("the e2e tests break their cluster, so they never take kubectl's context: use `make e2e`")
    if (context := kubectl(cluster.kubeconfig, "config", "current-context").strip()) != cluster.context:
        raise ToolError(f"the kube context is {context}, and the tests were pointed at {cluster.context}")
    return cluster


@contextmanager
def _fault(inject: Callable[..., None], undo: Callable[..., None], *arguments: str) -> Iterator[None]:
    inject(*arguments)
    try:
        yield
    finally:
        undo(*arguments)


def _show(*command: str, capture: bool = False) -> str:
    """Runs a program whose progress and errors the user should see as they come."""
    done = subprocess.run(command, stdout=subprocess.PIPE if capture else sys.stderr, text=True)
    if done.returncode:
        raise ToolError(f"`{Path(command[0]).name} {command[1]}` failed")
    return (done.stdout or "").strip()
