"""Implements the executor's `Handover` on real servers: it copies keys in short bursts, and paces them.

MIGRATE blocks the source, so a copy is exact for every type of key, and needs no record of what has changed. The price
is that the source's clients wait meanwhile. So each burst is short, and is followed by a longer rest.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from keelhold.redis import names
from keelhold.redis.manifests.accounts import hash_of
from keelhold.redis.members import reading
from keelhold.redis.members.commands import UNPAUSE
from keelhold.redis.sharded.coordinator import scripts
from keelhold.redis.sharded.coordinator.executor import Batch, Copy
from keelhold.redis.sharded.coordinator.primary import Primary
from keelhold.redis.sharded.planner import steps
from keelhold.resp.errors import Rejected
from keelhold.resp.replies import Fields
from keelhold.resp.slots import MARKER_FUNCTION, NO_SLOTS, SlotMarker, Slots

_BURST_MS = 40
_REST_FACTOR = 3.0  # After each burst, the source serves its clients for this many times as long.
# A handover ends the pause within milliseconds. These two limits matter only on a busy node, or if the operator dies.
_PAUSE_MS = 1500
_REDIRECT_SECONDS = 0.5
_SLOTS_PER_BATCH = 512
_KEYS_PER_BATCH = 10_000
"""More keys than one burst can copy. A slot with more than this counts as heavy."""
_CLIENT_LIMITS = ("proto-max-bulk-len", "client-query-buffer-limit", "maxmemory-clients")
_OWN_LIBRARIES = ("keelhold", MARKER_FUNCTION)


class ServerHandover:
    """Runs one `Move`. `Handover` documents the methods."""

    def __init__(
        self, step: steps.Move, source: Primary, target: Primary, limit_ms: int, is_interrupted: Callable[[], bool]
    ) -> None:
        """`limit_ms` is the longest time for which one slot may block the source."""
        self._step, self._source, self._target = step, source, target
        assert target.server.node
        self._target_id = target.server.node.id
        self._limit_ms, self._is_interrupted = limit_ms, is_interrupted
        # Each move has its own password, so that no key of an abandoned move can arrive during a later one.
        self._password = secrets.token_hex(24)
        self._opened = self._accepted = NO_SLOTS
        self._next_burst_at = 0.0
        self._compression = "yes"
        self._safe_bytes = 0
        """The size up to which a key certainly fits within the target's limits for one client."""
        self._assigned_slots: int | None = None
        """The number of slots with an owner in the source's view, if it has released some and has not resumed yet."""

    async def prepare(self) -> None:
        rules = ("on", f"#{hash_of(self._password)}", "~*", "+restore-asking", "+select")
        await self._target.connection.run([("ACL", "SETUSER", names.MOVE_USER, "reset", *rules)])
        ((_, self._compression),) = await self._source.connection.run([("CONFIG", "GET", "rdbcompression")])
        (limits,) = await self._target.connection.run([("CONFIG", "GET", *_CLIENT_LIMITS)])
        # A server briefly needs twice the size of a key, and the source can only estimate that size.
        self._safe_bytes = min(int(limit) for limit in limits[1::2] if limit.isdigit() and int(limit)) // 4
        ours, theirs = await _libraries(self._source), await _libraries(self._target)
        for name in ours.keys() - theirs.keys() - set(_OWN_LIBRARIES):
            code = ours[name].encode(errors="surrogateescape")
            await self._target.connection.run([("FUNCTION", "LOAD", code)])

    async def next_batch(self, left: Slots) -> Batch | None:
        if self._target.imports.are_replicated:  # The replicas have not seen the import end.
            await self._target.imports.stop(self._opened & self._accepted)
        self._opened -= self._accepted
        batch, filled = await self._choose(left.lowest(_SLOTS_PER_BATCH))
        await self._target.imports.start(filled - self._opened)
        self._opened |= filled
        await asyncio.sleep(self._next_burst_at - time.monotonic())
        await self._target.confirm(self._step.replicas, on_disk=False)
        (info,) = await self._target.connection.run([("INFO", "clients", "memory", "stats")])
        load = reading.load_of(Fields(info))
        return None if self._is_interrupted() or (load.is_near_maxmemory and not load.evicts) else batch

    async def _choose(self, candidates: Slots) -> tuple[Batch, Slots]:
        """Returns the next batch, and those of its slots that have keys."""
        (counts,) = await self._source.connection.run([scripts.count_keys(candidates)])
        chosen, skipped, total = dict[int, int](), [], 0
        for slot, count in zip(candidates, counts, strict=True):
            if count > _KEYS_PER_BATCH and self._step.may_skip_heavy:
                skipped.append(slot)
            elif chosen and total + count > _KEYS_PER_BATCH:
                break
            else:
                chosen[slot], total = count, total + count
        return Batch(Slots.of(chosen), Slots.of(skipped)), Slots.of(slot for slot in chosen if chosen[slot])

    @asynccontextmanager
    async def exclusively(self) -> AsyncIterator[None]:
        async with self._target.connection.exclusively(), self._source.connection.exclusively():
            began = time.monotonic()
            yield
            self._next_burst_at = time.monotonic() + _REST_FACTOR * (time.monotonic() - began)

    async def copy(self, slots: Slots) -> Copy:
        limits = {"budget_ms": _BURST_MS, "limit_ms": self._limit_ms, "safe_bytes": self._safe_bytes}
        script = scripts.copy(slots, self._opened, self._target.connection.host, self._password, **limits)
        pause = ("CLIENT", "PAUSE", _PAUSE_MS, "WRITE")
        # Compressing the keys would nearly double the time for which the source is blocked.
        uncompressed, as_before = (("CONFIG", "SET", "rdbcompression", each) for each in ("no", self._compression))
        replies = await self._source.connection.run([uncompressed, script, as_before, pause], 1 + self._limit_ms / 1000)
        count, changes, gave_up = replies[1]
        copied = slots.lowest(count)
        return Copy(copied, changes, (slots - copied).lowest(gave_up))

    async def release(self, copy: Copy) -> None:
        # `accept` needs this slot to be importing. On Valkey this also waits until the replicas have read the copy,
        # which shortens the time in which no shard serves the slots.
        await self._target.imports.start(copy.slots.lowest(1))
        script = scripts.release(copy.slots, copy.change_count, self._target_id, self._step.target_epoch)
        info, _ = await self._source.connection.run([("CLUSTER", "INFO"), script])
        self._assigned_slots = _assigned_slots(info)

    async def accept(self, slots: Slots, marker: SlotMarker) -> bool:
        (first,) = slots.lowest(1)
        marking = self._target.signer.command(marker)
        transaction = [("MULTI",), marking, scripts.add(slots.highest(len(slots) - 1)), ("EXEC",)]
        results = (await self._target.connection.ask(transaction))[-1]
        if isinstance(results, Rejected) and str(results).startswith("EXECABORT"):
            return False
        for result in results if isinstance(results, list) else [results]:
            if isinstance(result, Rejected):
                raise result
        await self._target.imports.finish(first, self._target_id)
        self._accepted |= slots
        return True

    async def take_back(self, slots: Slots) -> None:
        await self._source.connection.run([scripts.add(slots)])

    async def resume(self) -> None:
        # Valkey can learn of the new owner only by gossip. Until then it would answer its paused clients CLUSTERDOWN.
        deadline, expected, self._assigned_slots = time.monotonic() + _REDIRECT_SECONDS, self._assigned_slots, None
        while expected and time.monotonic() < deadline:
            if _assigned_slots((await self._source.connection.run([("CLUSTER", "INFO")]))[0]) >= expected:
                break
        await self._source.connection.run([UNPAUSE])


def _assigned_slots(cluster_info: str) -> int:
    return int(Fields(cluster_info)["cluster_slots_assigned"])


async def _libraries(primary: Primary) -> dict[str, str]:
    """Returns the code of each function library on the server, by name."""
    (listed,) = await primary.connection.run([("FUNCTION", "LIST", "WITHCODE")])
    libraries = (dict(zip(each[::2], each[1::2], strict=True)) for each in listed)
    return {each["library_name"]: each["library_code"] for each in libraries}
