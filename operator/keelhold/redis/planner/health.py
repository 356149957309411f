"""Builds the status report for a group whose primary is serving. `steady_state` calls it, and it plans no steps."""

from keelhold.reasons import Reason
from keelhold.redis.names import FORCE_PRIMARY, REPLACE
from keelhold.redis.planner import full_disks, slots
from keelhold.redis.planner.observation import CLOSED_FENCE, Observation, Server, describe_contact
from keelhold.redis.planner.steps import Report

FULL_MEMORY_REMEDY = "Delete keys, or raise spec.resources.limits.memory and, if it is set, spec.config.maxmemory."
CLIENT_BUFFERS_REMEDY = (
    "The buffers of clients take more than a tenth of that memory. Find those clients by tot-mem in CLIENT LIST, and "
    "make them read their replies or disconnect."
)


def health_report(seen: Observation, primary: Server) -> Report:
    """Returns a report of the group's most serious problem, or the report `Healthy` if there is none."""
    record = seen.record
    is_closed = primary.disk_failing or primary.limits.fence == CLOSED_FENCE
    takes_writes = (
        len(primary.replicas) >= seen.fence and not is_closed and not seen.members[primary.name].is_out_of_memory
    )
    writable = record.bootstrapped and takes_writes and seen.routed_to == primary.name
    lagging = [name for name in seen.wanted if name != primary.name and not seen.is_in_sync(name, primary)]
    details = " ".join(_describe_lagging(seen, name, primary) for name in lagging)

    if failing := full_disks.report(seen, primary, writable=writable):
        return failing
    if foreign := [name for name in lagging if _is_left_out_for_its_data(seen, name, primary)]:
        remedy = (
            f"Copy out any data that you need. Then set the annotation {REPLACE} to {foreign[0]} to erase and "
            "rebuild that member."
            if record.bootstrapped
            else f"To start the group with that data, set the annotation {FORCE_PRIMARY} to {foreign[0]}."
        )
        message = (
            f"Pod {foreign[0]} holds data that might not come from this group's primary. It has not been made a "
            f"replica, because that would erase the data. {remedy}"
        )
        return Report(Reason.UNKNOWN_DATA, message, writable, needs_attention=True)
    if not record.bootstrapped:
        details = details or "The operator is confirming that the members can store a first write."
        return Report(Reason.STARTING, f"The group is starting. {details}")
    if refusal := _refusal_of_writes(seen, primary, details) or slots.report(seen, primary):
        return refusal
    if seen.size != record.size:
        message = f"The size of the group is changing from {record.size} to {seen.size}. {details}"
        return Report(Reason.RESIZING, message.strip(), writable)
    if leaving := sorted(record.names - set(seen.admitted)):
        message = f"These pods are being removed from the group: {', '.join(leaving)}. {details}"
        return Report(Reason.RESIZING, message.strip(), writable)
    # A former primary needs a moment to become a replica after a switchover, which does not count as degraded.
    if lagging and not (lagging == [seen.recent_primary] and seen.recent_primary in seen.servers):
        message = f"Pod {primary.name} is the primary, but not every replica is in sync. {details}"
        return Report(Reason.DEGRADED, message, writable)
    if not lagging and (unknown := primary.replicas - {member.address for member in seen.members.values()}):
        message = (
            f"A server at {min(unknown)} replicates from pod {primary.name} but is not a member of the group. WAIT "
            "counts it, so a failover could lose a write that only it confirmed. It may be left over from a pod that "
            "was deleted by force. Stop that server, or shut down its node."
        )
        return Report(Reason.UNKNOWN_REPLICA, message, writable, needs_attention=True)
    if lagging or not writable or not seen.is_confirmed(primary) or _has_stale_voters(seen):
        message = f"Pod {primary.name} is the primary. The operator is finishing the last change of roles."
        return Report(Reason.SETTLING, message, writable)
    message = f"Pod {primary.name} is the primary, and every member is in sync."
    return Report(Reason.HEALTHY, message, writable, settled=True)


def _refusal_of_writes(seen: Observation, primary: Server, details: str) -> Report | None:
    """Returns a report if the primary lacks the replicas or the memory for a write. `details` ends its message."""
    if len(primary.replicas) < seen.fence:
        message = (
            f"The primary, pod {primary.name}, refuses writes until it has at least {seen.fence} of its replicas "
            f"in sync. {details}"
        )
        return Report(Reason.NO_WRITE_QUORUM, message.strip())
    if seen.members[primary.name].is_out_of_memory:
        remedy = CLIENT_BUFFERS_REMEDY if primary.load.has_large_client_buffers else FULL_MEMORY_REMEDY
        message = (
            f"The primary, pod {primary.name}, refuses writes with OOM, because it has filled its maxmemory of "
            f"{primary.load.maxmemory // 2**20} MiB. Reads and deletions still work. {remedy} {details}"
        )
        return Report(Reason.MEMORY_FULL, message.strip(), needs_attention=True)
    return None


def _describe_lagging(seen: Observation, name: str, primary: Server) -> str:
    """Returns a whole sentence that explains why the named member is not in sync with the primary."""
    member = seen.members[name]
    if member.server is None:
        return describe_contact(name, member.contact)
    if member.server.detached and not member.has_users:
        return (
            f"Pod {name} cannot become a replica yet, because the operator has not been able to load the ACL users "
            "into it. If this lasts, check the operator's logs."
        )
    if member.server.syncing or member.address in primary.syncing_replicas:
        return f"Pod {name} is catching up with the primary by a full sync."
    if member.server.upstream != primary.address or member.address in primary.replicas:
        return f"Pod {name} is catching up with the primary."
    if member.server.link_up:
        return f"The primary has had no acknowledgement from pod {name} for more than {primary.limits.max_lag} s."
    if seen.members[primary.name].is_out_of_connections:
        return f"Pod {name} cannot connect to the primary, which has reached maxclients."
    return f"Pod {name} is not connected to the primary yet."


def _is_left_out_for_its_data(seen: Observation, name: str, primary: Server) -> bool:
    """True if the named member is not attached to the primary, because that would erase data of unknown origin."""
    server = seen.servers.get(name)
    if server is None or server.is_primary or server.link_up or server.syncing:
        return False
    return server.upstream != primary.address and seen.is_foreign(server)


def _has_stale_voters(seen: Observation) -> bool:
    """True if the role record lists a voter that has restarted or is unreachable.

    While such a voter is listed, a failover may be impossible, and the group would have to wait for its primary.
    """
    return not all(seen.running(voter) for voter in seen.record.voters)
