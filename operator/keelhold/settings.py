"""Defines the operator's settings.

The flags of `keelhold run`, the environment variables and docs/settings.md are generated from `Settings`.
"""

import re
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, TypeVar

T = TypeVar("T")

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_LABEL_WORD = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL = re.compile(rf"\s*((?:[-a-z0-9.]{{1,253}}/)?{_LABEL_WORD})\s*=\s*({_LABEL_WORD}|)\s*")


class SettingError(ValueError):
    """Raised for an invalid setting. The message is the setting's flag and variable, followed by `problem`."""

    def __init__(self, setting: str, problem: str) -> None:
        described = Settings.__dataclass_fields__[setting]
        super().__init__(f"{flag_of(described)} ({variable_of(described)}) {problem}")


def _setting(default: T, description: str, *, variable: str | None = None) -> T:
    """Declares a setting. `description` is its help text, and `variable` overrides the name KEELHOLD_<NAME>."""
    return field(default=default, metadata={"description": description, "variable": variable})


def flag_of(setting: Field[Any]) -> str:
    """Returns the command-line flag of a setting, such as `--log-level`."""
    return "--" + setting.name.replace("_", "-")


def variable_of(setting: Field[Any]) -> str:
    """Returns the environment variable of a setting, such as `KEELHOLD_LOG_LEVEL`."""
    return setting.metadata["variable"] or f"KEELHOLD_{setting.name.upper()}"


