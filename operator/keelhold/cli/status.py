"""`status`: gathers what is known of each Redis. With `-o`, a summary is printed as it is."""

import asyncio
import json
from contextlib import nullcontext

import typer
from rich.live import Live

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.cli import tables
from keelhold.cli.lag import NoLag, lags_behind
from keelhold.cli.session import Failure, Session, readiness
from keelhold.cli.terminal import as_data, tell
from keelhold.redis import names
from keelhold.runtime.errors import Forbidden, Overloaded, Unreachable
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import Key, condition_of, dig, is_deleting

_REFRESH_SECONDS = 1.0
_WHEN_FALSE = ("Available", "Reachable", "BackedUp", "Archiving", "Spread")


async def show(session: Session, name: str | None, is_everywhere: bool, is_watching: bool) -> None:
    if name and is_everywhere:
        raise Failure("a name is looked up in one namespace: give -n in place of -A")
    found = await _gather(session, name, is_everywhere)
    if not (name or found["items"] or session.output or is_watching):
        tell(f"There is no Redis in {'any namespace' if is_everywhere else f'the namespace {session.namespace}'}.")
        return
    console = tables.console()
    is_live = is_watching and console.is_terminal and not session.output
    with (
        Live(tables.of(found, is_everywhere), console=console, auto_refresh=False) if is_live else nullcontext() as live
    ):
        shown = None
        while True:
            if live:
                live.update(tables.of(found, is_everywhere), refresh=True)
            elif found != shown:
                _print(session, found, is_everywhere, is_watching)
            if not is_watching:
                return
            shown = found
            await asyncio.sleep(_REFRESH_SECONDS)
            try:
                found = await _gather(session, name, is_everywhere)
            except (Unreachable, Overloaded) as error:
                found = found | {"stale": str(error)}


def _print(session: Session, found: Json, is_everywhere: bool, is_watching: bool) -> None:
    if session.output == "json" and is_watching:
        typer.echo(json.dumps(found))
    elif session.output:
        typer.echo("---\n" * is_watching + as_data(found, session.output))
    else:
        typer.echo(tables.text_of(tables.of(found, is_everywhere)) + "\n" * is_watching)


async def _gather(session: Session, name: str | None, is_everywhere: bool) -> Json:
    if name is None:
        return {"items": [_summary(body) for body in await session.list(Redis.kind, everywhere=is_everywhere)]}
    summary = _summary(await session.get(Redis.kind, name))
    try:
        await _add_lags(session, summary)
    except (NoLag, Forbidden) as error:
        summary["lagUnknown"] = str(error) if isinstance(error, NoLag) else "you may not list pods"
    return summary


async def _add_lags(session: Session, summary: Json) -> None:
    if len(summary["members"]) < 2 or not summary["primary"]:
        return
    listed = await session.list(POD, labelSelector=f"{names.GROUP_LABEL}={summary['name']}")
    pods = {Key.of(pod).name: pod for pod in listed}
    lags = await lags_behind(session, pods[summary["primary"]]) if summary["primary"] in pods else {}
    for member in summary["members"]:
        if lag := lags.get(dig(pods.get(member["name"]), "status", "podIP")):
            member["lagBytes"], member["lagSeconds"] = lag


def _summary(redis: Json) -> Json:
    spec, status, ready = redis["spec"], redis.get("status", {}), readiness(redis)
    members = status.get("members", [])
    return {
        **Key.of(redis)._asdict(),
        "engine": spec["engine"],
        "image": status.get("image"),
        "size": spec["size"],
        "ready": ready.get("status") == "True",
        "writable": condition_of(redis, "Available").get("status") == "True",
        "reason": "Deleting" if is_deleting(redis) else ready["reason"],
        "message": ready["message"],
        "primary": next((member["name"] for member in members if member["role"] == "Primary"), None),
        "members": members,
        "backup": status.get("backup", {} if "backup" in spec else None),
        **{part: status.get(part) for part in ("tls", "auth", "external")},
        "problems": _problems(redis, ready),
    }


def _problems(redis: Json, ready: Json) -> list[str]:
    """Each once, and the gravest first."""
    found = [] if ready.get("status") == "True" else [ready["message"]]
    if redis["spec"].get("paused"):
        found.append("It is paused, so a primary that fails is not replaced.")
    if not redis["spec"].get("hibernated"):
        conditions = (condition_of(redis, name) for name in _WHEN_FALSE)
        found += [each["message"] for each in conditions if each.get("status") == "False"]
    return [text for index, text in enumerate(found) if not any(text in earlier for earlier in found[:index])]
