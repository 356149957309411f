"""Converts the values of Bitnami's charts `redis` and `valkey`.

A values file holds only what differs from the chart's defaults. So the defaults that affect data or clients are applied
here too: the number of servers, the volume's size, the password, and the commands that the charts disable.
"""

import re
from dataclasses import dataclass

from pydantic import ValidationError

from keelhold.api.redis import Engine
from keelhold.api.user import RedisUser, RedisUserSpec, is_reserved
from keelhold.cli.convert import parameters, pods
from keelhold.cli.convert.bitnami_services import Services
from keelhold.cli.convert.draft import Draft, Options, first_fault
from keelhold.cli.convert.source import Source
from keelhold.cli.session import Failure
from keelhold.redis import names
from keelhold.runtime.objects import dig

TOP_LEVEL_KEYS = frozenset(
    {"architecture", "auth", "commonConfiguration", "fullnameOverride", "master", "primary", "replica", "sentinel"}
)
"""The keys by which the charts' values are recognized."""

# The CPU and memory request, and the CPU and memory limit, of each value of `resourcesPreset`.
_PRESETS = {
    "nano": ("100m", "128Mi", "150m", "192Mi"),
    "micro": ("250m", "256Mi", "375m", "384Mi"),
    "small": ("500m", "512Mi", "750m", "768Mi"),
    "medium": ("500m", "1Gi", "750m", "1536Mi"),
    "large": ("1", "2Gi", "1500m", "3Gi"),
    "xlarge": ("1", "3Gi", "3", "6Gi"),
    "2xlarge": ("1", "3Gi", "6", "12Gi"),
}
_PROBES = "startupProbe livenessProbe readinessProbe customStartupProbe customLivenessProbe customReadinessProbe"
# With these labels, the old Services would send clients to the new pods, and the old pods' deletion would include them.
_SELECTING_LABELS = ("app.kubernetes.io/name", "app.kubernetes.io/instance", "app.kubernetes.io/component")
_TLS_FILES = {"certFilename": "tls.crt", "certKeyFilename": "tls.key", "certCAFilename": "ca.crt"}


def convert(values: Source, options: Options) -> Draft:
    name = options.chart or _chart_of(values)
    chart = _Chart(values, name, _full_name(values, name, options.release), options)
    return chart.convert(options.engine or ("Valkey" if name == "valkey" else "Redis"))


def _chart_of(values: Source) -> str:
    signs = ("primary", "global.valkey", "sentinel.primarySet")
    is_valkey = any(values.at(path).value for path in signs) or "valkey" in str(values.at("image.repository").value)
    return "valkey" if is_valkey else "redis"


def _full_name(values: Source, chart: str, release: str | None) -> str:
    """Returns the name with which the chart begins the names of its objects."""
    name, override = values.take("nameOverride", str) or chart, values.take("fullnameOverride", str)
    if not (override or release):
        raise Failure("the names of the chart's Services and Secret depend on the Helm release: give it with --release")
    return override or (release if release and name in release else f"{release}-{name}")


