"""The reconciler's side of an import: it tells the group how to reach the source, and reports."""

from keelhold.api.base import Json
from keelhold.redis.imports.origin import Origin
from keelhold.redis.planner.importing import lag_of
from keelhold.redis.roster import Roster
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
        group.follower.origin = await Origin.of(redis, external, group.notes.references)
        attempt.revisits.append(_LOOK_AGAIN)
        if imported:
            lag = group.follower.lag_to_show(lag_of(group.sample.seen) if group.sample else None)
            status: Json = {"source": imported.source}
            attempt.status["external"] = status | ({} if lag is None else {"lagBytes": lag})
