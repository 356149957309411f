"""Maintains the list of voters in the role record while a primary is serving.

An election relies on that list to know whether it has heard from enough members. If a process could confirm a write
without being listed, a failover could lose that write. So a process is added before it is attached, and is removed only
after a newer stamp has been confirmed.
"""

from keelhold.api.roles import Process, Stream
from keelhold.redis import names
from keelhold.redis.planner import full_disks, slots
from keelhold.redis.planner.observation import CLOSED_FENCE, Contact, Observation, Server, Stamp
from keelhold.redis.planner.steps import Attach, Chain, Confirm, Restamp, Save


def register_and_attach(seen: Observation, primary: Server) -> Chain:
    """Returns the steps that record each new replica as a voter, and only then attach it to the primary.

    A server with foreign data is not attached, because the sync would erase that data.
    """
    record = seen.record
    # A replica would let an unstamped primary confirm writes that a later election can lose, so the fence closes first.
    may_attach = not seen.must_refuse_writes(primary.name) or primary.limits.fence == CLOSED_FENCE
    followers = [
        server
        for server in seen.servers.values()
        if server.name in seen.wanted and not server.is_primary and not server.holds_clients
        if server.upstream == primary.address or (may_attach and seen.can_take_role(server))
        if server.upstream == primary.address or not seen.is_foreign(server)
        if server.upstream == primary.address or full_disks.may_attach(seen, server, primary)
        if server.upstream == primary.address or slots.can_follow(server, primary)
    ]
    joining = [follower.process for follower in followers if follower.process not in record.voters]
    # A member that was removed from the voters can reconnect to the primary by itself, while the operator still cannot
    # reach it. It confirms writes again, so it is recorded with an unknown run ID.
    joining += [
        Process(name=member.name)
        for member in seen.members.values()
        if member.address in primary.replicas and not member.server and member.name not in record.names
    ]
    save = (Save(record.model_copy(update={"voters": (*record.voters, *joining)})),) if joining else ()
    return *save, *(Attach(f.name, f.address, primary.address) for f in followers if f.upstream != primary.address)


def confirm(seen: Observation, primary: Server) -> Chain:
    """Returns the steps that write and confirm a new stamp, or no steps if none is needed.

    A new stamp is needed if the primary's latest stamp is unconfirmed, if a voter can be removed, or if the role record
    lacks the primary's replication stream. Without a write quorum, at most one stamp is written, and is not confirmed.
    """
    record = seen.record
    if primary.disk_failing:
        return ()  # The primary would refuse to write the stamp.
    confirmed = seen.is_confirmed(primary)
    if len(seen.working_replicas(primary)) < record.write_quorum:
        # No stamp can be confirmed without a quorum. One new stamp is still written, so that a later election ranks the
        # disconnected replicas below the servers that kept receiving writes.
        return (restamp(seen, primary),) if confirmed else ()
    is_due = not confirmed or _removable_voters(seen, primary) or _is_stream_unrecorded(seen, primary)
    return confirmation(seen, primary, record.size) if is_due else ()


def _is_stream_unrecorded(seen: Observation, primary: Server) -> bool:
    """True if the role record does not have the primary's current replication stream, and should get it.

    A primary takes a new replication ID when its first replica connects. An older version of the operator recorded no
    stream, and left an unsigned stamp.
    """
    stream = seen.record.confirmed_stream
    return stream.replication_id != primary.replication_id if stream else not primary.stamp_is_signed


def confirmation(seen: Observation, primary: Server, size: int) -> Chain:
    """Returns the steps that write a stamp, wait until `size // 2` replicas have it, and save it as confirmed.

    A replica that has the stamp also has every earlier write. So the same save can safely record `size` as the group's
    size, and remove the voters that have left.
    """
    restamp_step, removable = restamp(seen, primary), _removable_voters(seen, primary)
    changes = {
        "size": size,
        "confirmed": restamp_step.stamp.position,
        "stamp_key_id": seen.stamp_key_id,
        "confirmed_stream": Stream(replication_id=primary.replication_id, offset=primary.offset),
        "voters": tuple(voter for voter in seen.record.voters if voter not in removable),
    }
    return (
        restamp_step,
        Confirm(primary.name, size // 2, seen.persistent),
        Save(seen.record.model_copy(update=changes)),
    )


def restamp(seen: Observation, primary: Server) -> Restamp:
    """Returns the step that writes a stamp with a higher sequence number than any known stamp of this epoch."""
    record = seen.record
    positions = [record.confirmed, *(seen.reached_stamp(server) for server in seen.servers.values())]
    seq = max((p.seq for p in positions if p and p.epoch == record.epoch), default=0) + 1
    return Restamp(
        primary.name,
        Stamp(record.history, record.epoch, seq),
        seen.limits_of(primary.name),
    )


def _removable_voters(seen: Observation, primary: Server) -> list[Process]:
    """Returns the voters that cannot confirm any more writes. The next confirmed stamp removes them from the record.

    It returns none while the primary has a replica that the operator cannot read.
    """
    if primary.replicas - {server.address for server in seen.servers.values()}:
        return []  # A replica that the operator cannot read is confirming writes, and it could be any voter.
    return [voter for voter in seen.record.voters if _has_left(seen, voter)]


def _has_left(seen: Observation, voter: Process) -> bool:
    """True if the voter's process counts as ended, or its member is leaving the group and is detached or overdue."""
    if server := seen.running(voter):
        return server.detached and voter.name not in seen.wanted
    member = seen.members[voter.name]
    may_be_full = member.contact is Contact.CLOSED and not member.stopped
    if may_be_full or member.contact in (Contact.SILENT, Contact.BLOCKED, Contact.FULL, Contact.DENIED):
        # The process may be alive, and could reconnect and confirm writes. So it stays a voter, unless the group is
        # shrinking and its pod is about to be deleted.
        return seen.is_overdue(member) and voter.name not in names.members(seen.group, seen.size)
    # A server that is loading may be this same process in a full sync. Otherwise the process counts as ended.
    return member.contact is not Contact.LOADING
