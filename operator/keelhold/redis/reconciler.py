"""Keeps a Redis's objects as its spec asks, and reports on it. The roles are its `Group`'s to decide."""

from collections.abc import AsyncIterable, Sequence
from functools import partial

from keelhold.api.backup import RedisBackup
from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.redis import names, progress, summary
from keelhold.redis.aliases import Aliases
from keelhold.redis.backups import final
from keelhold.redis.backups.bootstrap import Restore, source_in_namespace
from keelhold.redis.backups.inventory import Inventory, redis_of
from keelhold.redis.backups.upkeep import Upkeep
from keelhold.redis.group import Group
from keelhold.redis.groups import Groups
from keelhold.redis.record import record_from_claims
from keelhold.redis.resources import shared
from keelhold.redis.resources.credentials import Credentials, connection_secret, credentials_secret
from keelhold.redis.resources.platform import Platform
from keelhold.redis.roster import Roster
from keelhold.redis.updates import Updates
from keelhold.runtime.children import Children
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import CLAIM, DISRUPTION_BUDGET, JOB, POD, SECRET, SERVICE
from keelhold.runtime.objects import Key, condition_of, dig
from keelhold.runtime.outcome import Done, Halt, Outcome, Undecided, Waiting
from keelhold.runtime.reconciler import Attempt, Mapping, Reconciler, run_each
from keelhold.runtime.secrets import value_of
from keelhold.runtime.watches import Watch
from keelhold.workloads.claims import FINALIZER, is_orphaning


class RedisReconciler(Reconciler[Redis]):
    model = Redis
    owns = (POD, CLAIM, SERVICE, SECRET, DISRUPTION_BUDGET, JOB)
    finalizer = FINALIZER
    announces = True

    def __init__(self, cluster: Cluster, groups: Groups, platform: Platform) -> None:
        self._cluster = cluster
        self._groups = groups
        self._platform = platform
        self._inventory = Inventory(cluster)

    def mappings(self) -> Sequence[Mapping]:
        return [Mapping(Watch(RedisBackup.kind), lambda backup: [redis_of(backup)])]

    def sources(self) -> Sequence[AsyncIterable[Key]]:
        return [self._groups.changes()]

    async def reconcile(self, resource: Redis, attempt: Attempt) -> Outcome:
        group = self._groups.get(attempt.body)
        if group is None:
            return Undecided()
        roster = self._roster(resource, attempt.children)
        updates = Updates(roster, group, attempt.status)
        parts = () if resource.spec.paused else (partial(self._keep_children, updates, attempt),)
        try:
            await run_each(*parts, Upkeep(resource, attempt, group, self._inventory).run)
        finally:
            group.wake()
            if view := group.view:
                attempt.status.update(summary.status_fields(roster, view))
                attempt.conditions.extend(summary.conditions(roster, view))
        if view is None and group.credentials:
            return Undecided()  # The group's task is about to report.
        if resource.spec.paused:
            return progress.paused_outcome(roster, view)
        return await progress.outcome(self._cluster.client, roster, view, updates) if view else Undecided()

    def is_disrupting(self, body: Json) -> bool:
        reason, record = condition_of(body, "Ready").get("reason"), dig(body, "status", "roles", default={})
        is_unconfirmed = dig(record, "confirmed", "epoch", default=record.get("epoch")) != record.get("epoch")
        # Not while it is stuck, since a newer operator may be the very remedy.
        is_moving = reason in ("Healthy", "Degraded", "Settling", "Electing")
        return reason in ("Updating", "Resizing") or (is_moving and (record.get("electing") or is_unconfirmed))

    async def finalize(self, attempt: Attempt) -> Outcome:
        """Pods and the rest go with their owner. Claims and passwords have none, and go only from here."""
        children, name = attempt.children, Key.of(attempt.body).name
        claims = [claim for member in names.members(name) if (claim := children.cached(CLAIM, member))]
        is_secured = await final.secure(self._cluster, self._inventory, attempt.body, claims)
        if is_orphaning(attempt.body, (children.cached(POD, member) for member in names.members(name))):
            return Done()
        await Aliases(self._cluster, attempt).bequeath()
        persistence = dig(attempt.body, "spec", "persistence", default={})
        has_volumes = persistence.get("mode") != "None"
        if has_volumes and not (persistence.get("whenDeleted") == "Delete" and is_secured):
            return Done()
        for claim in claims if has_volumes else ():
            await children.delete(CLAIM, claim)
        if has_volumes or not claims:  # Claims that an earlier Redis left still need their passwords.
            await children.delete(SECRET, children.cached(SECRET, names.credentials_secret(name)))
        return Done()

    def _roster(self, redis: Redis, children: Children) -> Roster:
        roster = Roster(redis, redis.status.roles, children, self._platform)
        if roster.record is None and redis.spec.persistent:
            # The group's task cannot decide until every member that the claims remember has a pod.
            adopted = record_from_claims(redis.metadata.name, roster.existing(CLAIM).values())
            return Roster(redis, adopted, children, self._platform)
        return roster

    async def _keep_children(self, updates: Updates, attempt: Attempt) -> None:
        roster, group = updates.roster, updates.group
        restore = Restore(self._cluster, roster, attempt)
        await restore.finish()  # First, since the passwords depend on what was restored.
        credentials = await _keep_credentials(roster, group, self._inherited_password(roster.redis))
        await run_each(
            partial(_keep_entry, roster, credentials),
            partial(_keep_shared, roster),
            *(partial(roster.keep, member, group.view) for member in roster.names),
            roster.dismiss_surplus,
            updates.run,
            roster.grow_claims,
            restore.refuse_adoption,
            partial(Aliases(self._cluster, attempt).keep, roster.redis.spec.service.aliases, group),
        )

    def _inherited_password(self, redis: Redis) -> str:
        """A restored group starts with its source's, so that an alias can move clients as they are."""
        cache = self._cluster.cache
        source = source_in_namespace(redis, cache)
        key = Key(redis.metadata.namespace, names.credentials_secret(source or ""))
        return value_of(cache.get(SECRET, key), "password")


