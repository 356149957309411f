"""Runs a pod's sidecars and Jobs as processes.

A folder takes the place of the container's root filesystem.
"""

import base64
import json
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hack.infra.kube import Kube
from hack.toolchain import tools
from keelhold.api.base import Json
from keelhold.redis.manifests.pod import ENTRYPOINT
from keelhold.runtime.errors import ApiError
from keelhold.runtime.kinds import POD, SECRET
from keelhold.runtime.objects import Key, dig
from keelhold.sentinel.settings import SETTINGS_FILE

OWN_SIDECARS = ("archive", "sentinel")
"""The containers that run Keelhold's own image."""

# Turns a member's DNS name into its address.
Resolver = Callable[[str], str]


def programs_of(image: str) -> Path:
    """Returns the folder with the server programs that an image with this name would contain."""
    prefix = tools.VALKEY if "valkey" in image else tools.OLD_REDIS if ":7.2" in image else tools.REDIS
    return prefix.ensure() / "bin"


def projected_files(kube: Kube, pod: Json, volume: Json) -> dict[str, str]:
    """Returns the content of each file that the kubelet would put in a projected volume, by path."""
    files = {}
    for source in dig(volume, "projected", "sources", default=[]):
        for item in dig(source, "downwardAPI", "items", default=[]):
            files[item["path"]] = pod["metadata"]["annotations"][item["fieldRef"]["fieldPath"].split("'")[1]]
        if secret := source.get("secret"):
            values = dig(kube.get(SECRET, Key.of(pod).namespace, secret["name"]), "data", default={})
            paths = {item["key"]: item["path"] for item in secret.get("items", ())} or {key: key for key in values}
            files |= {path: base64.b64decode(values[key]).decode() for key, path in paths.items() if key in values}
    return files


def mount(kube: Kube, pod: Json, container: Json, root: Path, data: Path, resolve: Resolver) -> None:
    """Writes or updates the container's volumes under `root`, with the task's host names replaced by addresses."""
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    (root / "dev").mkdir(parents=True, exist_ok=True)
    if not (root / "data").is_symlink():
        (root / "data").symlink_to(data)
    for each in (each for each in container["volumeMounts"] if each["name"].startswith("keelhold-")):
        folder = root / each["mountPath"].lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in projected_files(kube, pod, volumes[each["name"]]).items():
            if name == "task.json":
                task = json.loads(text)
                text = json.dumps(task | {"hosts": [resolve(host) for host in task["hosts"]]})
            elif name == SETTINGS_FILE:
                settings = json.loads(text)
                hosts = [resolve(f"{member}.{settings['domain']}") for member in settings["members"]]
                text = json.dumps(settings | {"hosts": hosts})
            (folder / ".new").write_text(text)
            (folder / ".new").replace(folder / name)


def start(container: Json, root: Path, address: str = "") -> subprocess.Popen[bytes]:
    """Starts the container's command as a process that uses the files under `root`."""
    if container["name"] in OWN_SIDECARS:
        command, path = [sys.executable, *container["command"][1:], f"--root={root}"], ""
        command += [f"--bind={address}"] if container["name"] == "sentinel" else []
    else:
        local = {ENTRYPOINT: "", "/dev/termination-log": f"{root}/dev/termination-log"}
        command, path = container["command"], str(programs_of(container["image"]))
        for theirs, ours in local.items():
            command = [word.replace(theirs, ours) for word in command]
    environment = {"PATH": f"{path}:/usr/bin:/bin", "POD_IP": address}
    with (root / f"{container['name']}.log").open("ab") as log:
        return subprocess.Popen(command, cwd=root / "data", env=environment, stdout=log, stderr=log)


class JobPod:
    """Runs the containers of a Job's pod one after another in a thread, and then writes the pod's status."""

    def __init__(self, kube: Kube, pod: Json, root: Path, data: Path, resolve: Resolver) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_ended = False
        self._thread = threading.Thread(target=self._run, args=(kube, pod, root, data, resolve), daemon=True)
        self._thread.start()

    def end(self) -> None:
        self._is_ended = True
        if self._process:
            self._process.kill()

    def _run(self, kube: Kube, pod: Json, root: Path, data: Path, resolve: Resolver) -> None:
        status: Json = {"phase": "Succeeded"}
        with suppress(ApiError):
            for kind in ("initContainer", "container"):
                for container in pod["spec"].get(f"{kind}s", ()):
                    if status["phase"] == "Succeeded" and not self._is_ended:
                        mount(kube, pod, container, root, data, resolve)
                        (message := root / "dev/termination-log").write_text("")
                        self._process = start(container, root)
                        ended = {"exitCode": abs(self._process.wait()), "message": message.read_text()}
                        state = {"name": container["name"], "state": {"terminated": ended}, "restartCount": 0}
                        status |= {f"{kind}Statuses": [state], "phase": "Failed" if ended["exitCode"] else "Succeeded"}
            if not self._is_ended:
                kube.patch(POD, *Key.of(pod), {"status": status}, "status")
