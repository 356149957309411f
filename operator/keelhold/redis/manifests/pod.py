"""Builds the pod of a member. `lifecycle.py` and `probes.py` have the scripts that start, stop and probe its server."""

from keelhold.api.base import Json
from keelhold.api.pod import PodOptions
from keelhold.api.redis import Redis, RedisSpec
from keelhold.api.sizing import container_resources
from keelhold.redis import names
from keelhold.redis.manifests import archive, cluster_mode, config, exporter, sentinel
from keelhold.redis.manifests.config import USERS_FILE
from keelhold.redis.manifests.credentials import PROBE_FILE
from keelhold.redis.manifests.labels import default_labels
from keelhold.redis.manifests.lifecycle import ENTRYPOINT as ENTRYPOINT
from keelhold.redis.manifests.lifecycle import arguments, grace_seconds, lifecycle
from keelhold.redis.manifests.modules import load_arguments, modules_of
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.manifests.probes import probes
from keelhold.redis.manifests.revisions import PodRevision
from keelhold.redis.manifests.transport import PORT_NAMES, Listeners
from keelhold.runtime.objects import present
from keelhold.workloads.openshift import user_id_in
from keelhold.workloads.security import RESTRICTED, pod_security

_IMAGE_USER_ID = 999  # The official images have a user with this ID, but they run as root by default.


def revision(redis: Redis, platform: Platform, listeners: Listeners) -> str:
    """Returns the digest that the revision annotation of a pod holds if the pod matches the spec."""
    return PodRevision.of(redis, platform, listeners).digest_with(redis.spec.pod.labels)


def member_labels(redis: Redis, member: str) -> dict[str, str]:
    """Returns the labels that identify a member's pod. `spec.pod.labels` cannot override them."""
    return names.member_selector(redis.metadata.name, member) | cluster_labels(redis)


def cluster_labels(redis: Redis) -> dict[str, str]:
    """Returns the label that names the RedisCluster of a shard, and no label for any other Redis."""
    return {names.CLUSTER_LABEL: redis.spec.shard.cluster} if redis.spec.shard else {}


def member_pod(
    redis: Redis,
    member: str,
    platform: Platform,
    listeners: Listeners,
    claim: Json | None = None,
    *,
    resync_token: int | None = None,
) -> Json:
    """Returns the manifest of a member's pod. `lifecycle.arguments` explains `claim` and `resync_token`."""
    spec, options, group = redis.spec, redis.spec.pod, redis.metadata.name
    labels = default_labels(spec) | options.labels | member_labels(redis, member)
    annotations = {
        # Without this annotation, cluster-autoscaler never removes a node with a pod whose controller it does not know.
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
        "kubectl.kubernetes.io/default-container": names.CONTAINER,
        **(exporter.SCRAPE_ANNOTATIONS if spec.exporting else {}),
        **options.annotations,
        **present(PodRevision.of(redis, platform, listeners).annotations()),
        **({names.RESTART: restart} if (restart := redis.metadata.annotations.get(names.RESTART)) else {}),
        **config.annotations(spec, listeners),
    }
    sidecars, volumes = _restricted(options.sidecars), list(options.volumes)
    if listeners.tls or spec.shard:
        volumes.append({"name": "keelhold-tls", "secret": {"secretName": names.certificates_secret(group)}})
    if listeners.tls:
        annotations[names.CLIENT_AUTH_ANNOTATION] = listeners.client_auth
    if settings := spec.archiving:
        # A native sidecar (an init container) would make the server wait for the sidecar's image and for its start.
        sidecars.insert(0, archive.sidecar(redis, settings, platform.archive_image))
        volumes += archive.volumes(settings.store, group, is_secure=listeners.tls)
        annotations |= archive.sidecar_annotation(redis, settings)
    if answering := spec.answering_sentinel:
        sidecars.append(sentinel.sidecar(redis, answering, platform.archive_image))
        volumes.append(sentinel.volume(group, listeners))
        annotations |= sentinel.annotation(redis, answering, member, listeners)
    if metrics := spec.exporting:
        sidecars.append(exporter.sidecar(redis, metrics, platform.exporter_image, listeners))
        volumes.append(exporter.volume(group))
    args = [*arguments(spec, member, claim, listeners, resync_token), *load_arguments(modules_of(redis))]
    if spec.shard:
        args += cluster_mode.arguments(member, redis.metadata.namespace, listeners)
    pod_spec = {
        "hostname": names.hostname(member),
        "subdomain": names.headless_service(group),
        "initContainers": _restricted(options.init_containers),
        "containers": [_server(spec, args, platform.image_of(redis), listeners), *sidecars],
        "volumes": [_data_volume(spec, member), _config_volume(group, member), *volumes],
        "terminationGracePeriodSeconds": grace_seconds(spec),
        **common_pod_fields(options, platform, redis.metadata.namespace),
        **_scheduling(options, group),
    }
    return {
        "metadata": {"name": member, "labels": labels, "annotations": annotations},
        "spec": present(pod_spec),
    }


