"""Finds the shards and the members of a RedisCluster, for the commands that act on one of them."""

import re

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.cli.session import Failure, Session, is_cluster
from keelhold.redis import names
from keelhold.runtime.objects import Key, selector_text


async def shards_of(session: Session, cluster: Json) -> list[Json]:
    """Returns the Redis objects of a cluster's shards, in the order of their numbers."""
    found = await session.list(Redis.kind, labelSelector=selector_text({names.CLUSTER_LABEL: Key.of(cluster).name}))
    shards = (body for body in found if names.is_shard(Key.of(body).name))
    return sorted(shards, key=lambda body: names.shard_index(Key.of(body).name))


async def shard_of(session: Session, cluster: Json, typed: str) -> tuple[Json, str | None]:
    """Returns the shard and the member that the user means by `shop.1-2`, `pod/shop.1-2` or `1-2`.

    For `shop.1`, the member is None. Raises `Failure` if the cluster has no such shard.
    """
    name = Key.of(cluster).name
    shards = {Key.of(body).name: body for body in await shards_of(session, cluster)}
    full = f"{name}.{typed}" if re.fullmatch(r"\d+-\d+", typed) else typed.removeprefix("pod/")
    if full in shards:
        return shards[full], None
    if names.group_of(full) in shards:
        return shards[names.group_of(full)], full
    known = ", ".join(shards) or "none yet"
    raise Failure(f"{name} has no shard or member {typed!r}: name a member like {name}.0-1. Its shards are {known}")


def members_selector(body: Json) -> str:
    """Returns the label selector for the pods of all members of a Redis or a RedisCluster."""
    label = names.CLUSTER_LABEL if is_cluster(body) else names.GROUP_LABEL
    return f"{label}={Key.of(body).name},{names.MEMBER_LABEL}"
