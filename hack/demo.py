"""`make demo`: a cluster, the operator, a primary killed under load, and a FLUSHALL undone."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rich.console import Console

from hack import deploy, writer
from hack.backups import cluster_store, wait_for_archive
from hack.group import Group
from hack.handle import eventually
from hack.kube import Kube, kubectl_command
from hack.shell import ToolError
from hack.targets import KindCluster, LocalCluster, OwnCluster, running_cluster
from hack.tasks import exit_with, kubectl_hint
from keelhold.api.base import Json
from keelhold.runtime.kinds import CLAIM, POD
from keelhold.runtime.objects import dig

_STEPS = 6
_DIGEST = """
local keys, digest = redis.call('KEYS', '*'), 'empty'
table.sort(keys)
for _, key in ipairs(keys) do digest = redis.sha1hex(digest .. key .. redis.call('DUMP', key)) end
return {#keys, digest}
"""

console = Console(highlight=False, soft_wrap=True)


def demo(image: str) -> int:
    cluster = running_cluster() or _possible_cluster()
    with _step(1, f"Starting {cluster.title}"):
        cluster.up()
    with _step(2, "Building and deploying the operator"):
        deploy.deploy(cluster, image)
    group = Group(Kube(cluster.kubeconfig), "default", "shop")
    with _step(3, "Creating the Redis `shop`: three members, with a continuous archive in S3"):
        backup = {"store": cluster_store(group.kube, group.namespace, "demo"), "continuous": {"enabled": True}}
        (group.edit if group.body() else group.create)(size=3, backup=backup)
        group.wait_until_ready(timeout=600)
    victim, epoch = group.primary, group.epoch
    with _step(4, f"Writing through shop-rw, and killing the primary {victim} with SIGKILL"):
        result = _kill_under_load(cluster, group, image)
    with _step(5, f"Waiting for {victim} to come back as a replica"):
        group.wait_until_ready(after_epoch=epoch, timeout=400)
    with _step(6, "Running FLUSHALL, and restoring the Redis `shop-restored` to just before it"):
        before, flushed, after = _flush_and_restore(group)

    console.print(f"\n  Primary      {victim} → {group.primary}")
    console.print(f"  Outage       [bold]{result.longest_outage:.2f} s[/], the longest gap between two writes")
    console.print(f"  Lost writes  [bold]{result.lost_confirmed}[/] of {result.confirmed:,} that WAIT 1 confirmed")
    console.print(f"  Keys         {before.keys:,} → {flushed.keys} after FLUSHALL → [bold]{after.keys:,}[/] restored")
    console.print(
        f"  Contents     [bold]{'the same' if after == before else 'different'}[/], by a digest of every value"
    )
    _say_what_next(cluster)
    return 1 if result.lost_confirmed or after != before else 0


class _Contents(NamedTuple):
    keys: int
    digest: str


def _flush_and_restore(group: Group) -> tuple[_Contents, _Contents, _Contents]:
    copy = Group(group.kube, group.namespace, "shop-restored")
    if copy.body():
        copy.delete()
        eventually(lambda: not copy.children(CLAIM), "the earlier copy's volume to go")
    wait_for_archive(group)
    before = _contents(group)
    _command(group, "FLUSHALL")
    bootstrap = {"archive": {"source": {"name": group.name}, "target": {"beforeLast": "Flush"}}}
    copy.create(size=1, persistence={"whenDeleted": "Delete"}, bootstrap=bootstrap).wait_until_ready()
    return before, _contents(group), _contents(copy)


def _contents(group: Group) -> _Contents:
    keys, digest = _command(group, "EVAL_RO", _DIGEST, "0").split()
    return _Contents(int(keys), digest)


def _command(group: Group, *words: str) -> str:
    """Through the API server, since the host may have no route to the pods. The password goes by the input."""
    client = 'read -r REDISCLI_AUTH; export REDISCLI_AUTH; exec valkey-cli -e "$@"'
    inside = ("exec", "-i", "-n", group.namespace, group.primary, "--", "sh", "-c", client, "sh")
    return group.kube.kubectl(*inside, *words, stdin=f"{group.password}\n")


def _possible_cluster() -> OwnCluster:
    obstacles = []
    for cluster in (KindCluster(), LocalCluster()):
        if not (obstacle := cluster.obstacle()):
            return cluster
        obstacles.append(f"\n  {cluster.title}: {obstacle}")
    raise ToolError(f"the demo needs one of two clusters, and neither can run here:{''.join(obstacles)}")


@contextmanager
def _step(number: int, title: str) -> Iterator[None]:
    console.print(f"[bold]\\[{number}/{_STEPS}] {title}")
    started = time.monotonic()
    yield
    console.print(f"      [green]done[/] in {time.monotonic() - started:.0f} s")


def _kill_under_load(cluster: OwnCluster, group: Group, image: str) -> writer.Result:
    """The client runs in a pod, as an application would. The operator's image lends it a Python."""
    name = f"writer-{int(time.time())}"
    group.kube.create(POD, group.namespace, name, spec=_client_pod(group, image))
    try:
        eventually(lambda: dig(group.child(POD, name), "status", "phase") == "Running", "the client's pod")
        source = Path(writer.__file__).read_text()
        command = kubectl_command(cluster.kubeconfig, "exec", "-i", "-n", group.namespace, name, "--", "python", "-c")
        with subprocess.Popen([*command, source], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
            if client.stdout and client.stdout.readline():
                cluster.kill(group.namespace, group.primary)
            report, _ = client.communicate()
        if client.returncode:
            raise ToolError("the client failed")
        return writer.Result(**json.loads(report))
    finally:
        group.kube.delete(POD, group.namespace, name, gracePeriodSeconds=1)


def _client_pod(group: Group, image: str) -> Json:
    container = {
        "name": "writer",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["sleep", "600"],
        "envFrom": [{"secretRef": {"name": f"{group.name}-connection"}}],
    }
    return {"containers": [container], "restartPolicy": "Never"}


def _say_what_next(cluster: OwnCluster) -> None:
    kubectl = kubectl_hint(cluster)
    console.print(
        f"""
The cluster is still running. Applications connect with the Secret shop-connection.

  Look around  {kubectl} get redis,pods -o wide
  Password     {kubectl} get secret shop-connection -o jsonpath='{{.data.password}}' | base64 -d
  Connect      {kubectl} exec -it shop-0 -- valkey-cli -h shop-rw --askpass
  Clean up     make cluster-down""",
        markup=False,
    )


if __name__ == "__main__":
    exit_with(lambda: demo(sys.argv[1]))
