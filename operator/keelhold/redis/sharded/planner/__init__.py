"""Decides which shard serves which hash slots. `plan` is a pure function from an observation to the next steps.

The role record of each shard lists the slots that it *owns*. A *move* lists some slots as *leaving* in one record and
as *arriving* in another, and then hands them over a few at a time. The target's data decides the outcome: a slot has
moved if the target's *slot marker* lists it. That marker is replicated after the slot's keys and before any client's
write to them. So a primary that has a confirmed write to the slot also has the marker, and all the slot's keys.

Five rules keep every confirmed write:

1. A slot is handed over only if the source has taken no write since the copy, and the source stops serving it first
   (`keelhold.redis.sharded.coordinator.executor`).
2. The outcome is recorded only after a write quorum of the target has its marker. Only then does the source delete its
   copy, or serve again what has not moved (`ownership`).
3. A primary that is promoted during a move claims no slot until its stamp is confirmed (`ownership`, and
   `keelhold.redis.planner.slots`).
4. The target's config epoch is above the source's, so that late gossip cannot take a slot back (`resharding`).
5. A move begins only while both shards have all their members, so that no former primary with other slots is left
   (`resharding`).

The operator can crash after any step, so a plan never relies on an earlier plan.
"""

from dataclasses import replace

from keelhold.redis.sharded.planner import assignment, membership, ownership, resharding
from keelhold.redis.sharded.planner.observation import ClusterObservation
from keelhold.redis.sharded.planner.steps import Plan


def plan(seen: ClusterObservation) -> Plan:
    """Returns the next steps for the observed cluster, and a report of its state."""
    introductions = membership.plan(seen)
    assigning = assignment.plan(seen)
    if assigning and assigning.chains:
        return replace(assigning, chains=(*introductions, *assigning.chains))
    chains = (*introductions, *filter(None, (ownership.next_steps(seen, shard) for shard in seen.shards.values())))
    if assigning:
        return replace(assigning, chains=chains)
    planned = resharding.plan(seen, is_busy=bool(chains))
    return replace(planned, chains=(*chains, *planned.chains))
