"""Rejects edits to a Redis or a RedisCluster that would lose data.

The CRD's rules reject the same edits. Checking them here too lets one response list them with all other errors.
"""

from collections.abc import Iterator

from keelhold.api.base import Json
from keelhold.api.quantity import parse_quantity
from keelhold.api.redis import FEWER_DATABASES, RedisSpec
from keelhold_webhooks.rules import Finding


def faults(spec: RedisSpec, old: RedisSpec, status: Json, kind: str) -> Iterator[Finding]:
    """Yields an error for each forbidden change from the `old` spec. `status` is the stored object's status."""
    remedy = f"create another {kind} and move the data to it"
    now, before = spec.persistence, old.persistence
    if spec.engine != old.engine:
        yield Finding("spec.engine", f"the engine cannot change: {remedy}")
    if now.mode != before.mode:
        yield Finding("spec.persistence.mode", f"the persistence mode cannot change: {remedy}")
    if "primary" in status and (now.storage_class_name or "") != (before.storage_class_name or ""):
        yield Finding(
            "spec.persistence.storageClassName", f"the StorageClass cannot change once the group has started: {remedy}"
        )
    if spec.databases < min(old.databases, status.get("databases", 0)):
        yield Finding("spec.config.databases", FEWER_DATABASES)
    # The user may undo an increase that the StorageClass never accepted.
    least = min(before.size, status.get("volumeSize", before.size), key=parse_quantity)
    if parse_quantity(now.size) < parse_quantity(least):
        yield Finding("spec.persistence.size", f"a volume cannot shrink: set the size to {least} or more")