@dataclass
class _Chart:
    values: Source
    program: str
    """The name of the chart, which is also the name of its ports and the start of its password's key."""
    full_name: str
    options: Options

    def __post_init__(self) -> None:
        values, self._primary = self.values, "primary" if self.program == "valkey" else "master"
        self._is_replicated = values.take("architecture", str) != "standalone"
        self._has_sentinel = values.is_on("sentinel.enabled") and self._is_replicated
        # With Sentinel, the chart builds every pod from `replica`.
        used, self._unused = ("replica", self._primary) if self._has_sentinel else (self._primary, "replica")
        self._server = values.at(used)
        namespace = values.take("namespaceOverride", str) or ""
        self._draft = Draft.replacing(self.full_name, namespace, self.options)

    def convert(self, engine: Engine) -> Draft:
        draft, values = self._draft, self.values
        draft.put("engine", engine)
        for part in (self._size, self._resources, self._persistence, self._configuration, self._login, self._users):
            part()
        for part in (self._tls, self._pod, self._network_policy, self._clients):
            part()
        pods.convert_exporter(draft, values, "metrics")
        values.leave("image global.imageRegistry global.security", pods.OWN_IMAGE)
        values.leave("volumePermissions sysctl podSecurityPolicy global.compatibility", pods.OWN_SECURITY)
        values.leave("pdb", pods.OWN_BUDGET)
        values.leave("sentinel", pods.OWN_FAILOVER)
        values.leave(self._unused, f"Every member has the same settings, which come from `{self._server.name}`.")
        if isinstance(same := self._server.value, dict):
            for key, value in same.items():
                values.at(self._unused).accept(key, value)
        return draft

    def _size(self) -> None:
        count = self.values.take("replica.replicaCount", int) if self._is_replicated else 0
        size = (3 if count is None else count) + (not self._has_sentinel)
        self._draft.put_from(self.values, "replica.replicaCount", "size", size)
        self.values.accept(f"{self._primary}.count", 1)
        self.values.accept(f"{self._primary}.replicaCount", 1)

    def _resources(self) -> None:
        draft, server = self._draft, self._server
        pods.convert_resources(draft, server)
        preset = server.take("resourcesPreset", str)
        if "resources" in draft.spec or preset in (None, "none"):
            return
        if preset not in _PRESETS:
            server.leave("resourcesPreset", "It is not one of the chart's presets. Set spec.resources.")
            return
        cpu, memory, cpu_limit, memory_limit = _PRESETS[preset]
        draft.put("resources.requests", {"cpu": cpu, "memory": memory})
        draft.put("resources.limits", {"cpu": cpu_limit, "memory": memory_limit})

    def _persistence(self) -> None:
        draft, server = self._draft, self._server
        if not server.is_on("persistence.enabled", default=True):
            draft.put("persistence.mode", "None")
            return
        draft.put("persistence.size", "8Gi")
        draft.carry(server, "persistence.size", str, "persistence.size")
        # A later setting wins. The charts read `-` as the empty class.
        for origin in ("global.defaultStorageClass", f"{server.name}.persistence.storageClass", "global.storageClass"):
            name = self.values.take(origin, str)
            draft.put_from(self.values, origin, "persistence.storageClassName", "" if name == "-" else name)
        draft.carry(server, "persistence.annotations", dict, "persistence.annotations")
        server.accept("persistence.accessModes", ["ReadWriteOnce"])
        server.accept("persistence.path", "/data")
        server.leave("persistence.existingClaim", "Keelhold creates its own PVCs. Copy the data with --import.")
        policy = server.at("persistentVolumeClaimRetentionPolicy")
        if policy.is_on("enabled"):
            draft.carry(policy, "whenDeleted", str, "persistence.whenDeleted")
        policy.accept("whenDeleted", "Retain")
        policy.accept("whenScaled", "Retain")

    def _configuration(self) -> None:
        draft, server = self._draft, self._server
        for source, origin in ((self.values, "commonConfiguration"), (server, "configuration")):
            parameters.convert_lines(draft, source.at(origin), (source.take(origin, str) or "").splitlines())
        parameters.convert_flags(draft, server.at("extraFlags"), server.take("extraFlags", list) or ())
        self.values.leave("existingConfigmap", "The ConfigMap is not in this file. Copy its parameters to spec.config.")
        is_default = "disableCommands" not in server.value if isinstance(server.value, dict) else True
        for command in ["FLUSHDB", "FLUSHALL"] if is_default else server.take("disableCommands", list) or ():
            if fault := draft.deny(str(command)):
                server.at("disableCommands").leave_part(str(command), fault)

    def _login(self) -> None:
        draft, auth = self._draft, self.values.at("auth")
        if not auth.is_on("enabled", default=True):
            draft.put("auth.enabled", False)
            return
        secret = auth.take("existingSecret", str)
        key = (auth.take("existingSecretPasswordKey", str) if secret else None) or f"{self.program}-password"
        draft.put_from(auth, "existingSecret", "auth.passwordSecret", {"name": secret or self.full_name, "key": key})
        if not secret:  # The chart has put any password of the values into this Secret.
            auth.take("password", str)
            self.values.take(f"global.{self.program}.password", str)
            draft.advice.append(
                f"The password comes from the chart's Secret {self.full_name}. `helm uninstall` deletes that Secret, "
                "unless the release has the annotation helm.sh/resource-policy: keep in `secretAnnotations`."
            )

    def _users(self) -> None:
        acl = self.values.at("auth.acl")
        secret = acl.take("userSecret", str) if acl.is_on("enabled") else None
        for user in (acl.take("users", list) if acl.at("enabled").value is True else None) or ():
            username = str(dig(user, "username")) if isinstance(user, dict) else "?"
            if fault := self._add_user(username, user, secret) if isinstance(user, dict) else "It is not a map.":
                acl.at("users").leave_part(username, fault)

    def _add_user(self, username: str, user: dict[str, object], secret: str | None) -> str | None:
        """Adds a RedisUser. Returns what was not carried over, if anything."""
        if is_reserved(username):
            return "That name is reserved. The rules of `default` belong in spec.auth.rules."
        if user.get("enabled", "on") not in ("on", True):
            return "The user is disabled."
        defaults = {"keys": "~*", "channels": "&*", "commands": "+@all"}
        rules = [rule for part, default in defaults.items() for rule in str(user.get(part) or default).split()]
        spec = {"redisRef": {"name": self._draft.name}, "username": username, "rules": rules}
        spec |= {"passwordSecret": {"name": secret, "key": username}} if secret else {}
        try:
            RedisUserSpec.model_validate(spec)
        except ValidationError as error:
            return f"It is not valid for a RedisUser: {first_fault(error)}."
        name = re.sub("[^a-z0-9]+", "-", f"{self._draft.name}-{username}".lower())[:63].strip("-")
        self._draft.others.append(self._draft.manifest(RedisUser.kind, name, spec))
        return (
            None
            if secret
            else f"Its password is not copied. Put it in a Secret, and name that in the RedisUser {name}."
        )

    def _tls(self) -> None:
        draft, tls = self._draft, self.values.at("tls")
        if not tls.is_on("enabled"):
            return
        draft.put(
            "tls", {"enabled": True, "clientAuth": "Required" if tls.is_on("authClients", default=True) else "None"}
        )
        secret = tls.take("existingSecret", str) or tls.take("certificatesSecret", str)
        if tls.is_on("autoGenerated") and not secret:
            secret = f"{self.full_name}-crt"
            reason = (
                f"`helm uninstall` deletes the Secret {secret}, and its certificate lacks the new members' names. "
                "Move the release and its clients to a certificate of your own first, with tls.existingSecret."
            )
            tls.leave("autoGenerated", reason)
        draft.put_from(tls, "existingSecret", "tls.certificateSecret", {"name": secret} if secret else None)
        for origin, key in _TLS_FILES.items():
            tls.leave(origin, f"The certificate's Secret must have the key {key}.")
            tls.accept(origin, key)

    def _pod(self) -> None:
        draft, server = self._draft, self._server
        pods.convert_scheduling(draft, server)
        self._affinity_presets()
        for origin in ("global.imagePullSecrets", "image.pullSecrets"):
            pods.convert_pull_secrets(draft, self.values, origin)
        for common, own, path in (("commonLabels", "podLabels", "labels"), ("", "podAnnotations", "annotations")):
            merged = (self.values.take(common, dict) or {}) | (server.take(own, dict) or {})
            for key in (key for key in _SELECTING_LABELS if path == "labels" and merged.pop(key, None) is not None):
                server.at(own).leave_part(key, "The old Services select their pods by this label.")
            draft.put_from(self.values, f"{common} {server.name}.{own}", f"pod.{path}", merged or None)
        draft.carry(server, "extraVolumes", list, "pod.volumes")
        pods.convert_containers(draft, server, "sidecars", "pod.sidecars")
        pods.convert_containers(draft, server, "initContainers", "pod.initContainers")
        account = (self.values if self._has_sentinel else server).at("serviceAccount")
        if account.at("create").value is False and not account.is_on("create"):
            draft.carry(account, "name", str, "pod.serviceAccountName")
        server.leave("podSecurityContext containerSecurityContext", pods.OWN_SECURITY)
        server.leave(f"{_PROBES} lifecycleHooks terminationGracePeriodSeconds", pods.OWN_PROBES)
        server.leave("pdb", pods.OWN_BUDGET)

    def _affinity_presets(self) -> None:
        draft, server = self._draft, self._server
        server.accept("podAntiAffinityPreset", "soft", "hard")
        if server.at("podAntiAffinityPreset").value == "hard":
            term = {"labelSelector": {"matchLabels": {names.GROUP_LABEL: draft.name}}}
            terms = [term | {"topologyKey": "kubernetes.io/hostname"}]
            draft.put("pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", terms)
        preset = server.at("nodeAffinityPreset")
        if preset.at("type").value in ("soft", "hard") and not server.at("affinity").value:
            rule = {"key": preset.take("key", str), "operator": "In", "values": preset.take("values", list)}
            nodes = {"matchExpressions": [rule]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [nodes]}}
            preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": nodes}]}
            draft.put("pod.affinity.nodeAffinity", required if preset.take("type", str) == "hard" else preferred)

    def _network_policy(self) -> None:
        draft, policy = self._draft, self.values.at("networkPolicy")
        self.values.leave("networkPolicy", "Add the rule to spec.networkPolicy, and set spec.networkPolicy.enabled.")
        is_enabled, is_open = (policy.is_on(name, default=True) for name in ("enabled", "allowExternal"))
        if is_enabled and not is_open:
            clients = {"podSelector": {"matchLabels": {f"{self.full_name}-client": "true"}}}
            draft.put("networkPolicy", {"enabled": True, "from": [clients]})
            draft.carry(policy, "extraEgress", list, "networkPolicy.egress")
            draft.advice.append("The chart's NetworkPolicy must let the operator and the new members in for an import.")
        else:
            policy.accept("allowExternalEgress", True)

    def _clients(self) -> None:
        chart = (self.full_name, self.program, self._primary)
        services = Services(self.values, self._draft, *chart, self.options.is_importing)
        if self._has_sentinel:
            services.convert_with_sentinel()
        else:
            services.convert_without_sentinel(is_replicated=self._is_replicated)
