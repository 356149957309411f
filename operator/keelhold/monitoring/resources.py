"""Builds the desired state of the operator's ServiceMonitor and PrometheusRule. It makes no API calls."""

from importlib.resources import files

import yaml

from keelhold.api.base import Json, Kind
from keelhold.api.exporter import EXPORTER_LABELS
from keelhold.monitoring.readers import PATH
from keelhold.runtime.objects import MANAGED_BY, Key, uid_of
from keelhold.settings import Settings

API_VERSION = "monitoring.coreos.com/v1"
SERVICE_MONITOR = Kind("monitoring.coreos.com", "v1", "ServiceMonitor", "servicemonitors")
PROMETHEUS_RULE = Kind("monitoring.coreos.com", "v1", "PrometheusRule", "prometheusrules")

# The Role in config/prometheus grants access only to objects with these names.
NAME = "keelhold"
EXPORTERS_NAME = "keelhold-servers"
SERVICE_NAME = "keelhold-metrics"

_SERVICE_LABELS = {"app.kubernetes.io/name": "keelhold", "app.kubernetes.io/component": "metrics"}
_PROMETHEUS_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"


def specs(settings: Settings, namespace: str) -> dict[Kind, Json]:
    """Returns the specs of the ServiceMonitor and the PrometheusRule for an operator that runs in `namespace`."""
    monitor = {"selector": {"matchLabels": _SERVICE_LABELS}, "endpoints": [_endpoint(settings, namespace)]}
    return {SERVICE_MONITOR: monitor, PROMETHEUS_RULE: alert_rules(namespace)}


def exporters_monitor(settings: Settings) -> Json:
    """Returns the spec of the ServiceMonitor for the redis_exporter sidecars in all namespaces that are served."""
    namespaces = {"matchNames": list(settings.namespaces)} if settings.namespaces else {"any": True}
    selector = {"matchLabels": EXPORTER_LABELS}
    return {"selector": selector, "namespaceSelector": namespaces, "endpoints": [{"port": "metrics"}]}


def metadata(settings: Settings, service: Json) -> Json:
    """Returns the metadata of the ServiceMonitor and the PrometheusRule.

    Their owner is the metrics Service. So uninstalling the operator deletes them, and no alert fires about a missing
    operator.
    """
    return {
        "namespace": Key.of(service).namespace,
        "name": NAME,
        "labels": {"app.kubernetes.io/name": "keelhold"} | settings.monitor_label_map | MANAGED_BY,
        "ownerReferences": [{"apiVersion": "v1", "kind": "Service", "name": SERVICE_NAME, "uid": uid_of(service)}],
    }


def alert_rules(namespace: str) -> Json:
    """Returns the alerts for an operator in `namespace`, usable as a rule file or as a PrometheusRule's spec."""
    text = files(__package__).joinpath("alerts.yaml").read_text(encoding="utf-8")
    return dict(yaml.safe_load(text.replace("OPERATOR_NAMESPACE", namespace)))


def _endpoint(settings: Settings, namespace: str) -> Json:
    # Without honorLabels, Prometheus would set the label `namespace` to the operator's namespace, and rename the label
    # that holds the Redis's namespace.
    endpoint = {"port": "metrics", "path": PATH, "scheme": settings.metrics, "honorLabels": True}
    if settings.metrics == "http":
        return endpoint
    return endpoint | _credentials(settings) | {"tlsConfig": _tls_config(settings, namespace)}


def _credentials(settings: Settings) -> Json:
    if not settings.monitor_token_secret:
        return {"bearerTokenFile": _PROMETHEUS_TOKEN}
    return {"authorization": {"credentials": {"name": settings.monitor_token_secret, "key": "token"}}}


def _tls_config(settings: Settings, namespace: str) -> Json:
    if not settings.monitor_ca_secret:
        return {"insecureSkipVerify": True}
    ca = {"secret": {"name": settings.monitor_ca_secret, "key": "ca.crt"}}
    return {"ca": ca, "serverName": f"{SERVICE_NAME}.{namespace}.svc"}
