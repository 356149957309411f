"""Holds the reconcile steps that create the members' pods and PVCs.

Nothing here deletes a running member that has a role. Only the failover loop knows when that is safe.
"""

from dataclasses import dataclass

from keelhold.api.base import Json
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.failover.record import pvc_annotations
from keelhold.redis.manifests import sentinel
from keelhold.redis.manifests.archive import sidecar_limits
from keelhold.redis.manifests.jobs import server_sizing
from keelhold.redis.manifests.pod import cluster_labels, common_pod_fields, member_labels, member_pod
from keelhold.redis.members.pods import MemberPod
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.redis.replicated.pod_attempts import attempts_for, create_within_limits
from keelhold.runtime.errors import Conflict, Forbidden, Invalid
from keelhold.runtime.kinds import CLAIM, POD
from keelhold.runtime.outcome import Halt, Stalled
from keelhold.runtime.steps import run_for_each
from keelhold.workloads.diagnosis import is_refused_as_root
from keelhold.workloads.limits import fits_once_deleted
from keelhold.workloads.sizing import Sizing
from keelhold.workloads.views import Pvc


async def ensure_member_pods(context: ReconcileContext) -> None:
    """Ensures a PVC and a pod for each member, and keeps each pod's role label current.

    With `spec.hibernated`, it does so only for a started group whose pods the failover loop has not begun to stop.
    """
    record = context.record
    # Until the failover loop has begun to stop the pods, a hibernating group may need new ones to finish a failover.
    is_awake = record is not None and record.bootstrapped and not record.hibernating
    if is_awake or not context.redis.spec.hibernated:
        await run_for_each(MemberPods(context).ensure, context.members)


async def delete_surplus_pods(context: ReconcileContext) -> None:
    """Deletes the pods that a scale-down has left over. Their PVCs stay until the Redis is deleted."""
    for name, pod in context.pods().items():
        if name not in context.members:
            await context.children.delete(POD, pod.body)


async def grow_volumes(context: ReconcileContext) -> None:
    for name, pvc in context.pvcs().items():
        if name in context.members:
            await context.volumes.grow(pvc.body)


def _requested_annotations(requested: dict[str, str], pvc: Pvc | None) -> dict[str, str | None]:
    """Returns the changes that give a PVC the spec's annotations. None removes one that the spec has dropped."""
    given = pvc.annotations.get(names.GIVEN_ANNOTATIONS, "") if pvc else ""
    dropped = dict.fromkeys(filter(None, given.split(",")))
    return {**dropped, **requested, names.GIVEN_ANNOTATIONS: ",".join(sorted(requested)) or None}


