"""Finds a backup in object storage for a RedisBackup that has lost its status. It only reads."""

from collections.abc import Callable
from typing import Any

from keelhold.archive.catalog import backups_of, cluster_backups_of
from keelhold.archive.faults import Refusal
from keelhold.archive.sharded.backup import summary_of
from keelhold.archive.store import Store
from keelhold.archive.task import Mounts
from keelhold.reasons import Reason


def find(mounts: Mounts) -> dict[str, Any]:
    """Looks up the backup of a Redis."""
    return _find(mounts, lambda dataset, name: [(at, each.to_json()) for at, each in backups_of(dataset, name)])


def find_for_cluster(mounts: Mounts) -> dict[str, Any]:
    """Looks up the backup of a RedisCluster."""
    return _find(
        mounts, lambda dataset, name: [(at, summary_of(at, each)) for at, each in cluster_backups_of(dataset, name)]
    )


def _find(mounts: Mounts, records_in: Callable[[Store, str], list[tuple[Store, dict[str, Any]]]]) -> dict[str, Any]:
    """Returns the backup's record, with its dataset ID in `id` and its folder name in `folder`.

    If the task has an `id` or a `backup`, they narrow the search. Raises `Refusal` unless exactly one backup matches.
    """
    task = mounts.task()
    store = Store.open(mounts, task)
    found = [
        record | {"id": dataset_id, "folder": folder.path.rpartition("/")[2]}
        for dataset_id in ([task.id] if task.id else store.folders())
        for folder, record in records_in(store / dataset_id, task.backup or task.name)
        if record["name"] == task.name
    ]
    if not found:
        raise Refusal(Reason.BACKUP_NOT_FOUND, f"{store.path} has no complete backup named {task.name}")
    if len(found) > 1:
        # After a wrong guess, deleting this RedisBackup could delete another backup's data.
        folders = ", ".join(f"{each['id']}/backups/{each['folder']}" for each in found)
        raise Refusal(Reason.AMBIGUOUS_BACKUP, f"{store.path} has several backups named {task.name}: {folders}")
    return found[0]
