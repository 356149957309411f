"""Injects faults into the running cluster. The functions work both inside and outside `hack/cluster exec`."""

import os
import signal

from hack.infra.kubeapi import Object
from hack.localcluster import cgroups, client, control, network, proxies
from hack.localcluster.layout import Node, node_named
from hack.toolchain.shell import ToolError


def freeze(node: str) -> None:
    """Stops all of a node's processes. Its kernel still completes TCP handshakes, as on a hung machine."""
    cgroups.freeze(_running_node(node))


def thaw(node: str) -> None:
    """Resumes a node that `freeze` stopped."""
    cgroups.thaw(_running_node(node))


def cut(node: str) -> None:
    """Drops all traffic to and from a node. The node's processes keep running."""
    network.cut(_running_node(node))


def heal(node: str) -> None:
    """Reconnects a node that `cut` disconnected."""
    network.heal(_running_node(node))


def cut_store() -> None:
    """Drops all traffic to the S3 server."""
    control.require_running()
    network.cut_store()


def heal_store() -> None:
    control.require_running()
    network.heal_store()


def stop_api() -> None:
    control.request("stop-api")


def start_api() -> None:
    control.request("start-api")


def set_min_sync_period(seconds: int = proxies.DEFAULT_MIN_SYNC_PERIOD) -> None:
    """Restarts every kube-proxy with this `minSyncPeriod`, and waits for its first sync. Services work meanwhile."""
    control.require_running()
    proxies.configure(seconds)
    control.request("await-proxies")


def kill(namespace: str, pod: str, container: str | None = None) -> None:
    os.kill(container_pid(namespace, pod, container), signal.SIGKILL)


def container_pid(namespace: str, pod: str, container: str | None = None) -> int:
    """Returns the pid of a container's main process. The default container is the one kubectl would pick."""
    found = client.connect().call("GET", f"/api/v1/namespaces/{namespace}/pods/{pod}")
    container = container or default_container(found)
    if container_id := container_id_of(found, container):
        pids = cgroups.container_processes(node_named(found["spec"]["nodeName"]), container_id)
        if main := cgroups.oldest(pids):
            return main
    raise ToolError(f"container {container} of pod {namespace}/{pod} is not running")


def _running_node(name: str) -> Node:
    node = node_named(name)
    control.require_running()
    return node


def default_container(pod: Object) -> str:
    annotated = pod["metadata"].get("annotations", {}).get("kubectl.kubernetes.io/default-container")
    return str(annotated or pod["spec"]["containers"][0]["name"])


def container_id_of(pod: Object, container: str) -> str | None:
    """Returns the runtime's ID of the named container, or None if the container has not been created."""
    names = [each["name"] for each in pod["spec"]["containers"] + pod["spec"].get("initContainers", [])]
    if container not in names:
        raise ToolError(f"the pod has no container named {container!r}: choose from {', '.join(names)}")
    statuses = pod["status"].get("containerStatuses", []) + pod["status"].get("initContainerStatuses", [])
    ids = {status["name"]: status.get("containerID", "") for status in statuses}
    return ids.get(container, "").removeprefix("containerd://") or None
