"""Starts and stops the Jobs for backups and restores, and reads each Job's result from its pods."""

import json
import time
from dataclasses import dataclass

from keelhold.api.base import Json
from keelhold.archive.faults import REFUSAL_EXIT_CODE
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.manifests.jobs import JobSpec
from keelhold.runtime.children import Children
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.errors import Forbidden
from keelhold.runtime.kinds import JOB, POD
from keelhold.runtime.objects import Key, condition_of, controller_of, dig, is_deleting, uid_of
from keelhold.runtime.outcome import Halt, Waiting
from keelhold.runtime.views import ObjectView
from keelhold.workloads.diagnosis import Advice, container_statuses, inspect_pod, latest_warning
from keelhold.workloads.limits import NamespaceLimits
from keelhold.workloads.views import Pod

POLL_SECONDS = 1.0  # A change to a Job's pod triggers no reconcile, so callers must poll.
_POLL_SECONDS_IN_TROUBLE = 3 * POLL_SECONDS
_SLOWEST_START_MINUTES = 5

# Without this label, Velero would restore an unfinished Job and its pod, and the task would run again.
_NOT_FOR_VELERO = {"velero.io/exclude-from-backup": "true"}
_ADVICE = Advice(
    image="the operator's RELATED_IMAGE_ARCHIVE, and the Redis's spec.pod.imagePullSecrets",
    placement="the nodes, and the Redis's spec.pod and spec.resources",
    memory="the Redis's spec.backup.resources",
)


@dataclass(frozen=True)
class Success:
    """Says what the containers of a successful Job reported."""

    messages: dict[str, str]
    """The termination message of each container, by the container's name."""

    @property
    def result(self) -> Json:
        """The JSON object that the archive container wrote as its termination message."""
        return dict(json.loads(self.messages[names.ARCHIVE_CONTAINER]))


@dataclass(frozen=True)
class Failure:
    """Says why a Job failed."""

    reason: str
    message: str
    """The cause, as a lower-case clause with no final full stop, such as "the Job's pod was stopped: ...".

    Callers put the clause after a colon in a sentence of their own.
    """
    is_refusal: bool = False
    """True if the failure is permanent, so that another Job with the same task would fail too."""


async def start(
    cluster: Cluster, children: Children, key: Key, job: JobSpec, annotations: dict[str, str] | None = None
) -> Json:
    """Creates a Job and returns it. The Job and its pods are excluded from Velero's backups.

    The default resources of its containers are fitted to the LimitRanges and ResourceQuotas of the namespace.
    """
    spec, limits = job.spec, await NamespaceLimits.read(cluster.client, key.namespace)
    pod = spec["template"]["metadata"]
    template = {
        "metadata": pod | {"labels": _NOT_FOR_VELERO | pod["labels"]},
        "spec": limits.fit_pod(spec["template"]["spec"], job.sizings),
    }
    metadata = {"name": key.name, "labels": _NOT_FOR_VELERO, "annotations": annotations or {}}
    return await children.create(JOB, {"metadata": metadata, "spec": spec | {"template": template}})


async def stop(children: Children, name: str) -> bool:
    """Deletes the Job and its pods. Returns True once the Job no longer exists, which is after its pods are deleted."""
    job = children.cached(JOB, name)
    await children.delete(JOB, job, dependents_first=True)
    return job is None


