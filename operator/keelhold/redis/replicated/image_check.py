"""Checks that a new image can read the group's data format, before any member is given that image.

Neither a tag nor a version number says which RDB versions a server reads. So the pod `<name>-trial` starts the image on
an empty snapshot in the group's format. It has no access to the real data.
"""

import re
from dataclasses import replace

from keelhold.api.redis import ImageTrial, Redis, RedisStatus
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.manifests.image_check import trial_pod, trial_revision
from keelhold.redis.manifests.platform import needs_trial, requested_image
from keelhold.redis.members.diagnosis import ADVICE, COMMAND_NOT_FOUND, FAILED_MODULE
from keelhold.redis.members.pods import MemberPod
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.redis.replicated.pod_attempts import attempts_for, create_within_limits
from keelhold.runtime.errors import Invalid
from keelhold.runtime.kinds import POD
from keelhold.runtime.outcome import Halt, Stalled, Waiting
from keelhold.workloads.diagnosis import EVENTS_POLL_SECONDS, inspect_pod
from keelhold.workloads.sizing import Sizing

_UNREADABLE = re.compile("Can't handle RDB format|Wrong signature")
_PATCH_ADVICE = replace(ADVICE, image="the operator's default image, or set spec.patchUpdates to false")


async def check_image(context: ReconcileContext) -> None:
    """Tests a new image in the trial pod, which it creates and deletes, and sets `status.imageTrial`.

    Raises `Halt` during the test, and if the image is rejected. It returns normally if the requested image may be used,
    and also while Kubernetes does not run the trial pod. Other edits then go ahead with the current image, and
    `refusals` reports the trial pod's trouble.
    """
    redis, children, name = context.redis, context.children, names.trial_pod(context.name)
    result, attempts = _stored_result(redis), attempts_for(context, name)
    context.attempt.update_status(RedisStatus(image_trial=result))
    if result or not needs_trial(redis):
        attempts.trouble = None
        await children.delete(POD, children.cached(POD, name))
        if result and not result.passed:
            raise Halt(Stalled(Reason.IMAGE_REFUSED, _rejection_message(redis, result)))
        return
    if (pod := MemberPod.of(await children.find(POD, name))) is None:
        await attempts.create(context, lambda: _create_trial_pod(context))
    elif pod.annotations.get(names.REVISION_ANNOTATION) != trial_revision(redis):
        await children.delete(POD, pod.body)
    elif result := _result_of(redis, pod):
        attempts.trouble = None
        context.attempt.update_status(RedisStatus(image_trial=result))
    elif pod.phase == "Failed":  # It was rejected or evicted, which says nothing about the image.
        await attempts.delete_ended(context, pod, is_outdated=False)
    else:
        trouble = await inspect_pod(context.cluster.client, pod.body, ADVICE if redis.spec.image else _PATCH_ADVICE)
        if trouble or pod.is_running:
            attempts.trouble = trouble
    context.attempt.revisits.append(0 if result else EVENTS_POLL_SECONDS)
    if attempts.trouble is None:
        message = f"Pod {name} is checking that the image {requested_image(redis)} can read the data."
        raise Halt(Waiting(Reason.TRYING_IMAGE, message))


async def _create_trial_pod(context: ReconcileContext) -> None:
    pod = trial_pod(context.redis, context.platform)
    try:
        await create_within_limits(context, pod, {names.CONTAINER: Sizing()}, context.children.create)
    except Invalid as error:
        raise Halt(Stalled(Reason.INVALID_POD, f"spec.pod is invalid: {error}")) from None


def _stored_result(redis: Redis) -> ImageTrial | None:
    """Returns the result in status if it still applies. A failure is checked again after a change of `spec.pod`."""
    trial = redis.status.image_trial
    if trial is None or trial.image != requested_image(redis) or not needs_trial(redis):
        return None
    return trial if trial.passed or trial.revision == trial_revision(redis) else None


def _rejection_message(redis: Redis, result: ImageTrial) -> str:
    if redis.spec.image:
        return (
            f"The new image was rejected because {result.message}. No pod was changed. "
            f"Set spec.image back to {redis.status.image}."
        )
    return (
        f"The patch update was rejected because {result.message}. No pod was changed. "
        "Set spec.patchUpdates to false, or correct the operator's default image."
    )


def _result_of(redis: Redis, pod: MemberPod) -> ImageTrial | None:
    ended, image = pod.server_termination, requested_image(redis) or ""
    if ended is None or pod.was_stopped_by_kubelet:
        return None
    if ended.exit_code == 0:
        return ImageTrial(image=image, revision=trial_revision(redis), passed=True)
    if ended.exit_code == COMMAND_NOT_FOUND:
        cause = f"{image} has no server of this engine: check spec.image against spec.engine"
    elif module := FAILED_MODULE.search(ended.message):
        cause = f"{image} cannot load the module {module[1]} of spec.modules"
    elif _UNREADABLE.search(ended.message):
        cause = f"{image} cannot read the data, which is in RDB version {redis.status.data_format}"
    else:
        cause = f"the server of {image} did not start (exit code {ended.exit_code}, {ended.reason})"
    return ImageTrial(image=image, revision=trial_revision(redis), passed=False, message=cause)
