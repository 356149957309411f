"""Keeps a group's NetworkPolicies."""

from contextlib import suppress

from keelhold.api.store import Store
from keelhold.redis import names
from keelhold.redis.backups.bootstrap import Restore
from keelhold.redis.resources.policies import jobs_policy, members_policy
from keelhold.runtime.errors import Invalid
from keelhold.runtime.kinds import NETWORK_POLICY
from keelhold.runtime.outcome import Halt, Stalled


async def keep_policies(restore: Restore) -> None:
    roster = restore.roster
    redis, children, ports = roster.redis, roster.children, roster.transport.ports
    if not redis.spec.network_policy.enabled:
        for name in (redis.metadata.name, names.jobs_policy(redis.metadata.name)):
            await children.delete(NETWORK_POLICY, children.cached(NETWORK_POLICY, name))
        return
    stores: list[Store] = [redis.spec.backup.store] if redis.spec.backup else []
    with suppress(Halt):  # The restore reports what it lacks.
        stores += restore.stores()
    try:
        for policy in (members_policy(redis, ports, roster.platform), jobs_policy(redis, ports, stores)):
            await children.apply(NETWORK_POLICY, policy)
    except Invalid as error:
        raise Halt(Stalled("InvalidNetworkPolicy", f"Mend spec.networkPolicy: {error}")) from None