@dataclass(frozen=True)
class Settings:
    """The configuration of one operator process. The constructor raises SettingError for an invalid value."""

    watch_namespace: str = _setting(
        "",
        "The namespaces to watch, separated by commas. If empty, all namespaces are watched.",
        variable="WATCH_NAMESPACE",
    )
    visitors: bool = _setting(True, "Run the controller for the VisitorsApp kind.")
    examples: bool = _setting(
        False, "Run the controllers for the example kinds, instead of those for Redis and VisitorsApp."
    )
    valkey_image: str = _setting(
        "docker.io/valkey/valkey:9.1.5",
        "The default image for a new Redis with `engine: Valkey`.",
        variable="RELATED_IMAGE_VALKEY",
    )
    redis_image: str = _setting(
        "docker.io/library/redis:8.8.4",
        "The default image for a new Redis with `engine: Redis`.",
        variable="RELATED_IMAGE_REDIS",
    )
    archive_image: str = _setting(
        "localhost/keelhold:0.1.0",
        "The image for the backup Jobs, the archive sidecar and the Sentinel sidecar. Set it to the operator's own "
        "image.",
        variable="RELATED_IMAGE_ARCHIVE",
    )
    mysql_image: str = _setting(
        "docker.io/library/mysql:8.4", "The default MySQL image for a new VisitorsApp.", variable="RELATED_IMAGE_MYSQL"
    )
    apps_image: str = _setting(
        "localhost/keelhold-apps:0.1.0",
        "The image for Lolcow, and the default image for the frontend and backend of a VisitorsApp.",
        variable="RELATED_IMAGE_APPS",
    )
    kubeconfig: str = _setting(
        "",
        "The path of a kubeconfig file. By default the operator tries $KUBECONFIG, then ~/.kube/config, and then the "
        "pod's ServiceAccount.",
    )
    context: str = _setting("", "The kubeconfig context to use. The default is the current context.")
    leader_elect: bool = _setting(
        True,
        "Use leader election, so that only the replica that holds the Lease reconciles. Turn it off only if the "
        "operator has a single replica.",
    )
    lease_name: str = _setting(
        "", "The name of the Lease for leader election. The default is keelhold, or keelhold-examples with --examples."
    )
    lease_namespace: str = _setting(
        "",
        "The namespace of the Lease for leader election. The default is the namespace of the operator's pod, or of "
        "the kubeconfig context.",
    )
    lease_seconds: int = _setting(
        10,
        "How many seconds a standby replica waits before it takes over from a leader that has stopped renewing the "
        "Lease. If a failover is due, it waits a fifth of that time, and at least 2 seconds. The leader renews the "
        "Lease after every tenth of that time.",
    )
    operator_condition: str = _setting(
        "",
        "The name of the OperatorCondition in which the operator reports `Upgradeable`. OLM sets this.",
        variable="OPERATOR_CONDITION_NAME",
    )
    health_address: str = _setting(":8081", "The address on which to serve /healthz and /readyz, as [HOST]:PORT.")
    metrics: Literal["https", "http", "off"] = _setting(
        "https",
        "How to serve /metrics. With `https`, each client needs a bearer token that may read the metrics. With "
        "`http`, anyone can read them.",
    )
    metrics_address: str = _setting(":8443", "The address on which to serve /metrics, as [HOST]:PORT.")
    metrics_certificate_dir: str = _setting(
        "/tmp/k8s-metrics-server/metrics-certs",
        "The directory with tls.crt and tls.key for /metrics. If it has no certificate, each replica issues its own.",
    )
    monitors: bool = _setting(
        True, "Create and update the ServiceMonitors and a PrometheusRule, if their CRDs are installed."
    )
    monitor_labels: str = _setting(
        "",
        "Labels for the ServiceMonitor and the PrometheusRule, so that Prometheus selects them. Write them like "
        "release=prometheus,team=data.",
    )
    monitor_token_secret: str = _setting(
        "",
        "The name of a Secret whose `token` key Prometheus uses to scrape /metrics. By default Prometheus uses the "
        "token of its own ServiceAccount.",
    )
    monitor_ca_secret: str = _setting(
        "",
        "The name of a Secret whose `ca.crt` Prometheus uses to verify the certificate of /metrics. By default the "
        "certificate is not verified.",
    )
    webhooks: Literal["auto", "on", "off"] = _setting(
        "auto", "Whether to serve the admission webhooks. `auto` serves them only when the operator runs in a pod."
    )
    webhook_address: str = _setting(":9443", "The address on which to serve the admission webhooks, as [HOST]:PORT.")
    webhook_certificate_dir: str = _setting(
        "/tmp/k8s-webhook-server/serving-certs",
        "The directory in which OLM or cert-manager mounts tls.crt and tls.key for the webhooks. If it has no "
        "certificate, the operator issues its own.",
    )
    webhook_configuration: str = _setting(
        "",
        "The name that the mutating and the validating webhook configuration share. If the operator issues the "
        "webhooks' certificate, it writes the CA into both. The default is keelhold, or keelhold-examples with "
        "--examples.",
    )
    webhook_certificate_seconds: int = _setting(
        90 * 24 * 3600,
        "The lifetime, in seconds, of a webhook certificate that the operator issues. The certificate is replaced "
        "after half of that time.",
    )
    certificate_seconds: int = _setting(
        90 * 24 * 3600,
        "The lifetime, in seconds, of a TLS certificate that the operator issues for a Redis. The certificate is "
        "renewed after two thirds of that time.",
    )
    cluster_domain: str = _setting(
        "",
        "The cluster's DNS domain, for the names in the certificates of a Redis. By default it is detected in the "
        "operator's pod, with cluster.local as the fallback.",
    )
    allowed_images: str = _setting(
        "",
        "Patterns for the images that a spec may use, separated by commas, such as docker.io/valkey/*. If empty, all "
        "images are allowed. Only the admission webhooks enforce this.",
    )
    allow_privileged_pods: bool = _setting(
        False,
        "Accept specs that ask for the root user or group, extra privileges, a writable root filesystem or a hostPath "
        "volume. Only the admission webhooks refuse such specs.",
    )
    allow_config_get: bool = _setting(
        True,
        "Let a Redis or a RedisUser set allowConfigGet, which reveals the replication password to that user. If false, "
        "the operator also takes CONFIG GET away from the users that have it.",
    )
    workers: int = _setting(
        8,
        "The number of objects of each kind that can be reconciled at the same time. One namespace can use three "
        "quarters of these workers, rounded up.",
    )
    resync_seconds: int = _setting(
        600,
        "The interval, in seconds, at which each object is reconciled even if nothing has changed. Such a reconcile "
        "writes nothing if the object is up to date.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = _setting(
        "info", "The lowest severity of the messages to log."
    )
    log_format: Literal["json", "text"] = _setting(
        "json", "The log format: `json` writes one JSON object per line, and `text` is easier for people to read."
    )
    patch_updates: bool = _setting(
        False,
        "Move each Redis without spec.image to the default image, if that is a newer patch release of the image it "
        "runs. spec.patchUpdates overrides this flag. The flag does not apply to a Redis with one member.",
    )
    patch_updates_at_once: int = _setting(
        1, "The maximum number of Redis groups that can be in a patch update at the same time."
    )
    backup_jobs_at_once: int = _setting(
        5,
        "The maximum number of Jobs that take, verify, look up or delete backups at the same time. One namespace can "
        "use all but one of them, or one if the maximum is 1. Restores and final backups do not wait.",
    )
    exporter_image: str = _setting(
        "docker.io/oliver006/redis_exporter:v1.99.0",
        "The default image of redis_exporter, for a Redis with `spec.metrics.enabled`.",
        variable="RELATED_IMAGE_EXPORTER",
    )

    def __post_init__(self) -> None:
        for namespace in self.namespaces:
            if not _NAMESPACE.fullmatch(namespace):
                raise SettingError(
                    "watch_namespace",
                    f"contains {namespace!r}, which is not a namespace: give full names, like shop,blog",
                )
        if self.cluster_domain and not all(map(_NAMESPACE.fullmatch, self.cluster_domain.split("."))):
            raise SettingError("cluster_domain", "must be a DNS name in lower case, like cluster.local")
        _parse_labels(self.monitor_labels)
        for name, least in (
            ("lease_seconds", 3),
            ("workers", 1),
            ("patch_updates_at_once", 1),
            ("backup_jobs_at_once", 1),
            ("resync_seconds", 1),
            ("webhook_certificate_seconds", 10),
            ("certificate_seconds", 10),
        ):
            if getattr(self, name) < least:
                raise SettingError(name, f"must be at least {least}")
        for name in (setting.name for setting in fields(self) if setting.name.endswith("_address")):
            port = re.fullmatch(r".*:([0-9]+)", getattr(self, name))
            if not port or int(port[1]) > 65535:
                raise SettingError(name, "must be [HOST]:PORT, like :8081 or 127.0.0.1:8081")

    @property
    def name(self) -> str:
        """The default name of the Lease and of the webhook configurations.

        The examples use a different name, so that they can never take the Lease that Redis failover needs.
        """
        return "keelhold-examples" if self.examples else "keelhold"

    @property
    def namespaces(self) -> tuple[str, ...]:
        """The namespaces to watch, sorted. An empty tuple means all namespaces."""
        return tuple(sorted({name.strip() for name in self.watch_namespace.split(",")} - {""}))

    @property
    def monitor_label_map(self) -> dict[str, str]:
        return _parse_labels(self.monitor_labels)


def _parse_labels(text: str) -> dict[str, str]:
    labels = {}
    for pair in filter(str.strip, text.split(",")):
        if not (match := _LABEL.fullmatch(pair)):
            raise SettingError(
                "monitor_labels",
                f"contains {pair!r}, which is not a label: give labels like release=prometheus,team=data",
            )
        labels[match[1]] = match[2]
    return labels
