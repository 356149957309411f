"""Changes a running member's directives, wherever its server allows that.

Three steps, so that stopping between any two leaves nothing behind:

1. the pod's annotation lists each directive that is about to be touched;
2. the server takes them all or none;
3. only then do they go into the pod's file, which a restart reads.

Every listed directive is set again at each reconcile. That mends a server that restarted before the
kubelet had written the new file, and one that somebody has changed by hand.
"""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from keelhold.api.base import Json
from keelhold.api.redis import RedisSpec
from keelhold.redis.members.connection import Lost, Rejected, Words
from keelhold.redis.resources import config
from keelhold.redis.resources.transport import Listeners
from keelhold.replies import Fields
from keelhold.runtime.children import Children
from keelhold.runtime.kinds import POD

_FOLLOWING_MAXMEMORY = ("repl-backlog-size", "client-output-buffer-limit")

Ask = Callable[[Sequence[Words]], Awaitable[list[Any]]]


class Refused(Exception):
    """The server's own words on a directive."""


def changed_directives(spec: RedisSpec, pod: Json) -> set[str]:
    """Only the user's count, so that a new operator's own defaults restart nobody."""
    have, want = config.directives_of(pod), config.asked_directives(spec)
    return {name for name in have.keys() | want.keys() if have.get(name) != want.get(name)}


async def tune(ask: Ask, spec: RedisSpec, pod: Json, children: Children, *, is_staying: bool) -> bool:
    """Whether the pod can stay. One that cannot still takes what it can, so that a bad value costs no member."""
    have, changed = config.directives_of(pod), changed_directives(spec, pod)
    touched = have.keys() | changed
    # Not in a pod that is going: they may suit only the memory of the next.
    followers = set(_FOLLOWING_MAXMEMORY if "maxmemory" in touched and is_staying else ())
    # maxmemory is the group's task to set, from the pod's annotation, since a stamp lifts it.
    settable = await _settable(ask, (touched | followers) - {"maxmemory"})
    values = _values(spec, settable, await _server_defaults(ask))
    listed = config.directives_annotation(dict.fromkeys(touched) | have)
    pod = await children.amend(POD, pod, {"metadata": {"annotations": listed}})
    await _set(ask, {name: value for name, value in values.items() if name in spec.config}, values)
    if not is_staying or changed - values.keys() - {"maxmemory"}:
        return False
    if changed:
        annotations = config.annotations(spec, Listeners.of(pod), touched)
        await children.amend(POD, pod, {"metadata": {"annotations": annotations}})
    return True


async def _settable(ask: Ask, directives: set[str]) -> list[str]:
    """Naming one twice changes nothing, and the refusal tells a fixed directive from a live one."""
    names = sorted(directives)
    refusals = await ask([("CONFIG", "SET", name, "", name, "") for name in names]) if names else []
    return [name for name, refusal in zip(names, refusals, strict=True) if "can't set" not in str(refusal)]


async def _server_defaults(ask: Ask) -> dict[str, str]:
    """Empty for a version that the table lacks: a server cannot be asked for its defaults, and they change."""
    fields = Fields(str((await ask([("INFO", "server")]))[0]))
    name = fields.get("server_name", "redis")
    return _table().get(f"{name} {fields.get(f'{name}_version', '').rpartition('.')[0]}", {})


@cache
def _table() -> dict[str, dict[str, str]]:
    return dict(json.loads(files(__package__).joinpath("defaults.json").read_text()))


def _values(spec: RedisSpec, directives: Iterable[str], server_defaults: dict[str, str]) -> dict[str, str]:
    """What a restart would give each, where that is known."""
    ours, asked = config.own_defaults(spec), {name: str(value) for name, value in spec.config.items()}
    if limits := asked.get(name := "client-output-buffer-limit"):
        asked[name] = f"{ours[name]} {limits}"  # It sets only the classes that it names.
    known = server_defaults | ours | asked
    return {name: known[name] for name in directives if name in known}


async def _set(ask: Ask, asked: dict[str, str], values: dict[str, str]) -> None:
    """The asked ones go first, for the server to judge, and again last: a removed one may be an alias of theirs."""
    removed = [_command({name: value}) for name, value in values.items() if name not in asked]
    last = [_command(asked)] if asked else []
    for batch in filter(None, (last, removed and removed + last)):
        for reply in await ask(batch):
            if isinstance(reply, Rejected):
                raise Refused(str(reply)) if str(reply).startswith("ERR") else Lost(str(reply))


def _command(values: dict[str, str]) -> Words:
    return "CONFIG", "SET", *(word for pair in values.items() for word in pair)
