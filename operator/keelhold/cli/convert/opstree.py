"""Converts a Redis or a RedisReplication of OT-CONTAINER-KIT's redis-operator, together with its RedisSentinel."""

from keelhold.api.pod import Resources
from keelhold.api.sizing import memory_limit
from keelhold.cli.convert import parameters, pods
from keelhold.cli.convert.draft import Draft, Options
from keelhold.cli.convert.source import Source

GROUP = "redis.redis.opstreelabs.in"
STANDALONE, REPLICATION, SENTINEL = ((GROUP, kind) for kind in ("Redis", "RedisReplication", "RedisSentinel"))

_PROBES = "readinessProbe livenessProbe terminationGracePeriodSeconds"
_TLS_FILES = {"cert": "tls.crt", "key": "tls.key", "ca": "ca.crt"}


def convert(manifest: Source, name: str, namespace: str, options: Options, sentinel: Source | None) -> Draft:
    """Converts the manifest. `sentinel` is the RedisSentinel that monitors it, if the input has one."""
    draft, spec = Draft.replacing(name, namespace, options), manifest.at("spec")
    server, is_standalone = spec.at("kubernetesConfig"), manifest.at("kind").value == STANDALONE[1]
    draft.put("engine", options.engine or "Redis")
    draft.put_from(spec, "clusterSize", "size", 1 if is_standalone else spec.take("clusterSize", int) or 3)
    pods.convert_resources(draft, server)
    pods.convert_claim(draft, spec.at("storage.volumeClaimTemplate"))
    spec.leave("storage.keepAfterDelete kubernetesConfig.persistentVolumeClaimRetentionPolicy", pods.KEEPS_VOLUMES)
    spec.accept("storage.keepAfterDelete", True)
    _convert_configuration(draft, spec.at("redisConfig"))
    _convert_access(draft, spec)
    _convert_pod(draft, spec)
    pods.convert_exporter(draft, spec, "redisExporter")
    draft.carry(server, "service.serviceType", str, "service.rw.type")
    draft.carry(server, "service.annotations", dict, "service.rw.annotations")

    service, owners = (
        name if is_standalone else f"{name}-master",
        [f"{manifest.at('kind').value.lower()}.{GROUP}/{name}"],
    )
    spec.leave("sentinel", pods.OWN_FAILOVER)
    sentinel_host = None
    if sentinel:
        sentinel_name, monitored = sentinel.at("metadata.name").value, sentinel.at("spec.redisSentinelConfig")
        sentinel.leave("spec", pods.OWN_FAILOVER)
        sentinel_host, owners = f"{sentinel_name}-sentinel", [*owners, f"redissentinel/{sentinel_name}"]
        _convert_sentinel(draft, "myMaster", sentinel.at("spec.kubernetesConfig"))
        draft.carry(monitored, "masterGroupName", str, "sentinel.masterName")
        monitored.accept("redisReplicationName", name)
    elif spec.take("sentinel.size", int):
        sentinel_host = f"{name}-s-hl"
        _convert_sentinel(draft, "mymaster", spec.at("sentinel"))
    draft.take_over(service, *filter(None, [sentinel_host]), owners=owners)
    if options.is_importing:
        draft.import_from(sentinel_host or service, draft.spec["sentinel"]["masterName"] if sentinel_host else None)
    return draft


def _convert_sentinel(draft: Draft, master_name: str, settings: Source) -> None:
    draft.put("sentinel", {"enabled": True, "masterName": master_name})
    if (secret := settings.at("redisSecret").value) and secret == draft.spec["auth"].get("passwordSecret"):
        draft.put("sentinel.requirePassword", bool(settings.take("redisSecret", dict)))
    elif secret:
        settings.leave("redisSecret", "Clients must log in to Sentinel with the password of a user of the Redis.")


def _convert_configuration(draft: Draft, config: Source) -> None:
    if (percent := config.take("maxMemoryPercentOfLimit", int)) and "limits" in draft.spec.get("resources", {}):
        limit = memory_limit(Resources.model_validate(draft.spec["resources"]))
        draft.put_from(config, "maxMemoryPercentOfLimit", "config.maxmemory", f"{limit * percent // 100 // 2**20}mb")
    elif percent:
        config.leave("maxMemoryPercentOfLimit", "There is no memory limit. Set spec.config.maxmemory.")
    parameters.convert_lines(draft, config.at("dynamicConfig"), config.take("dynamicConfig", list) or ())
    config.leave("additionalRedisConfig", "The ConfigMap is not converted. Copy its parameters to spec.config.")


def _convert_access(draft: Draft, spec: Source) -> None:
    if spec.at("kubernetesConfig.redisSecret").value:
        draft.put("auth.enabled", True)
        draft.carry(spec, "kubernetesConfig.redisSecret", dict, "auth.passwordSecret")
    else:
        draft.put("auth.enabled", False)
    spec.leave("acl", "Declare each user as a RedisUser.")
    if secret := spec.take("TLS.secret.secretName", str):
        tls = {"enabled": True, "clientAuth": "Optional", "certificateSecret": {"name": secret}}
        draft.put_from(spec, "TLS.secret.secretName", "tls", tls)
        for origin, key in _TLS_FILES.items():
            spec.leave(f"TLS.{origin}", f"The certificate's Secret must have the key {key}.")
            spec.accept(f"TLS.{origin}", key)


def _convert_pod(draft: Draft, spec: Source) -> None:
    pods.convert_scheduling(draft, spec)
    pods.convert_pull_secrets(draft, spec, "kubernetesConfig.imagePullSecrets")
    draft.carry(spec, "kubernetesConfig.imagePullPolicy", str, "pod.imagePullPolicy")
    draft.carry(spec, "serviceAccountName", str, "pod.serviceAccountName")
    spec.leave("sidecars initContainer", "Its fields differ from a container's. Write it as one in spec.pod.")
    spec.leave("kubernetesConfig.image", pods.OWN_IMAGE)
    spec.leave("podSecurityContext securityContext hostPort", pods.OWN_SECURITY)
    spec.leave(_PROBES, pods.OWN_PROBES)
    spec.leave("pdb", pods.OWN_BUDGET)
