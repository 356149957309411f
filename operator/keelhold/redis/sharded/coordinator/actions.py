"""Implements the actions of the coordinator's executor for a real API server and real servers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import assert_never

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.api.roles import RoleRecord
from keelhold.redis import names
from keelhold.redis.failover.lending import LentConnection
from keelhold.redis.failover.record import status_fields
from keelhold.redis.sharded.coordinator.executor import Command, Handover
from keelhold.redis.sharded.coordinator.handover import ServerHandover
from keelhold.redis.sharded.coordinator.imports import Imports
from keelhold.redis.sharded.coordinator.primary import Primary
from keelhold.redis.sharded.coordinator.signatures import MarkerSigner
from keelhold.redis.sharded.planner import steps
from keelhold.redis.sharded.planner.observation import ClusterObservation
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.status import StatusWriter


@dataclass(frozen=True)
class ShardRecords:
    """Implements `RecordActions` for one pass. `shards` are the objects that the pass observed."""

    status: StatusWriter
    shards: Mapping[str, StoredRedis]

    async def write_record(self, shard: str, record: RoleRecord, expected: RoleRecord) -> None:
        def is_unchanged(now: Json) -> bool:
            # A shard that is being removed must get no slots.
            return not (stored := StoredRedis(now)).is_deleting and stored.record == expected

        await self.status.write(Redis.kind, self.shards[shard].body, status_fields(record), only_if=is_unchanged)


@dataclass(frozen=True)
class MemberNodes:
    """Implements `NodeActions` for one pass, on the connections that its observation was read from.

    Call `close` at the end of the pass.
    """

    seen: ClusterObservation
    connections: Mapping[str, LentConnection]
    is_interrupted: Callable[[steps.Move], bool]
    signing_key: str
    _primaries: dict[str, Primary] = field(default_factory=dict)

    async def run(self, step: Command) -> None:
        match step:
            case steps.Meet():
                meeting = ("CLUSTER", "MEET", step.address, names.TLS_PORT, names.BUS_PORT)
                await self.connections[step.member].run([meeting])
            case steps.Forget():
                # Gossip may have removed the node already. The next pass shows whether it is gone.
                await self.connections[step.member].ask([("CLUSTER", "FORGET", step.node_id)])
            case steps.Claim():
                await self._primary(step.shard).claim(step.slots)
            case steps.Mark():
                await self._primary(step.shard).mark(step.marker)
            case steps.ConfirmWrites():
                await self._primary(step.shard).confirm(step.replicas, on_disk=True)
            case steps.Purge():
                await self._primary(step.shard).purge(step.kept, step.open_slots)
            case _:
                assert_never(step)

    async def begin_handover(self, step: steps.Move) -> Handover:
        limit_ms = self.seen.shards[step.source].group.failover.after_seconds * 1000 // 2
        source, target = self._primary(step.source), self._primary(step.target)
        handover = ServerHandover(step, source, target, limit_ms, lambda: self.is_interrupted(step))
        await handover.prepare()
        return handover

    async def close(self) -> None:
        for primary in self._primaries.values():
            await primary.imports.close()

    def _primary(self, name: str) -> Primary:
        shard = self.seen.shards[name]
        assert shard.server, "the planner acts only on a primary that it has observed"
        connection = self.connections[shard.server.name]
        imports, signer = Imports(connection, shard.server), MarkerSigner(self.signing_key, shard.record.history)
        primary = Primary(connection, shard.server, imports, shard.group.persistent, signer)
        return self._primaries.setdefault(name, primary)
