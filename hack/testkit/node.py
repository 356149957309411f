"""Stands in for the scheduler, the kubelet and a provisioner, so that real servers run with no root.

Each pod's server is a process with a loopback address of its own, started from the files that the pod
asks for. A PVC is a folder. The e2e tests cover what this leaves out: images, probes and Services.
"""

import resource
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from hack.infra.kube import Kube
from hack.testkit import containers
from hack.testkit.addresses import new_address
from keelhold.api.base import Json
from keelhold.archive.rdb_task import SOURCE_PATH
from keelhold.redis.manifests.pod import ENTRYPOINT
from keelhold.redis.names import NODES_FILE, config_file, hostname
from keelhold.runtime.client import path_of
from keelhold.runtime.drift import digest
from keelhold.runtime.errors import ApiError
from keelhold.runtime.kinds import CLAIM, POD, SECRET
from keelhold.runtime.objects import MANAGED_BY, Key, dig, is_deleting, selector_text, uid_of


@dataclass
class _Container:
    key: Key
    address: str
    command: list[str | Path]
    folder: Path
    data: Path
    process: subprocess.Popen[bytes] = field(init=False)
    held: bool = False
    sidecars: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)
    mounted_at: float = 0.0

    def __post_init__(self) -> None:
        self.start()

    @property
    def processes(self) -> list[subprocess.Popen[bytes]]:
        return [self.process, *self.sidecars.values()]

    def start(self) -> None:
        with (self.folder / "log").open("wb") as log:
            # SIGXFSZ stays ignored, so that a limit on file sizes fails a write as a full volume does.
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, restore_signals=False)

    def end(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
        Path(_nodes_file(self.address)).unlink(missing_ok=True)


def _nodes_file(address: str) -> str:
    """Returns a pod's own path for `NODES_FILE`. It is in memory too, because the server waits for each write."""
    return f"{NODES_FILE}.{address}"


def _named(container: _Container) -> tuple[str, str]:
    return container.key.namespace, hostname(container.key.name)


def _required_secrets(pod: Json) -> set[str]:
    """Returns the names of the Secrets without which a kubelet cannot mount the pod's volumes."""
    volumes = pod["spec"]["volumes"]
    sources = (source for volume in volumes for source in dig(volume, "projected", "sources", default=[]))
    secrets = [each["secret"] for each in (*volumes, *sources) if "secret" in each]
    return {secret.get("secretName") or secret["name"] for secret in secrets if not secret.get("optional")}


class Node:
    """A fake node. As a context manager, it runs the operator's pods from a thread, and kills them on exit."""

    def __init__(self, kube: Kube, folder: Path, namespace: str | None = None) -> None:
        """With `namespace`, the node runs only the pods of that namespace."""
        self.before_binding: Callable[[Key, str], None] | None = None
        """If this is set, it is called with a pod and the name of its host, just before the pod is bound."""
        self._kube = kube
        self._namespace = namespace
        self._folder = folder
        self._containers: dict[str, _Container] = {}
        self._jobs: dict[str, containers.JobPod] = {}
        self._stranded: set[str] = set()
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._pods: dict[str, Json] = {}
        self._is_list_stale = threading.Event()

    def __enter__(self) -> Self:
        self._thread.start()
        threading.Thread(target=self._watch_pods, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        for running in (self._containers, self._jobs):
            for uid in running:
                running[uid].end()

    def kill(self, namespace: str, *pods: str, hold: bool = False, wipe: bool = False) -> None:
        """Kills the pods' servers at the same moment, with SIGKILL.

        With `hold`, they stay down until `release` is called. With `wipe`, their data is deleted.
        """
        with self._lock:
            victims = [self._find(namespace, pod) for pod in pods]
            for container in victims:
                container.held = hold
                container.process.send_signal(signal.SIGSTOP)
            for container in victims:
                container.process.kill()
                container.process.wait()
                if wipe:
                    shutil.rmtree(container.data)
                    container.data.mkdir()

    def release(self, namespace: str, *pods: str) -> None:
        with self._lock:
            for pod in pods:
                self._find(namespace, pod).held = False

    @contextmanager
    def resting(self) -> Iterator[None]:
        """Pauses the node's own polling during the block. The servers keep running."""
        with self._lock:
            yield

    def strand(self, claim_uid: str) -> None:
        """Makes the PVC's volume unreachable from every node, so that a new pod that uses it is unschedulable."""
        self._stranded.add(claim_uid)

    def data_of(self, namespace: str, pod: str) -> Path:
        with self._lock:
            return self._find(namespace, pod).data

    def volume_of(self, namespace: str, claim: str) -> Path:
        """Returns the folder that stands for a PVC's volume."""
        folder = self._provision(namespace, claim)
        assert folder, f"the PVC {claim} cannot be provisioned"
        folder.mkdir(exist_ok=True)
        return folder

    def root_of(self, pod: Json) -> Path:
        """Returns the folder that stands for the root filesystem of a Job's pod."""
        return self._folder / uid_of(pod)

    def kill_for_memory(self, pod: Json, container: str) -> None:
        """Stands in for an OOM kill of a container in a Job's pod."""
        self._jobs[uid_of(pod)].kill_for_memory(container)

    def log_of(self, namespace: str, pod: str) -> str:
        """Returns the output of the pod's current server."""
        with self._lock:
            return (self._find(namespace, pod).folder / "log").read_text()

    def logs(self) -> list[str]:
        return [path.read_text(errors="replace") for path in self._folder.rglob("*log") if path.is_file()]

    def send(self, namespace: str, pod: str, number: int) -> None:
        with self._lock:
            self._find(namespace, pod).process.send_signal(number)

    def send_to_sidecar(self, namespace: str, pod: str, container: str, number: int) -> None:
        with self._lock:
            self._find(namespace, pod).sidecars[container].send_signal(number)

    def limit_file_size(self, namespace: str, pod: str, size: int = resource.RLIM_INFINITY) -> None:
        """Stands in for a full volume: the server cannot write past this size in any file."""
        with self._lock:
            pid = self._find(namespace, pod).process.pid
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def _find(self, namespace: str, pod: str) -> _Container:
        return next(c for c in self._containers.values() if c.key == (namespace, pod))

    def _run(self) -> None:
        while not self._stop.wait(0.1):
            # Objects vanish between a list and a write, and some tests stop the API server.
            with self._lock, suppress(ApiError):
                self._sync()

    def _watch_pods(self) -> None:
        """Marks the cached list of pods as stale whenever a pod changes.

        Listing the pods ten times a second would take a large share of a test run's CPU time.
        """
        while not self._stop.wait(0.1):
            self._is_list_stale.set()
            with suppress(ApiError):
                for _ in self._kube.watch(POD, self._namespace):
                    self._is_list_stale.set()

    def _current_pods(self) -> dict[str, Json]:
        if self._is_list_stale.is_set():
            self._is_list_stale.clear()
            try:
                pods = self._kube.list(POD, self._namespace, selector_text(MANAGED_BY))
                self._pods = {uid_of(pod): pod for pod in pods}
            except ApiError:
                self._is_list_stale.set()
                raise
        return self._pods

    def _set_status(self, pod: Json, status: Json) -> None:
        self._is_list_stale.set()  # The watch could report this after the next round has begun.
        self._kube.patch(POD, *Key.of(pod), {"status": status}, "status")

    def _sync(self) -> None:
        pods = self._current_pods()
        for running in (self._containers, self._jobs):
            for uid in running.keys() - pods.keys():
                running.pop(uid).end()
        for uid, pod in pods.items():
            container = self._containers.get(uid)
            if is_deleting(pod):
                self._terminate(pod, container)
            elif "keelhold.io/job-for" in pod["metadata"]["labels"]:
                self._run_job(pod)
            elif pod["spec"]["restartPolicy"] == "Never":
                self._run_once(pod)
            elif container is None:
                self._admit(pod)
            elif container.process.poll() is not None:
                self._restart(pod, container)
            elif time.monotonic() > container.mounted_at + 1:
                self._keep_sidecars(pod, container)

    def _keep_sidecars(self, pod: Json, server: _Container) -> None:
        server.mounted_at = time.monotonic()
        self._project_certificates(pod, server.folder)
        for container in (each for each in pod["spec"]["containers"] if each["name"] in containers.OWN_SIDECARS):
            name = container["name"]
            containers.mount(self._kube, pod, container, server.folder / name, server.data, self._resolve)
            if name not in server.sidecars or server.sidecars[name].poll() is not None:
                server.sidecars[name] = containers.start(container, server.folder / name, server.address)

    def _run_job(self, pod: Json) -> None:
        folder = self._folder / uid_of(pod)
        claim = dig(pod["spec"]["volumes"][0], "persistentVolumeClaim", "claimName")
        if uid_of(pod) in self._jobs or pod["spec"].get("nodeSelector"):
            return
        if data := self._provision(Key.of(pod).namespace, claim) if claim else folder / "scratch":
            data.mkdir(parents=True, exist_ok=True)
            for volume in (each for each in pod["spec"]["volumes"] if each["name"] == "source"):
                folder.mkdir()
                source = self.volume_of(Key.of(pod).namespace, volume["persistentVolumeClaim"]["claimName"])
                (folder / SOURCE_PATH.lstrip("/")).symlink_to(source)
            if claim:
                # Only a pod that has a node keeps its PVC from being deleted, and can run a command for an upload.
                self._bind(pod)
            self._jobs[uid_of(pod)] = containers.JobPod(self._kube, pod, folder, data, self._resolve)

    def _resolve(self, host: str) -> str:
        member, _, namespace, _ = host.split(".")
        addresses = (c.address for c in list(self._containers.values()) if _named(c) == (namespace, member))
        return next(addresses, None) or new_address()

    def _run_once(self, pod: Json) -> None:
        if pod["status"]["phase"] != "Pending":
            return
        (container,), folder = pod["spec"]["containers"], self._folder / uid_of(pod)
        folder.mkdir(exist_ok=True)
        path = {"PATH": f"{containers.programs_of(container['image'])}:/usr/bin:/bin"}
        done = subprocess.run(container["command"], cwd=folder, env=path, capture_output=True, text=True)
        ended = {"exitCode": done.returncode, "message": done.stdout + done.stderr}
        statuses = [{"name": container["name"], "state": {"terminated": ended}, "restartCount": 0}]
        status = {"phase": "Failed" if done.returncode else "Succeeded", "containerStatuses": statuses}
        self._set_status(pod, status)

    def _restart(self, pod: Json, container: _Container) -> None:
        if container.held or container.process.returncode > 0:  # A server that failed by itself would fail again.
            ended = {
                "exitCode": container.process.returncode,
                "message": (container.folder / "log").read_text()[-2048:],
            }
            self._report(pod, "waiting", lastState={"terminated": ended})
        else:
            self._project(pod, pod["spec"]["volumes"][1], container.folder, container.data)
            container.start()
            self._report(pod, "running")

    def _report(self, pod: Json, state: str, **more: object) -> None:
        if state not in dig(pod, "status", "containerStatuses", default=[{}])[0].get("state", {}):
            status = {"name": "redis", "state": {state: {}}, "ready": state == "running", "restartCount": 0, **more}
            self._set_status(pod, {"containerStatuses": [status]})

    def _terminate(self, pod: Json, container: _Container | None) -> None:
        processes = container.processes if container else ()
        if container and (running := [process for process in processes if process.poll() is None]):
            for process in running:
                process.terminate()
        elif job := self._jobs.get(uid_of(pod)):
            job.end()
            if pod["status"]["phase"] == "Pending":
                self._set_status(pod, {"phase": "Failed"})
            elif pod["metadata"].get("deletionGracePeriodSeconds"):
                self._kube.delete(POD, *Key.of(pod), gracePeriodSeconds=0, preconditions={"uid": uid_of(pod)})
        else:
            self._is_list_stale.set()
            self._kube.delete(POD, *Key.of(pod), gracePeriodSeconds=0, preconditions={"uid": uid_of(pod)})

    def _admit(self, pod: Json) -> None:
        key = Key.of(pod)
        folder = self._folder / uid_of(pod)
        data_volume, config_volume = pod["spec"]["volumes"][:2]
        claim = dig(data_volume, "persistentVolumeClaim", "claimName")
        data = self._provision(key.namespace, claim) if claim else folder / "data"
        if (
            data is None
            or pod["spec"].get("nodeSelector")
            or not all(self._kube.get(SECRET, key[0], n) for n in _required_secrets(pod))
        ):
            return
        if data.name in self._stranded:
            cause = {"reason": "Unschedulable", "message": "2 node(s) didn't match PersistentVolume's node affinity."}
            self._set_status(pod, {"conditions": [{"type": "PodScheduled", "status": "False"} | cause]})
            return
        self._bind(pod)
        data.mkdir(parents=True, exist_ok=True)
        self._project(pod, config_volume, folder, data)
        arguments = pod["spec"]["containers"][0]["args"]
        end = arguments.index(config_file(key.name)) + 1
        (*wrapper, server, config), flags = arguments[:end], arguments[end:]
        address = new_address()
        executable = containers.programs_of(pod["spec"]["containers"][0]["image"]) / server
        client = server.replace("-server", "-cli")
        local = {"cd /data": f"cd {data}", ENTRYPOINT: "", "</etc/keelhold": f"<{folder}/etc/keelhold"}
        local |= {f"({client}": f"({executable.with_name(client)} -h {address}", " /etc/": f" {folder}/etc/"}
        local |= {NODES_FILE: _nodes_file(address), "$(POD_IP)": address}
        for theirs, ours in local.items():
            wrapper, flags = ([word.replace(theirs, ours) for word in words] for words in (wrapper, flags))
        command = [*wrapper, executable, f"{folder}{config}", *flags]
        command += ["--bind", address, "--bind-source-addr", address]
        status = {"phase": "Running", "podIP": address, "conditions": [{"type": "Ready", "status": "True"}]}
        self._set_status(pod, status)
        self._containers[uid_of(pod)] = _Container(key, address, command, folder, data)
        self._report(pod, "running")

    def _bind(self, pod: Json) -> None:
        key = Key.of(pod)
        if "nodeName" not in pod["spec"]:
            host = f"host-of-{key.name}"
            if self.before_binding:
                self.before_binding(key, host)
            binding = {"metadata": {"name": key.name}, "target": {"name": host}}
            self._kube.call("POST", f"{path_of(POD, *key)}/binding", binding)

    def _provision(self, namespace: str, name: str) -> Path | None:
        claim = self._kube.get(CLAIM, namespace, name)
        if claim is None or is_deleting(claim) or not claim["spec"].get("storageClassName"):
            return None
        if claim["status"]["phase"] != "Bound":
            self._kube.patch(CLAIM, namespace, name, {"spec": {"volumeName": uid_of(claim)}})
            self._kube.patch(CLAIM, namespace, name, {"status": {"phase": "Bound"}}, "status")
        return self._folder / uid_of(claim)

    def _project_certificates(self, pod: Json, folder: Path) -> None:
        """Replaces the pod's TLS files atomically, as the kubelet does."""
        for volume in (volume for volume in pod["spec"]["volumes"] if volume["name"] == "keelhold-tls"):
            sources = {"projected": {"sources": [{"secret": {"name": volume["secret"]["secretName"]}}]}}
            files = containers.projected_files(self._kube, pod, sources)
            version, draft = folder / f"tls-{digest(files)}", folder / "etc/draft"
            if files and not version.exists():
                version.mkdir()
                for name, text in files.items():
                    (version / name).write_text(text)
            if files:
                draft.symlink_to(version)
                draft.replace(folder / "etc/keelhold-tls")

    def _project(self, pod: Json, volume: Json, folder: Path, data: Path) -> None:
        files = containers.projected_files(self._kube, pod, volume)
        mount = folder / "etc/keelhold"
        mount.mkdir(parents=True, exist_ok=True)
        self._project_certificates(pod, folder)
        for name, text in files.items():
            (mount / name).write_text(text.replace("/etc/keelhold", str(mount)).replace("dir /data", f"dir {data}"))
