"""The reconciler's side of an import: it tells the group how to reach the source, and reports."""

from keelhold.api.base import Json
from keelhold.api.redis import count_databases
from keelhold.redis.imports.origin import Origin
from keelhold.redis.planner.importing import lag_of
from keelhold.redis.resources.config import directives_of
from keelhold.redis.roster import Roster
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import timestamp
from keelhold.runtime.reconciler import Attempt

_LOOK_AGAIN = 10.0


async def keep_import(roster: Roster, attempt: Attempt) -> None:
    redis, group, record = roster.redis, roster.group, roster.redis.status.roles
    external, imported = redis.spec.external, record.imported if record else None
    attempt.status["external"] = None
    if record and record.bootstrapped:
        if imported and not redis.status.bootstrap:
            attempt.status["bootstrap"] = {"restoredTo": timestamp(), "origin": imported.source}
    elif external:
        # What the members run with: one that lacks a database puts its keys in another.
        running = [count_databases(directives_of(pod).get("databases")) for pod in roster.existing(POD).values()]
        databases = min([redis.spec.databases, *running])
        group.follower.origin = await Origin.of(redis, external, databases, group.notes.references)
        attempt.revisits.append(_LOOK_AGAIN)
        if imported:
            lag = group.follower.lag_to_show(lag_of(group.sample.seen) if group.sample else None)
            status: Json = {"source": imported.source}
            attempt.status["external"] = status | ({} if lag is None else {"lagBytes": lag})