async def ending_of(cluster: Cluster, job: Json, running: Waiting) -> Success | Failure:
    """Returns the result of a Job that has finished, and raises `Halt` for a Job that has not.

    The `Halt` carries the reason and the message of `running`, or those of a problem that is delaying the Job. If a Job
    succeeded but its pod is gone, the Job is deleted, so that the caller runs the task again. So is a Job that
    has used up its attempts on a pod that the kubelet rejected.
    """
    # The label quickly rules out the pods of the members, of which there can be thousands.
    job_pods = (pod for pod in cluster.cache.objects(POD) if names.JOB_LABEL in pod["metadata"]["labels"])
    pods = [pod for pod in job_pods if dig(controller_of(pod), "uid") == uid_of(job)]
    pods.sort(key=lambda pod: pod["metadata"]["creationTimestamp"])
    # The result comes from the Job's own last container, because a service mesh's proxy can keep the pod running.
    last = job["spec"]["template"]["spec"]["containers"][0]["name"]
    if done := next((pod for pod in pods if dig(_terminations(pod), last, "exitCode") == 0), None):
        return Success({name: ended.get("message", "") for name, ended in _terminations(done).items()})
    failures = [_failure_of(pod) for pod in pods if Pod(pod).phase == "Failed"]
    if kept_running := next((pod for pod in pods if last in _terminations(pod) and _has_running_container(pod)), None):
        return _failure_of(kept_running)
    failed = condition_of(job, "Failed")
    has_failed = failed.get("status") == "True"
    if has_failed and (failures[-1].reason == Reason.POD_REFUSED if failures else is_deleting(job)):
        await _delete(cluster, job)
    elif has_failed or (failures and failures[-1].is_refusal):
        return failures[-1] if failures else Failure(Reason.JOB_FAILED, f"the Job failed: {failed.get('message')}")
    if condition_of(job, "Complete").get("status") == "True" and len(failures) == len(pods):
        # The successful pod was deleted before its result was read. Deleting the Job makes the caller run the task
        # again, which is safe because a finished task only repeats its result.
        await _delete(cluster, job)
    trouble = await _why_not_started(cluster, job, pods)
    is_past_rejection = failures and failures[-1].reason == Reason.POD_REFUSED and Pod(pods[-1]).phase == "Running"
    if failures and not (trouble or is_past_rejection):
        message = f"The Job {Key.of(job).name} is retrying after a failed attempt: {failures[-1].message}."
        trouble = Waiting(failures[-1].reason, message, needs_attention=True)
    waiting, again_after = (trouble, _POLL_SECONDS_IN_TROUBLE) if trouble else (running, POLL_SECONDS)
    raise Halt(Waiting(waiting.reason, waiting.message, again_after, waiting.needs_attention))


async def _delete(cluster: Cluster, job: Json) -> None:
    if is_deleting(job):
        return
    options = {"propagationPolicy": "Foreground", "preconditions": {"uid": uid_of(job)}}
    # The cache must learn of the deletion before the pods disappear, or the Job would seem to have failed for good.
    if left := await cluster.client.delete(JOB, Key.of(job), options):
        cluster.cache.observe(JOB, left)


async def _why_not_started(cluster: Cluster, job: Json, pods: list[Json]) -> Waiting | None:
    """Returns why Kubernetes does not run the Job's current attempt, or None. `pods` are the Job's, oldest first."""
    name, newest = Key.of(job).name, Pod(pods[-1]) if pods else None
    if is_deleting(job) or any(condition_of(job, end) for end in ("FailureTarget", "Failed", "Complete")):
        return None
    if newest and not newest.has_ended:
        if trouble := await inspect_pod(cluster.client, newest.body, _ADVICE):
            return trouble
        if newest.phase != "Pending" or any("running" in each["state"] for each in container_statuses(newest.body)):
            return None
    elif dig(job, "spec", "suspend"):
        message = f"The Job {name} has been suspended. Check the controller that queues Jobs in this namespace."
        return Waiting(Reason.JOB_CANNOT_START, message, needs_attention=True)
    elif warning := await latest_warning(cluster.client, job, since=newest.created_at + 1 if newest else 0):
        message = f"The Job {name} has not been able to create its pod: {warning}"
        return Waiting(Reason.JOB_CANNOT_START, message, needs_attention=True)
    if time.time() > (newest or ObjectView(job)).created_at + 60 * _SLOWEST_START_MINUTES and not (
        newest and newest.has_ended
    ):
        message = (
            f"The Job {name} has not started a container in {_SLOWEST_START_MINUTES} minutes, and the operator is "
            "still waiting for it. Check the Events of the Job and of its pod."
        )
        return Waiting(Reason.JOB_CANNOT_START, message, needs_attention=True)
    return None


