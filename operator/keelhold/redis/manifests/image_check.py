"""Builds the trial pod, which tests a new server image before any member runs that image."""

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.manifests.modules import load_arguments, modules_of
from keelhold.redis.manifests.platform import Platform, requested_image
from keelhold.redis.manifests.pod import ENTRYPOINT, common_pod_fields
from keelhold.runtime.drift import digest
from keelhold.runtime.objects import present
from keelhold.workloads.security import RESTRICTED

_FIRST_VALKEY_FORMAT = 80  # From this RDB version on, a file begins with VALKEY instead of REDIS.
_FLAGS = ("--port 0", "--unixsocket socket", "--loglevel warning")
_TRIAL_RESOURCES = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}}


def trial_pod(redis: Redis, platform: Platform) -> Json:
    """Returns a pod that starts the requested image on an empty RDB file with the group's RDB version.

    The pod succeeds if the server can load that file and the group's modules, and fails otherwise.
    """
    spec, program, version = redis.spec, redis.spec.engine.lower(), redis.status.data_format or 0
    magic = f"VALKEY{version:03}" if version >= _FIRST_VALKEY_FORMAT else f"REDIS{version:04}"
    # The file consists of the header, the end marker, and a checksum of zeros, which turns the checksum test off.
    script = (
        f"printf '{magic}\\377\\0\\0\\0\\0\\0\\0\\0\\0' >dump.rdb; "
        f"(for _ in $(seq 300); do sleep 0.1; {program}-cli -s socket shutdown nosave; done >/dev/null 2>&1 &); "
        f"exec {ENTRYPOINT} {program}-server {' '.join([*_FLAGS, *load_arguments(modules_of(redis))])}"
    )
    container = {
        "name": names.CONTAINER,
        "image": requested_image(redis),
        "imagePullPolicy": spec.pod.image_pull_policy,
        "command": ["sh", "-c", script],
        "workingDir": names.DATA_PATH,
        "resources": _TRIAL_RESOURCES,
        "securityContext": RESTRICTED | spec.pod.container_security_context,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": "data", "mountPath": names.DATA_PATH}],
    }
    pod_spec = {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        # Nothing sets this condition, so the PodDisruptionBudget never counts the pod as a healthy member.
        "readinessGates": [{"conditionType": "keelhold.io/member"}],
        "containers": [present(container)],
        "volumes": [{"name": "data", "emptyDir": {}}],
        "nodeSelector": spec.pod.node_selector,
        "tolerations": list(spec.pod.tolerations),
        "affinity": present({"nodeAffinity": spec.pod.affinity.get("nodeAffinity")}),
        "schedulerName": spec.pod.scheduler_name,
        "priorityClassName": spec.pod.priority_class_name,
        **common_pod_fields(spec.pod, platform, redis.metadata.namespace),
    }
    metadata = {
        "name": names.trial_pod(redis.metadata.name),
        "labels": spec.pod.labels,
        "annotations": spec.pod.annotations | {names.REVISION_ANNOTATION: trial_revision(redis)},
    }
    return {"metadata": metadata, "spec": present(pod_spec)}


def trial_revision(redis: Redis) -> str:
    """Returns a digest of the image, pod settings, RDB version and modules. A change repeats a failed trial."""
    modules = load_arguments(modules_of(redis))
    return digest([requested_image(redis), redis.spec.pod.to_json(), redis.status.data_format, *modules])
