"""Implements the command `restore-shard`, which fills the volume of one shard of a new RedisCluster.

The source's shards are loaded one at a time. Each is cut down to the new shard's slots and saved as a *part*, and the
parts are merged at the end. So the Job needs memory and disk for one source shard and the new shard, and never for the
whole source.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keelhold.archive import manifest
from keelhold.archive.faults import Refusal
from keelhold.archive.layout import iso
from keelhold.archive.restore import check_engine, creating, earlier_result, install
from keelhold.archive.sharded import sources
from keelhold.archive.sharded.backup import abbreviated
from keelhold.archive.sharded.scratch_server import ScratchServer, scratch_server
from keelhold.archive.sharded.sources import Source, SourceShard
from keelhold.archive.store import Store
from keelhold.archive.task import Mounts
from keelhold.reasons import Reason
from keelhold.resp.slots import ALL_SLOTS, NO_SLOTS, SlotMarker, Slots, owners

_FIRST_GENERATION = 1


@dataclass(frozen=True)
class _Part:
    """What one source shard has of the new shard's slots."""

    shard: SourceShard
    marker: SlotMarker
    time: int
    """The Unix second of the source shard's data."""
    file: Path | None = None
    """The RDB file with the keys of the new shard's slots that `marker` lists, or None if it lists none of them."""


def restore(mounts: Mounts) -> dict[str, Any]:
    """Writes the keys of the task's slots to the volume, with a slot marker. The result is as for a Redis's restore."""
    with scratch_server(mounts.scratch) as server:
        task = mounts.task()
        if earlier := earlier_result(mounts.data, task.owner):
            return earlier
        slots = Slots.parse(task.slots)
        dataset_id, source = sources.find(Store.open(mounts, task), task, mounts.scratch)
        for shard in source.shards:
            check_engine(shard.plan, task.engine)
        server.start(max(shard.plan.databases for shard in source.shards))
        parts = [_extract(server, shard, slots, f"part-{index}.rdb") for index, shard in enumerate(source.shards)]
        owned = _owned_slots(parts, source, before_flush=task.before_flush)
        _merge(server, owned, slots)
        merged = server.save("merged.rdb")

    second = min(part.time for part, its_slots in owned if its_slots)

    def fill(draft: Path) -> dict[str, Any]:
        with (
            creating(draft / manifest.FIRST_LOG),
            creating(draft / manifest.FIRST_BASE) as base,
            os.fdopen(base, "wb", closefd=False) as writer,
            merged.open("rb") as reader,
        ):
            shutil.copyfileobj(reader, writer)
        return {"owner": task.owner, "id": dataset_id, "time": second, "origin": source.origin}

    return install(mounts.data, fill)


def _extract(server: ScratchServer, shard: SourceShard, slots: Slots, file_name: str) -> _Part:
    if shard.marker and not shard.marker.slots & slots:
        return _Part(shard, shard.marker, shard.plan.time)
    second = server.load(shard.plan)
    # A shard has no marker until it gets its first slots.
    marker = shard.marker or server.slot_marker() or SlotMarker(0, NO_SLOTS)
    if not marker.slots & slots:
        return _Part(shard, marker, second)
    if databases := server.other_databases():
        message = (
            f"{shard.name} has keys in the databases {', '.join(map(str, databases[:20]))}, but a RedisCluster has "
            "only database 0; move those keys to database 0 or delete them, and restore from a new backup"
        )
        raise Refusal(Reason.TOO_FEW_DATABASES, message)
    if shard.marker is None and server.failed_commands():
        # The temporary server is not in cluster mode. Ignoring such a command would bring back deleted keys.
        message = (
            f"the archived AOF of {shard.name} has a command that cannot be replayed, such as one that deletes whole "
            "hash slots; restore to a time before that command, or from a backup"
        )
        raise Refusal(Reason.TARGET_NOT_IN_ARCHIVE, message)
    server.keep_only(marker.slots & slots)
    return _Part(shard, marker, second, server.save(file_name))


def _owned_slots(parts: list[_Part], source: Source, *, before_flush: bool) -> list[tuple[_Part, Slots]]:
    """Returns each part with the slots for which its source shard's copy counts. Raises `Refusal` if they do not fit.

    It checks all slots, and not only the new shard's, so that the Jobs of all new shards agree.
    """
    # A shard that lost its data has two archives, whose markers can be of one generation. The later data then counts.
    latest_first = sorted(enumerate(parts), key=lambda pair: -pair[1].time)
    by_index = owners({str(index): part.marker for index, part in latest_first})
    owned = [(part, by_index[str(index)]) for index, part in enumerate(parts)]
    for part, slots in owned:
        if slots and part.shard.is_behind:
            message = (
                f"the archive of the shard {part.shard.name} does not cover {iso(source.time)}, and that shard had "
                f"the hash slots {abbreviated(slots)} at {iso(part.time)}; choose another time ({source.coverage})"
            )
            raise Refusal(Reason.TARGET_NOT_IN_ARCHIVE, message)
    if missing := ALL_SLOTS - Slots.union(by_index.values()):
        message = (
            f"no shard of the source has the hash slots {abbreviated(missing)} at {iso(source.time)}; restore from a "
            f"backup, or to a time that the archives of all shards cover ({source.coverage or source.origin})"
        )
        raise Refusal(Reason.SLOTS_MISSING, message)
    if before_flush and any(slots != part.marker.slots and not part.shard.is_behind for part, slots in owned):
        # A slot may have reached its new shard only after its old shard was flushed, and would then be restored empty.
        message = (
            "hash slots were moving while the shards were flushed; "
            f"set target.time to {iso(source.time - 1)}, which is the second before the first flush"
        )
        raise Refusal(Reason.SLOTS_MISSING, message)
    return owned


def _merge(server: ScratchServer, owned: list[tuple[_Part, Slots]], slots: Slots) -> None:
    """Leaves the server with the keys that count, the functions of the shards that they come from, and a new marker."""
    files = []
    for part, its_slots in owned:
        if part.file and its_slots & slots:
            if its_slots & slots != part.marker.slots & slots:  # Another shard has a later copy of some slots.
                server.clear()
                server.merge(part.file)
                server.keep_only(its_slots)
                server.save(part.file.name)
            files.append(part.file)
    server.clear()
    for file in reversed(files):  # If two shards have different libraries of one name, that of the first shard stays.
        server.merge(file)
    server.write_slot_marker(SlotMarker(_FIRST_GENERATION, slots))