@dataclass(frozen=True)
class MemberPods:
    """Creates and updates the pod and the PVC of a single member."""

    context: ReconcileContext

    async def ensure(self, member: str) -> None:
        """Creates the member's PVC and pod if they are missing, and updates the metadata of an existing pod.

        It deletes a pod that has ended, or that cannot start for lack of a user ID. A later reconcile recreates it.
        A pod that Kubernetes refuses is retried with a back-off, and `refusals` reports it.
        """
        children, is_persistent = self.context.children, self.context.redis.spec.persistent
        pod = MemberPod.of(await children.find(POD, member))
        pvc = await self.ensure_pvc(member, pod) if is_persistent else None
        attempts = attempts_for(self.context, member)
        if pod is None:
            # A new pod would keep a PVC that is being deleted from ever going away.
            if not is_persistent or (pvc and not pvc.is_deleting):
                await attempts.create(self.context, lambda: self._create_pod(member))
        elif pod.has_ended:
            await attempts.delete_ended(self.context, pod, is_outdated=self.context.is_outdated(pod))
        elif self._lacks_user_id(pod):
            await children.delete(POD, pod.body)
        elif not pod.is_deleting:
            if pod.is_running:
                attempts.trouble = None
            await self._update_metadata(pod)

    async def ensure_pvc(self, member: str, pod: MemberPod | None = None) -> Pvc | None:
        """Creates the member's PVC if it is missing, updates its annotations, and returns it.

        If the PVC is unbound and the spec now asks for another StorageClass, it deletes the PVC and returns None.
        """
        context, annotations = self.context, dict[str, str | None](pvc_annotations(self.context.record))
        if databases := context.databases_in_use:
            annotations[names.DATABASES_ANNOTATION] = str(databases)
        pvc = context.pvcs().get(member)
        # The mark is the start of the uid of the pod that found the files damaged.
        mark = pvc.annotations.get(names.SET_ASIDE_ANNOTATION) if pvc else None
        has_role = pod is not None and context.snapshot is not None and context.snapshot.role_of(pod) != "None"
        if mark and pod and has_role and not pod.uid.startswith(mark):
            annotations[names.SET_ASIDE_ANNOTATION] = None  # A later pod has moved the files aside and is in sync.
        annotations |= _requested_annotations(context.redis.spec.persistence.annotations, pvc)
        labels = {names.MEMBER_LABEL: member} | cluster_labels(context.redis)
        return Pvc.of(await context.volumes.keep(member, labels, annotations))

    def check_databases(self) -> None:
        """Raises `Halt` if the spec has fewer databases than the data may use."""
        if self.context.redis.spec.databases < (needed := self.context.databases_in_use):
            message = (
                f"The number of databases cannot be lowered from {needed}, even if the extra ones are empty. A server "
                "with fewer databases would replay the commands of the missing ones in database 0. "
                f"Set spec.config.databases to {needed} or more."
            )
            raise Halt(Stalled(Reason.INVALID_CONFIG, message))

    async def check_next_pod(self, member: str) -> None:
        """Creates the member's next pod as a dry run, and raises if the API server refuses it.

        That keeps the current pod from being deleted when it could not be replaced. It does not raise for a lack of
        quota that the deletion of the current pod will cure.
        """
        try:
            await self._create_pod(member, dry_run=True)
        except Conflict:
            pass  # The API server checks the name last, so the pod has passed every other check.
        except Forbidden as error:
            current = self.context.children.cached(POD, member)
            if current and not fits_once_deleted(error, current):
                raise

    async def _update_metadata(self, pod: MemberPod) -> None:
        context, labels = self.context, member_labels(self.context.redis, pod.name)
        if context.snapshot:
            labels[names.ROLE_LABEL] = context.snapshot.role_of(pod).lower()
        annotations = sidecar_limits(pod.body, context.redis.spec.backup)
        if (answering := context.redis.spec.answering_sentinel) and names.SENTINEL_ANNOTATION in pod.annotations:
            annotations |= sentinel.annotation(context.redis, answering, pod.name, pod.listeners)
        metadata: Json = {"labels": labels, "annotations": annotations}
        body = await context.children.amend(POD, pod.body, {"metadata": metadata})
        try:
            # The user's labels are a separate patch, so that an invalid one cannot block the role label.
            await context.children.amend(POD, body, context.pod_revision.relabelling(body))
        except Invalid as error:
            raise Halt(Stalled(Reason.INVALID_POD, f"spec.pod.labels is invalid: {error}")) from None

    def _lacks_user_id(self, pod: MemberPod) -> bool:
        """True if the server has never started because the pod names no user ID, and a new pod would name one."""
        redis = self.context.redis
        wanted = MemberPod({"spec": common_pod_fields(redis.spec.pod, self.context.platform, redis.metadata.namespace)})
        is_refused = is_refused_as_root(pod.container_status(names.CONTAINER))
        return is_refused and pod.user_id is None and wanted.user_id is not None

    def _resync_token(self, member: str) -> int | None:
        """Returns a number that lets the new pod start from its shutdown snapshot, if it has a primary to sync from.

        The role record's revision differs from pod to pod, because the record is saved whenever a member joins.
        """
        record, snapshot = self.context.record, self.context.snapshot
        has_primary = snapshot is not None and snapshot.primary not in (None, member)
        return record.revision if record and record.bootstrapped and has_primary else None

    async def _create_pod(self, member: str, *, dry_run: bool = False) -> None:
        self.check_databases()
        context, redis = self.context, self.context.redis
        if (accepted := redis.status.config) is not None:  # The servers reject spec.config, so it must not reach a pod.
            redis = redis.model_copy(update={"spec": redis.spec.model_copy(update={"config": accepted})})
        pvc = context.children.cached(CLAIM, member)
        listeners, token = context.transport.listeners, self._resync_token(member)
        pod = member_pod(redis, member, context.platform, listeners, pvc, resync_token=token)
        sizings = {names.CONTAINER: server_sizing(redis.spec.resources)}
        if settings := redis.spec.archiving:
            sizings[names.ARCHIVE_CONTAINER] = Sizing(settings.resources)
        if answering := redis.spec.answering_sentinel:
            sizings[names.SENTINEL_CONTAINER] = Sizing(answering.resources)
        if metrics := redis.spec.exporting:
            sizings[names.METRICS_CONTAINER] = Sizing(metrics.resources)
        create = context.children.rehearse if dry_run else context.children.create
        try:
            await create_within_limits(context, pod, sizings, create)
        except Invalid as error:
            raise Halt(Stalled(Reason.INVALID_POD, f"spec.pod or spec.resources is invalid: {error}")) from None
