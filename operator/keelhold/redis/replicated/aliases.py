"""Holds the reconcile step for `spec.service.aliases`.

An alias is another Service for the primary. It can move from one Redis to another and keep its IP address, which is how
clients are moved to a restored copy.
"""

import time
from dataclasses import dataclass, field
from functools import partial

from keelhold.api.base import Json
from keelhold.api.redis import Redis, RedisStatus
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.failover.former_primaries import SLOWEST_SYNC_SECONDS
from keelhold.redis.failover.observer import alias_services
from keelhold.redis.manifests.services import primary_service
from keelhold.redis.members.commands import CLOSE_CLIENTS
from keelhold.redis.replicated.adoption import adopt_if_offered
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.redis.stored import StoredRedis
from keelhold.resp.errors import Lost
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import SERVICE
from keelhold.runtime.objects import Key, controller_of
from keelhold.runtime.outcome import Halt, Waiting
from keelhold.runtime.steps import run_for_each

_WAIT_FOR_ALIAS_SECONDS = 1.0
_CLOSING_POLL_SECONDS = 0.5
# An ordinary kube-proxy has synced after the first of these delays (in seconds), and the slowest after the second.
_CLOSING_DELAYS = (1.5, SLOWEST_SYNC_SECONDS)


@dataclass
class _Closings:
    """Remembers when the primary's client connections must still be closed because an alias has left the group."""

    by_alias: dict[str, list[float]] = field(default_factory=dict)
    """The remaining times for each alias, in seconds of `time.monotonic()`."""


async def ensure_aliases(context: ReconcileContext) -> None:
    """Creates or updates the requested alias Services, and deletes the others or hands them to another Redis.

    After an alias has left, it closes the primary's client connections, including those that did not use the alias. The
    alias stays in status until that is done. Raises `Halt` if another Redis owns an alias that this one requests.
    """
    redis, children, wanted = StoredRedis(context.attempt.body), context.children, context.redis.spec.service.aliases
    departed = [name for name in context.redis.status.aliases if name not in wanted]
    try:
        for service in alias_services(redis, children):
            if Key.of(service).name not in wanted:
                await _give_up(context, redis, service)
        closed = await _close_clients_when_due(
            context, [name for name in departed if not children.cached(SERVICE, name)]
        )
        departed = [name for name in departed if name not in closed]
        await run_for_each(partial(_ensure_alias, context), wanted)
    finally:
        owned = (Key.of(service).name for service in alias_services(redis, children))
        context.attempt.update_status(RedisStatus(aliases=tuple(sorted({*owned, *departed}))))
        if departed:
            context.attempt.revisits.append(_CLOSING_POLL_SECONDS)


async def hand_over_aliases(cluster: Cluster, redis: StoredRedis) -> None:
    """Gives each alias of a deleted Redis to another Redis that requests it, even if that one is not available yet."""
    for service in alias_services(redis, cluster.children(Redis.kind, redis.body)):
        if next_owner := _next_owner(cluster, redis, service):
            await _hand_over(cluster, service, next_owner)


async def _ensure_alias(context: ReconcileContext, name: str) -> None:
    service = context.cluster.cache.get(SERVICE, Key(context.redis.metadata.namespace, name))
    owner = controller_of(service) if service else None
    if owner and owner["kind"] == Redis.kind.name and owner["name"] != context.name:
        message = (
            f"The Service {name} is an alias of the Redis {owner['name']}. To move the alias here, remove its name "
            f"from spec.service.aliases of {owner['name']}."
        )
        raise Halt(Waiting(Reason.ALIAS_TAKEN, message, _WAIT_FOR_ALIAS_SECONDS, needs_attention=True))
    sentinel = (names.SENTINEL_PORT,) if context.redis.spec.answering_sentinel else ()
    alias = primary_service(name, (*context.transport.ports, *sentinel))
    if service or await adopt_if_offered(context, alias):
        await context.children.apply(SERVICE, alias)


async def _give_up(context: ReconcileContext, redis: StoredRedis, service: Json) -> None:
    """Deletes the alias if no other Redis requests it. Otherwise hands it over, once that Redis accepts writes."""
    if (next_owner := _next_owner(context.cluster, redis, service)) is None:
        await context.children.delete(SERVICE, service)
    elif next_owner.is_available:
        await _hand_over(context.cluster, service, next_owner)


def _next_owner(cluster: Cluster, redis: StoredRedis, service: Json) -> StoredRedis | None:
    namespace, name = Key.of(service)
    for other in map(StoredRedis, cluster.cache.objects(Redis.kind)):
        is_candidate = other.uid != redis.uid and other.key.namespace == namespace and not other.is_deleting
        if is_candidate and name in other.requested_aliases:
            return other
    return None


async def _hand_over(cluster: Cluster, service: Json, next_owner: StoredRedis) -> None:
    """Changes the Service's owner and its selector in one write."""
    primary = next_owner.primary if next_owner.has_started else None
    changes = {"spec": {"selector": names.member_selector(next_owner.name, primary or "")}}
    await cluster.children(Redis.kind, next_owner.body).amend(SERVICE, service, changes)


async def _close_clients_when_due(context: ReconcileContext, gone: list[str]) -> list[str]:
    """Closes the primary's clients when that is due, and returns the aliases that need no further closing.

    A connection outlives its Service's move, and would go on writing to this group. So would one that a client opens
    before its node has followed the move.
    """
    now, closings = time.monotonic(), context.servers.states.get(_Closings)
    due = {name: closings.by_alias.get(name, [now + delay for delay in _CLOSING_DELAYS]) for name in gone}
    if any(moment <= now for moments in due.values() for moment in moments) and await _close_clients(context):
        due = {name: [moment for moment in moments if moment > now] for name, moments in due.items()}
    closings.by_alias = {name: moments for name, moments in due.items() if moments}
    return [name for name, moments in due.items() if not moments]


async def _close_clients(context: ReconcileContext) -> bool:
    """Closes the primary's client connections, if there is a primary. Returns False if it must be tried again.

    It uses the latest roles, since the primary may just have changed.
    """
    if (snapshot := context.loop.snapshot) is None:
        return False
    try:
        if primary := snapshot.primary:
            await context.loop.ask(primary, snapshot.run_ids[primary], CLOSE_CLIENTS)
    except (Lost, TimeoutError):
        return False
    return True