def common_pod_fields(options: PodOptions, platform: Platform, namespace: str = "") -> Json:
    """Returns the fields of a pod spec that the members, the trial pod and the Jobs have in common."""
    user_id = user_id_in(namespace, _IMAGE_USER_ID, is_openshift=platform.assigns_user_ids)
    return {
        "securityContext": pod_security(user_id) | options.security_context,
        "serviceAccountName": options.service_account_name,
        "automountServiceAccountToken": None if options.service_account_name else False,
        "enableServiceLinks": False,
        "imagePullSecrets": [secret.to_json() for secret in options.image_pull_secrets],
        "runtimeClassName": options.runtime_class_name,
    }


def _restricted(containers: tuple[Json, ...]) -> list[Json]:
    """Returns the user's containers with the default security context. A key that the user has set wins."""
    return [each | {"securityContext": RESTRICTED | (each.get("securityContext") or {})} for each in containers]


def _server(spec: RedisSpec, args: list[str], image: str, listeners: Listeners) -> Json:
    ports = [{"name": PORT_NAMES[port], "containerPort": port} for port in listeners.ports]
    certificates = {"name": "keelhold-tls", "mountPath": names.TLS_PATH, "readOnly": True}
    return present(
        {
            "name": names.CONTAINER,
            "image": image,
            "imagePullPolicy": spec.pod.image_pull_policy,
            "args": args,
            "env": [cluster_mode.ADDRESS_VARIABLE] if spec.shard else None,
            "ports": [*ports, *([{"name": "cluster-bus", "containerPort": names.BUS_PORT}] if spec.shard else [])],
            "resources": container_resources(spec.resources),
            **probes(spec, listeners),
            "lifecycle": lifecycle(spec, listeners),
            "securityContext": RESTRICTED | spec.pod.container_security_context,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [
                archive.DATA_MOUNT,
                {"name": "keelhold", "mountPath": names.CONFIG_PATH, "readOnly": True},
                *([certificates] if listeners.tls or spec.shard else []),
            ],
        }
    )


def _data_volume(spec: RedisSpec, member: str) -> Json:
    return {"name": "data"} | (
        {"persistentVolumeClaim": {"claimName": member}} if spec.persistent else {"emptyDir": {}}
    )


def _config_volume(group: str, member: str) -> Json:
    config_item = {
        "path": names.config_file(member).rpartition("/")[2],
        "fieldRef": {"fieldPath": f"metadata.annotations['{names.CONFIG_ANNOTATION}']"},
    }
    secret_items = [{"key": key, "path": key} for key in (USERS_FILE, PROBE_FILE)]
    sources = [
        {"downwardAPI": {"items": [config_item]}},
        {"secret": {"name": names.credentials_secret(group), "items": secret_items}},
    ]
    return {"name": "keelhold", "projected": {"sources": sources}}


def _scheduling(options: PodOptions, group: str) -> Json:
    """Returns the scheduling fields of a member's pod, which by default spread the members over nodes and zones.

    Both defaults are only preferences, so that a small cluster can still run every member.
    """
    members = {"labelSelector": {"matchLabels": {names.GROUP_LABEL: group}}}
    # The members are spread over nodes by anti-affinity. A second spread constraint would not work, because the
    # scheduler ignores all of a pod's spread constraints on nodes that have no zone label.
    own_host = {"weight": 100, "podAffinityTerm": members | {"topologyKey": "kubernetes.io/hostname"}}
    zones = {
        "maxSkew": 1,
        "topologyKey": "topology.kubernetes.io/zone",
        "whenUnsatisfiable": "ScheduleAnyway",
    }
    return {
        "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [own_host]}}
        | options.affinity,
        "topologySpreadConstraints": [members | rule for rule in options.topology_spread_constraints or (zones,)],
        "nodeSelector": options.node_selector,
        "tolerations": list(options.tolerations),
        "schedulerName": options.scheduler_name,
        "priorityClassName": options.priority_class_name,
    }