def is_namespace_terminating(error: Forbidden) -> bool:
    """True if the request was refused because its namespace is being deleted.

    No Job can start in such a namespace, and its Secrets are deleted first. So the caller must release its finalizer
    instead of waiting for a Job.
    """
    return "because it is being terminated" in str(error)


def _terminations(pod: Json) -> dict[str, Json]:
    return {
        status["name"]: ended for status in container_statuses(pod) if (ended := dig(status, "state", "terminated"))
    }


def _has_running_container(pod: Json) -> bool:
    """True if a container is running that may never end. A temporary server ends once a fault has been reported."""
    running = {
        each["name"] for each in dig(pod, "status", "containerStatuses", default=[]) if "running" in each["state"]
    }
    has_reported = _fault_in(dig(_terminations(pod), names.ARCHIVE_CONTAINER, "message", default="")) is not None
    return bool(running - {names.CONTAINER} if has_reported else running)


def _failure_of(pod: Json) -> Failure:
    namespace, name = Key.of(pod)
    if Pod(pod).was_stopped_by_kubelet:
        cause = f"({pod['status']['reason']}): {pod['status'].get('message', 'no message was given').strip(' .')}"
        if Pod(pod).was_rejected:
            return Failure(Reason.POD_REFUSED, f"the kubelet rejected the Job's pod {cause}")
        return Failure(Reason.JOB_FAILED, f"Kubernetes stopped the Job's pod {cause}")
    # A server that is killed makes the archive container beside it fail too, which is only the consequence.
    for container, ended in sorted(_terminations(pod).items(), key=lambda each: each[1].get("reason") != "OOMKilled"):
        if not ended["exitCode"]:
            continue
        if container == names.ARCHIVE_CONTAINER and (fault := _fault_in(ended.get("message", ""))):
            return Failure(fault["reason"], fault["message"], is_refusal=ended["exitCode"] == REFUSAL_EXIT_CODE)
        field = "spec.backup.resources" if container == names.ARCHIVE_CONTAINER else "spec.resources"
        if ended.get("reason") == "OOMKilled" and container == names.CONTAINER and _restores_shard(pod):
            message = (
                "the Job's temporary server ran out of memory; it must hold the data of the source's largest shard, "
                "so increase the memory limit in the RedisCluster's spec.bootstrap.resources"
            )
            return Failure(Reason.OUT_OF_MEMORY, message)
        if ended.get("reason") == "OOMKilled":
            message = f"the Job's container {container} ran out of memory, so increase the limit in the Redis's {field}"
            return Failure(Reason.OUT_OF_MEMORY, message)
        logs = f"kubectl logs -n {namespace} {name} -c {container}"
        if container == names.CONTAINER and ended["exitCode"] == REFUSAL_EXIT_CODE:
            message = f"the verification Job's server could not load the restored files (see `{logs}`)"
            return Failure(Reason.JOB_FAILED, message, is_refusal=True)
        message = f"the Job's container {container} exited with code {ended['exitCode']} (see `{logs}`)"
        return Failure(Reason.JOB_FAILED, message)
    cause = dig(pod, "status", "message", default="Kubernetes gave no reason")
    return Failure(Reason.JOB_FAILED, f"the Job's pod was stopped: {cause}")


def _restores_shard(pod: Json) -> bool:
    return any("restore-shard" in each.get("command", ()) for each in dig(pod, "spec", "containers", default=()))


def _fault_in(message: str) -> dict[str, str] | None:
    """Returns the reason and message in a failed archive container's termination message, or None if it has none."""
    try:
        fault = json.loads(message)
        return {"reason": str(fault["reason"]), "message": str(fault["message"])}
    except (ValueError, KeyError, TypeError):
        return None
