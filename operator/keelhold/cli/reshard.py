"""Implements `reshard`, which changes `spec.shards` of a RedisCluster and follows the slots as they move."""

from keelhold.api.base import Json
from keelhold.api.cluster import RedisCluster
from keelhold.cli.roles import check_active
from keelhold.cli.session import Failure, Pending, Session, is_cluster, readiness
from keelhold.cli.tables import resharding_text
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.resp.slots import SLOT_COUNT
from keelhold.runtime.objects import Key, uid_of

_NEEDING_THE_USER = (Reason.RESHARDING_HELD, Reason.SLOT_TOO_LARGE, Reason.SLOTS_UNASSIGNED, Reason.INVALID_SPEC)


async def reshard_to(session: Session, name: str, shards: int) -> None:
    """Sets the number of shards, and waits until each has its slots and every other shard has been removed.

    If the spec already has this number, it only waits. So the command can be repeated to follow a change again.
    """
    cluster = await session.find(name)
    name = Key.of(cluster).name
    if names.is_shard(name):
        raise Failure(f"{name} is one shard: run this command on its RedisCluster, {names.owner_of(name)}")
    if not is_cluster(cluster):
        raise Failure(f"{name} is a Redis, which has no shards: restore a backup of it into a new RedisCluster")
    check_active(cluster)
    patch = {"metadata": {"uid": uid_of(cluster)}, "spec": {"shards": shards}}
    cluster = await session.client.merge(RedisCluster.kind, Key.of(cluster), patch)

    async def check(body: Json) -> str | Pending:
        return progress_of(body, shards)

    await session.wait(RedisCluster.kind, cluster, f"Resharding {name} to {_count(shards)}", check)


def progress_of(cluster: Json, shards: int) -> str | Pending:
    """Returns the final message or `Pending`. Raises `Failure` if the change cannot finish without the user."""
    status, ready = RedisCluster.status_of(cluster), readiness(cluster)
    if cluster["spec"]["shards"] != shards:
        raise Failure("someone else changed spec.shards during this command: run `status` to see the result")
    check_active(cluster)
    if ready.reason in _NEEDING_THE_USER:
        raise Failure(f"the resharding cannot continue by itself, and spec.shards is still {shards}: {ready.message}")
    if ready.status == "Unknown":
        return Pending(ready.message)
    if status.resharding:
        detail = "" if ready.reason == Reason.RESHARDING else f" {ready.message}"
        return Pending(f"{resharding_text(status.resharding.to_json())}.{detail}")
    counts = [shard.slot_count for shard in status.shards]
    is_spread = len(counts) == shards and all(counts) and sum(counts) == SLOT_COUNT
    if not is_spread or ready.reason in (Reason.FORMING, Reason.RESHARDING):
        return Pending(ready.message)
    problem = "" if ready.status == "True" else f" {ready.message}"
    return f"{Key.of(cluster).name} has {_count(shards)}, and every slot is in its place.{problem}"


def _count(shards: int) -> str:
    return "1 shard" if shards == 1 else f"{shards} shards"
