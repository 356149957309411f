"""Implements `logs`, which prints the logs of a group's members, or the operator's lines about that group."""

import asyncio
import os
import re
from subprocess import PIPE
from typing import NamedTuple

import typer

from keelhold.api.base import Json
from keelhold.api.redis import MAX_SIZE
from keelhold.cli.clusters import members_selector, shard_of
from keelhold.cli.pods import OPERATOR_PODS, kubectl_command, member_pod
from keelhold.cli.session import Failure, Session, is_cluster
from keelhold.cli.terminal import printable
from keelhold.runtime.errors import Forbidden
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import Key

_USUAL_NAMESPACE = "keelhold-system"
_LONGEST_LINE_BYTES = 2**20


class Selection(NamedTuple):
    """Says which lines of a log to print. The fields mean what kubectl's flags of the same names do."""

    follow: bool = False
    tail: int = -1
    since: str | None = None
    previous: bool = False

    @property
    def flags(self) -> list[str]:
        since = [f"--since={self.since}"] if self.since else []
        switches = (f"--follow={self.follow}".lower(), f"--previous={self.previous}".lower())
        return [*switches, f"--tail={self.tail}", *since]


async def member_logs(session: Session, name: str, member: str | None, container: str, selection: Selection) -> None:
    """Replaces this process with `kubectl logs` for one member, or for all with the pod's name before each line."""
    redis = await session.find(name)
    if member and is_cluster(redis):
        redis, member = await shard_of(session, redis, member)
    selector = members_selector(redis)
    if member:
        pods = [Key.of(await member_pod(session, redis, member)).name]
    elif found := await session.list(POD, labelSelector=selector):
        most = max(len(found), MAX_SIZE)
        # One member that has not started must not hide the logs of the others.
        pods = [f"--selector={selector}", "--prefix", "--ignore-errors", f"--max-log-requests={most}"]
    else:
        raise Failure(f"{name} has no pods: see `kubectl keelhold status {name}`, or add --operator")
    command = kubectl_command(session, "logs", *pods, f"--container={container}", *selection.flags)
    os.execv(command[0], command)


async def operator_logs(session: Session, name: str, selection: Selection) -> None:
    """Prints the lines about the Redis from every replica of the operator. The Redis may have been deleted."""
    if not (pods := await operator_pods(session)):
        raise Failure("no pod of the operator was found: check that Keelhold is installed, and check --context")
    key, namespace = Key(session.namespace, name.rpartition("/")[2]), Key.of(pods[0]).namespace
    words = ("logs", f"--selector={OPERATOR_PODS}", "--ignore-errors", *selection.flags)
    command = kubectl_command(session, *words, namespace=namespace)
    process = await asyncio.create_subprocess_exec(*command, stdout=PIPE, limit=_LONGEST_LINE_BYTES)
    assert process.stdout
    async for line in process.stdout:
        if is_about(text := line.decode(errors="replace").rstrip(), key):
            typer.echo(printable(text))
    if code := await process.wait():
        raise typer.Exit(code)


async def operator_pods(session: Session) -> list[Json]:
    """Returns the operator's pods. Without permission to look everywhere, it looks in the usual namespace."""
    try:
        return await session.list(POD, everywhere=True, labelSelector=OPERATOR_PODS)
    except Forbidden:
        return await session.client.list(POD, _USUAL_NAMESPACE, labelSelector=OPERATOR_PODS)


def is_about(line: str, key: Key) -> bool:
    """True if a line of the operator's log, as JSON or as text, is about the object or one of its shards."""
    subject = rf"{re.escape(str(key))}(\.\d+)?"
    words = line.split(maxsplit=4)[:4]
    return bool(re.search(f'"object": "{subject}"', line)) or any(re.fullmatch(subject, word) for word in words)
