"""Manages each node's cgroups (v1). They are children of the cgroups that `up` ran in, so the caller's limits apply."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hack.localcluster.layout import CGROUP_RECORD, NODES, STATE, Node
from hack.toolchain.cache import fingerprint
from hack.toolchain.shell import ToolError, poll, run

_MOUNT = Path("/sys/fs/cgroup")
_REQUIRED = ("cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids")


def parse_membership(text: str) -> dict[str, Path]:
    """Maps each v1 hierarchy in /proc/PID/cgroup, such as "cpu,cpuacct", to the process's directory."""
    entries = (line.split(":", 2) for line in text.splitlines())
    return {hierarchy: _mount_point(hierarchy) / path.lstrip("/") for _, hierarchy, path in entries if hierarchy}


def missing_controllers() -> list[str]:
    present = {name for hierarchy in _own() for name in hierarchy.split(",")}
    return [name for name in _REQUIRED if name not in present]


def create() -> None:
    """Creates every node's cgroups. Their paths are recorded first, so that `remove` finds them after a crash."""
    draft = CGROUP_RECORD.with_suffix(".draft")
    draft.write_text(json.dumps({hierarchy: str(path) for hierarchy, path in _own().items()}))
    draft.rename(CGROUP_RECORD)
    for node in NODES:
        for group in _groups(node).values():
            group.mkdir(exist_ok=True)
        # A new cpuset is empty, and admits no process until it has processors and memory.
        cpuset = _group(node, "cpuset")
        for setting in ("cpuset.cpus", "cpuset.mems"):
            (cpuset / setting).write_text((cpuset.parent / setting).read_text())


def remove() -> None:
    """Removes the nodes' cgroups, once the cluster's init process is dead or dying."""
    if not CGROUP_RECORD.exists():
        return
    # Even SIGKILL does not end a frozen process, and the runtime may have frozen a container itself.
    for node in NODES:
        for group in _subtree(_group(node, "freezer")):
            with suppress(FileNotFoundError):
                (group / "freezer.state").write_text("THAWED")
    groups = [group for node in NODES for group in _groups(node).values()]
    poll(lambda: all(map(_try_to_remove, groups)), "the nodes' processes to end")
    CGROUP_RECORD.unlink()


def join(node: Node) -> None:
    """Moves the calling process into the node's cgroups."""
    for group in _groups(node).values():
        (group / "cgroup.procs").write_text("0")


def mount_own_view() -> None:
    """Mounts the hierarchies again inside a cgroup namespace, so that the kubelet sees only its own node."""
    run("mount", "-t", "tmpfs", "cgroups", _MOUNT)
    for hierarchy in _parents():
        target = _mount_point(hierarchy)
        target.mkdir()
        options = f"none,{hierarchy}" if hierarchy.startswith("name=") else hierarchy
        run("mount", "-t", "cgroup", "-o", options, "cgroup", target)
        if "," in hierarchy:
            for controller in hierarchy.split(","):
                (_MOUNT / controller).symlink_to(target.name)


def freeze(node: Node) -> None:
    state = _freezer_state(node)

    def frozen() -> bool:
        # A process that is in a system call can miss the request; writing it again retries.
        state.write_text("FROZEN")
        return state.read_text().strip() == "FROZEN"

    poll(frozen, f"{node.name} to freeze", timeout=20)


def thaw(node: Node) -> None:
    _freezer_state(node).write_text("THAWED")


def is_frozen(node: Node) -> bool:
    return _freezer_state(node).read_text().strip() != "THAWED"


def container_processes(node: Node, container_id: str) -> list[int]:
    """Returns the PIDs of a container's processes, as seen from the caller's PID namespace."""
    for group in _subtree(_group(node, "freezer")):
        if group.name == container_id:
            with suppress(FileNotFoundError):
                return [int(pid) for pid in (group / "cgroup.procs").read_text().split()]
    return []


def first_process(node: Node) -> int:
    """Returns the PID of the node's first process, which is in the node's network namespace and not a pod's."""
    # It need not have the lowest PID, because PIDs wrap around.
    if first := oldest(list(map(int, (_group(node, "freezer") / "cgroup.procs").read_text().split()))):
        return first
    raise ToolError(f"{node.name} is not running")


def oldest(pids: list[int]) -> int | None:
    """Returns the main process, which starts before its children, the probes and any `kubectl exec`."""
    ranked = []
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            # The fields follow the command's name, which may itself hold spaces and brackets.
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            parent, started = int(fields[1]), int(fields[19])
            # Start times are in clock ticks, so a child can tie with its parent.
            ranked.append((started, parent in pids, pid))
    return min(ranked)[-1] if ranked else None


def cpu_seconds() -> float:
    """Returns the CPU time that all nodes have used, including their pods and the processes that have exited."""
    return sum(_cpu_seconds(_group(node, "cpuacct")) for node in NODES)


def cpu_seconds_of_pods(uids: Iterable[str]) -> float:
    """Returns the CPU time that the pods with these UIDs have used. Raises `KeyError` if one of them is on no node."""
    groups = {group.name: group for node in NODES for group in _subtree(_group(node, "cpuacct"))}
    return sum(_cpu_seconds(groups[f"pod{uid}"]) for uid in uids)


def _cpu_seconds(group: Path) -> float:
    return int((group / "cpuacct.usage").read_text()) / 1e9


def _mount_point(hierarchy: str) -> Path:
    return _MOUNT / hierarchy.removeprefix("name=")


def _own() -> dict[str, Path]:
    membership = parse_membership(Path("/proc/self/cgroup").read_text())
    return {hierarchy: path for hierarchy, path in membership.items() if (path / "cgroup.procs").exists()}


def _parents() -> dict[str, str]:
    return dict(json.loads(CGROUP_RECORD.read_text()))


def _groups(node: Node) -> dict[str, Path]:
    # The fingerprint separates clusters that use different cache directories.
    name = f"keelhold-{fingerprint(str(STATE))}-{node.name}"
    return {hierarchy: Path(parent, name) for hierarchy, parent in _parents().items()}


def _group(node: Node, controller: str) -> Path:
    return next(group for hierarchy, group in _groups(node).items() if controller in hierarchy.split(","))


def _freezer_state(node: Node) -> Path:
    return _group(node, "freezer") / "freezer.state"


def _subtree(group: Path) -> list[Path]:
    """Lists a cgroup and its descendants, children first. Containers may start or stop meanwhile."""
    return [Path(directory) for directory, _, _ in os.walk(group, topdown=False)]


def _try_to_remove(group: Path) -> bool:
    for member in _subtree(group):
        with suppress(OSError):  # Busy until its last process is gone.
            member.rmdir()
    return not group.exists()
