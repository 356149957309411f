"""`switchover`, `restart` and `promote`. Each sets an annotation, and follows what the operator makes of it."""

import signal
import sys
import time

import typer

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.cli.session import Failure, Pending, Session, readiness
from keelhold.cli.terminal import tell
from keelhold.redis import names
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import Key, condition_of, dig, is_deleting, selector_text

_NOT_ACTED = "The annotation has not acted: it "
_NOTICE_SECONDS = 2
_BESIDE_THE_PODS = ("Following", "InvalidService", "InvalidNetworkPolicy", "AliasTaken")
_HOLDING_UPDATES = ("UpdateHeld", "InvalidSpec", "InvalidConfig", "InvalidPod", "ImageRefused")


async def switch_over(session: Session, name: str, member: str | None) -> None:
    redis = await _awake(session, name)
    name, old, roles = Key.of(redis).name, dig(redis, "status", "primary"), _roles(redis)
    in_sync = [each for each, role in roles.items() if role == "Replica"]
    target = _member(redis, member) if member else next(iter(in_sync), None)
    if target and roles[target] == "Primary":
        session.conclude(redis, f"{target} is the primary already.")
        return
    if target is None or target not in in_sync:
        choice = f"choose {' or '.join(in_sync)}" if in_sync else f"it has none now. {readiness(redis)['message']}"
        raise Failure(f"{name} can hand over only to a replica that is in sync: {choice}")
    value = await session.request(redis, names.SWITCHOVER, target)

    async def judge(now: Json) -> str | Pending:
        record = dig(now, "status", "roles", default={})
        if record.get("spentSwitchover") != value:
            _check_standing(now, names.SWITCHOVER, value)
            return Pending("Waiting for the operator to begin.")
        if record.get("electing") or (now["status"]["primary"] == target and not _is_serving(now, target)):
            return Pending(f"{target} is taking over.")
        if now["status"]["primary"] == target:
            return f"{target} is the primary of {name}, in place of {old}."
        refusals = (each["message"] for each in await session.events(now) if value in each["message"])
        raise Failure(f"{now['status']['primary']} is the primary: {next(refusals, f'{target} did not take over')}")

    await session.wait(Redis.kind, redis, f"Switching {name} over to {target}", judge)


async def restart_members(session: Session, name: str) -> None:
    redis = await _awake(session, name)
    name, value = Key.of(redis).name, await session.request(redis, names.RESTART)

    async def judge(now: Json) -> str | Pending:
        _check_standing(now, names.RESTART, value)
        pods = await session.list(POD, labelSelector=f"{selector_text({names.GROUP_LABEL: name})},{names.MEMBER_LABEL}")
        new = [pod for pod in pods if dig(pod, "metadata", "annotations", names.RESTART) == value]
        done = sum(condition_of(pod, "Ready").get("status") == "True" and not is_deleting(pod) for pod in new)
        ready, size = readiness(now), now["spec"]["size"]
        if ready["reason"] in _HOLDING_UPDATES:
            raise Failure(f"the restart cannot go on by itself: {ready['message']}")
        if done == len(pods) == size and (ready.get("status") == "True" or ready["reason"] in _BESIDE_THE_PODS):
            return f"Every member of {name} has restarted. {now['status']['primary']} is the primary."
        is_routine = ready["reason"] in ("Healthy", "Updating", "Degraded", "Settling", "Electing", "WaitingForPods")
        return Pending(f"{done} of {size} members have restarted. {'' if is_routine else ready['message']}".strip())

    await session.wait(Redis.kind, redis, f"Restarting {name}", judge)


async def force_primary(session: Session, name: str, member: str, is_forced: bool, is_confirmed: bool) -> None:
    redis = await _awake(session, name)
    name, target = Key.of(redis).name, _member(redis, member)
    serving = next((each for each, role in _roles(redis).items() if role == "Primary"), None)
    if serving and dig(redis, "status", "roles", "confirmed") is not None:
        raise Failure(f"{serving} is serving as the primary, so nothing needs forcing: use switchover to move it")
    tell(f"{name} is waiting: {_state_of_roles(redis)}")
    tell(_risk(redis, target))
    if not is_forced:
        raise Failure("nothing was changed: to accept that, add --force")
    if not is_confirmed:
        _ask(name)
    value, asked_at = await session.request(redis, names.FORCE_PRIMARY, target), time.monotonic()

    async def judge(now: Json) -> str | Pending:
        record, message = dig(now, "status", "roles", default={}), _state_of_roles(now)
        if record.get("spentOverride") != value:
            _check_standing(now, names.FORCE_PRIMARY, value)
            if _NOT_ACTED in message and time.monotonic() > asked_at + _NOTICE_SECONDS:
                # Or it would act when that member next answers, with nobody watching.
                await session.client.merge(
                    Redis.kind, Key.of(now), {"metadata": {"annotations": {names.FORCE_PRIMARY: None}}}
                )
                raise Failure(f"nothing was promoted: the request {message.partition(_NOT_ACTED)[2]}")
            return Pending("Waiting for the operator to begin.")
        if "Primary" not in _roles(now).values():
            return Pending(f"{target} is taking over.")
        if (primary := now["status"]["primary"]) != target:
            return f"{primary} became the primary by itself, so nothing was forced."
        return f"{target} is the primary of {name}." + ("" if _is_serving(now, target) else f" {message}")

    await session.wait(Redis.kind, redis, f"Promoting {target}", judge)


def _state_of_roles(redis: Json) -> str:
    """Not from `Ready`, where trouble with a pod or the spec comes first."""
    available = condition_of(redis, "Available")
    return str((available if available.get("status") == "False" else readiness(redis))["message"])


def _risk(redis: Json, target: str) -> str:
    if dig(redis, "status", "roles", "confirmed") is None:
        return (
            f"{Key.of(redis).name} would start with what {target} holds. Whatever it lacks would not be in the group."
        )
    return (
        f"Promoting {target} loses every write that only the absent members have, confirmed ones too. "
        f"{dig(redis, 'status', 'primary')} was the last primary, and is overwritten when it comes back."
    )


def _ask(name: str) -> None:
    if not sys.stdin.isatty():
        raise Failure("nothing was changed, as there is no terminal to ask on: add --yes")
    # asyncio's own handler only cancels the task, which is blocked here.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    typed = typer.prompt(f"Type {name} to go on", default="", show_default=False, err=True)
    signal.signal(signal.SIGINT, handler)
    if typed.strip() != name:
        raise Failure("nothing was changed")


async def _awake(session: Session, name: str) -> Json:
    redis = await session.get(Redis.kind, name)
    for field in ("paused", "hibernated"):
        if redis["spec"].get(field):
            raise Failure(f"{Key.of(redis).name} is {field}, so nothing would happen: remove spec.{field} first")
    return redis


def _check_standing(redis: Json, annotation: str, value: str) -> None:
    if dig(redis, "metadata", "annotations", annotation) != value:
        raise Failure(f"someone else has changed the annotation {annotation} meanwhile: see `status`")


def _member(redis: Json, typed: str) -> str:
    name = f"{Key.of(redis).name}-{typed}" if typed.isdigit() else typed.removeprefix("pod/")
    if name not in (roles := _roles(redis)):
        raise Failure(f"{Key.of(redis).name} has no member {typed!r}: it has {', '.join(roles) or 'none yet'}")
    return name


def _roles(redis: Json) -> dict[str, str]:
    return {member["name"]: member["role"] for member in dig(redis, "status", "members", default=[])}


def _is_serving(redis: Json, member: str) -> bool:
    return _roles(redis).get(member) == "Primary" and condition_of(redis, "Available").get("status") == "True"
