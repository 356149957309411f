"""Looks up the names of Redis objects, RedisClusters and members in the cluster, for shell completion."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from keelhold.api.redis import Redis
from keelhold.cli.clusters import shards_of
from keelhold.cli.session import Failure, Session, is_cluster
from keelhold.runtime.errors import ApiError, StartupError
from keelhold.runtime.objects import Key

_TIMEOUT_SECONDS = 3.0

Finder = Callable[[Session, str], Awaitable[list[str]]]
"""A function that returns the candidates. It takes a session and the Redis name typed so far, if any."""


def matching(given: dict[str, Any], start: str, find: Finder) -> list[str]:
    """Returns the names from `find` that begin with `start`. `given` holds the arguments typed so far.

    Any failure gives an empty list, because an error message would appear in the middle of the user's command line.
    """
    logging.disable()
    kubeconfig, context, namespace = (given.get(option) or "" for option in ("kubeconfig", "context", "namespace"))
    session = Session(kubeconfig, context, namespace)
    try:
        found = asyncio.run(
            asyncio.wait_for(session.connected(lambda: find(session, given.get("name") or "")), _TIMEOUT_SECONDS)
        )
    except (Failure, StartupError, ApiError, TimeoutError):
        return []
    return [name for name in found if name.startswith(start)]


async def redis_names(session: Session, _redis: str) -> list[str]:
    return sorted(Key.of(body).name for body in (*await session.list(Redis.kind), *await session.clusters()))


async def cluster_names(session: Session, _redis: str) -> list[str]:
    return [Key.of(body).name for body in await session.clusters()]


async def member_names(session: Session, redis: str) -> list[str]:
    found = await session.find(redis)
    groups = await shards_of(session, found) if is_cluster(found) else [found]
    return [member.name for group in groups for member in Redis.status_of(group).members]
