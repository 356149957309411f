"""Converts a RedisFailover of spotahome's redis-operator."""

from keelhold.cli.convert import parameters, pods
from keelhold.cli.convert.draft import Draft, Options
from keelhold.cli.convert.source import Source
from keelhold.redis import names

KIND = ("databases.spotahome.com", "RedisFailover")

_MASTER_NAME = "mymaster"  # That operator has no setting for it.
_PROBES = "customLivenessProbe customReadinessProbe customStartupProbe shutdownConfigMap startupConfigMap"


def convert(manifest: Source, name: str, namespace: str, options: Options) -> Draft:
    draft, spec = Draft.replacing(name, namespace, options), manifest.at("spec")
    redis = spec.at("redis")
    draft.put("engine", options.engine or "Redis")
    draft.put_from(redis, "replicas", "size", redis.take("replicas", int) or 3)
    pods.convert_resources(draft, redis)
    pods.convert_claim(draft, redis.at("storage.persistentVolumeClaim"))
    redis.leave("storage.keepAfterDeletion", pods.KEEPS_VOLUMES)
    redis.accept("storage.keepAfterDeletion", True)
    parameters.convert_lines(draft, redis.at("customConfig"), redis.take("customConfig", list) or ())
    _convert_renames(draft, redis)
    if secret := spec.take("auth.secretPath", str):
        draft.put_from(spec, "auth.secretPath", "auth.passwordSecret", {"name": secret, "key": "password"})
    else:
        draft.put("auth.enabled", False)
    _convert_pod(draft, redis)
    pods.convert_exporter(draft, redis, "exporter")
    draft.carry(redis, "serviceAnnotations", dict, "service.rw.annotations")
    redis.accept("port", names.PORT)
    draft.put("sentinel", {"enabled": True, "masterName": _MASTER_NAME})
    spec.leave("sentinel", pods.OWN_FAILOVER)
    spec.leave("bootstrapNode", "Use spec.bootstrap.external to copy from another server.")
    draft.take_over(f"rfs-{name}", f"rfrm-{name}", owners=[f"redisfailover/{name}"])
    if options.is_importing:
        draft.import_from(f"rfs-{name}", _MASTER_NAME)
    return draft


def _convert_renames(draft: Draft, redis: Source) -> None:
    for number, rename in enumerate(redis.take("customCommandRenames", list) or (), 1):
        is_removal = isinstance(rename, dict) and isinstance(rename.get("from"), str) and not rename.get("to")
        fault = draft.deny(rename["from"]) if is_removal else "Commands cannot be renamed. Deny it with an ACL rule."
        if fault:
            redis.at("customCommandRenames").leave_part(f"item {number}", fault)


def _convert_pod(draft: Draft, redis: Source) -> None:
    pods.convert_scheduling(draft, redis)
    pods.convert_pull_secrets(draft, redis, "imagePullSecrets")
    draft.carry(redis, "imagePullPolicy", str, "pod.imagePullPolicy")
    draft.carry(redis, "podAnnotations", dict, "pod.annotations")
    draft.carry(redis, "serviceAccountName", str, "pod.serviceAccountName")
    draft.carry(redis, "extraVolumes", list, "pod.volumes")
    pods.convert_containers(draft, redis, "extraContainers", "pod.sidecars")
    pods.convert_containers(draft, redis, "initContainers", "pod.initContainers")
    redis.leave("image command", pods.OWN_IMAGE)
    redis.leave("securityContext containerSecurityContext hostNetwork", pods.OWN_SECURITY)
    redis.leave(f"{_PROBES} terminationGracePeriod", pods.OWN_PROBES)
    redis.leave("disablePodDisruptionBudget", pods.OWN_BUDGET)