async def _keep_credentials(roster: Roster, group: Group, inherited: str) -> Credentials:
    children, name = roster.children, roster.redis.metadata.name
    secret = await children.find(SECRET, names.credentials_secret(name))
    credentials = group.credentials or Credentials.from_secret(secret)
    if credentials is None:
        if roster.existing(POD):
            message = (
                f"The Secret {names.credentials_secret(name)} is gone, so the operator cannot log in to the members "
                "or fail them over. Restore it, or delete all the members' pods to restart them with a new one."
            )
            raise Halt(Waiting("CredentialsLost", message, 5, needs_attention=True))
        connection = children.cached(SECRET, names.connection_secret(name))
        credentials = Credentials.generate(client=value_of(connection, "password") or inherited)
    await children.apply(SECRET, credentials_secret(name, credentials), retained=True)
    return credentials


async def _keep_entry(roster: Roster, credentials: Credentials) -> None:
    """In this order, so that no client is told to send its password to someone else's Service."""
    metadata = roster.redis.metadata
    await roster.children.apply(SERVICE, shared.primary_service(names.primary_service(metadata.name)))
    await roster.children.apply(SECRET, connection_secret(Key(metadata.namespace, metadata.name), credentials))


async def _keep_shared(roster: Roster) -> None:
    children, name = roster.children, roster.redis.metadata.name
    await children.apply(SERVICE, shared.replica_service(name))
    await children.apply(SERVICE, shared.headless_service(name))
    # While the size changes, the budget counts every pod that is there.
    if (size := len(roster.names)) > 1:
        await children.apply(DISRUPTION_BUDGET, shared.disruption_budget(name, size))
    else:
        await children.delete(DISRUPTION_BUDGET, children.cached(DISRUPTION_BUDGET, name))
