"""More Services for the primary, which can move from one group to another with their address and their clients."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.group import Group
from keelhold.redis.members.commands import CLOSE_CLIENTS
from keelhold.redis.members.connection import Lost
from keelhold.redis.observer import aliases_of
from keelhold.redis.resources import shared
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import SERVICE
from keelhold.runtime.objects import Key, condition_of, controller_of, dig, is_deleting, uid_of
from keelhold.runtime.outcome import Halt, Waiting
from keelhold.runtime.reconciler import Attempt, run_each

_LOOK_AGAIN = 1.0
_PROXY_SECONDS = 1.5  # kube-proxy syncs once a second.


@dataclass(frozen=True)
class Aliases:
    """Of one reconcile."""

    cluster: Cluster
    attempt: Attempt

    async def keep(self, wanted: Sequence[str], group: Group | None) -> None:
        children = self.attempt.children
        try:
            surplus = [name for name in aliases_of(self.attempt.body) if name not in wanted]
            released = [await self._release(service) for n in surplus if (service := children.cached(SERVICE, n))]
            if any(released) and group:
                await _close_clients(group)
            await run_each(*(partial(self._take, name) for name in wanted))
        finally:
            held = [name for name in aliases_of(self.attempt.body) if children.cached(SERVICE, name)]
            self.attempt.status["aliases"] = held or None

    async def _take(self, name: str) -> None:
        live = self.cluster.cache.get(SERVICE, Key(Key.of(self.attempt.body).namespace, name))
        holder = controller_of(live) if live else None
        if holder and holder["kind"] == Redis.kind.name and holder["name"] != Key.of(self.attempt.body).name:
            message = f"The Service {name} leads to the Redis {holder['name']}. It moves here once that lets it go."
            raise Halt(Waiting("AliasTaken", message, _LOOK_AGAIN, needs_attention=True))
        await self.attempt.children.apply(SERVICE, shared.primary_service(name))

    async def _release(self, service: Json) -> bool:
        """False while the group that wants it cannot serve yet."""
        namespace, name = Key.of(service)
        others = (r for r in self.cluster.cache.objects(Redis.kind) if uid_of(r) != uid_of(self.attempt.body))
        living = (redis for redis in others if Key.of(redis).namespace == namespace and not is_deleting(redis))
        heir = next((redis for redis in living if name in dig(redis, "spec", "service", "aliases", default=[])), None)
        if heir is None:
            await self.attempt.children.delete(SERVICE, service)
        elif condition_of(heir, "Available").get("status") == "True":
            selector = names.member_selector(Key.of(heir).name, heir["status"]["primary"])
            await self.cluster.children(Redis.kind, heir).amend(SERVICE, service, {"spec": {"selector": selector}})
        else:
            self.attempt.revisits.append(_LOOK_AGAIN)
            return False
        return True


async def _close_clients(group: Group) -> None:
    """A connection outlives its Service's move, and would go on writing to this group."""
    await asyncio.sleep(_PROXY_SECONDS)
    for member, run_id in (group.view.run_ids if group.view else {}).items():
        if group.view and group.view.roles.get(member) == "Primary":
            with suppress(Lost, TimeoutError):
                await group.ask(member, run_id, CLOSE_CLIENTS)
