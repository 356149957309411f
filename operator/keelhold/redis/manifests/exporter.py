"""Builds the redis_exporter sidecar, and the file from which it reads its password."""

import json

from keelhold.api.base import Json
from keelhold.api.exporter import Metrics
from keelhold.api.redis import Redis
from keelhold.api.sizing import container_resources
from keelhold.redis import names
from keelhold.redis.manifests.certificates import CERTIFICATE_FILE, KEY_FILE
from keelhold.redis.manifests.transport import PORT_NAMES, Listeners
from keelhold.workloads.security import RESTRICTED

PASSWORD_FILE = "metrics-passwords.json"
RIGHTS = (
    "+ping +info +config|get +client|setname +slowlog|get +slowlog|len +latency|latest +latency|histogram +cluster|info"
)
"""The ACL rules of the exporter's user. They allow no access to keys."""
SCRAPE_ANNOTATIONS = {"prometheus.io/scrape": "true", "prometheus.io/port": str(names.METRICS_PORT)}

_REQUESTS = {"cpu": "10m", "memory": "32Mi"}
_MEMORY_LIMIT = "128Mi"
_VOLUME, _MOUNT_PATH = "keelhold-metrics", "/etc/keelhold-metrics"
_RELOAD_SECONDS = 60


def sidecar(redis: Redis, metrics: Metrics, default_image: str, listeners: Listeners) -> Json:
    port = PORT_NAMES[names.METRICS_PORT]
    variables = {
        "REDIS_ADDR": _address(is_secure=not listeners.plain),
        "REDIS_USER": names.METRICS_USER,
        "REDIS_PASSWORD_FILE": f"{_MOUNT_PATH}/{PASSWORD_FILE}",
        # That endpoint would let anyone who can read the metrics open connections from this pod to any address.
        "REDIS_EXPORTER_DISABLE_SCRAPE_ENDPOINT": "true",
        # A rule for COMMANDLOG would keep every server that lacks the command from starting.
        "REDIS_EXPORTER_EXCLUDE_COMMANDLOG_METRICS": "true",
    }
    mounts = [{"name": _VOLUME, "mountPath": _MOUNT_PATH, "readOnly": True}]
    if not listeners.plain:
        variables |= {
            "REDIS_EXPORTER_TLS_CLIENT_CERT_FILE": f"{names.TLS_PATH}/{CERTIFICATE_FILE}",
            "REDIS_EXPORTER_TLS_CLIENT_KEY_FILE": f"{names.TLS_PATH}/{KEY_FILE}",
            "REDIS_EXPORTER_SKIP_TLS_VERIFICATION": "true",  # Over loopback, it can reach only this pod's server.
        }
        mounts.append({"name": "keelhold-tls", "mountPath": names.TLS_PATH, "readOnly": True})
    return {
        "name": names.METRICS_CONTAINER,
        "image": metrics.image or default_image,
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "ports": [{"name": port, "containerPort": names.METRICS_PORT}],
        # The exporter reads its password file again only when this path is requested. So the probe also makes it follow
        # a rotation of the passwords, well within the shortest overlap.
        "livenessProbe": {
            "httpGet": {"path": "/-/reload", "port": port},
            "periodSeconds": _RELOAD_SECONDS,
            "timeoutSeconds": _RELOAD_SECONDS // 2,
        },
        "resources": container_resources(metrics.resources, _REQUESTS, _MEMORY_LIMIT),
        "securityContext": RESTRICTED | redis.spec.pod.container_security_context,
        "volumeMounts": mounts,
    }


def volume(group: str) -> Json:
    secret = {"name": names.credentials_secret(group), "items": [{"key": PASSWORD_FILE, "path": PASSWORD_FILE}]}
    return {"name": _VOLUME, "projected": {"sources": [{"secret": secret}]}}


def password_file(password: str) -> str:
    """Returns the exporter's password file, which maps each address that it may be given to the password."""
    addresses = (_address(is_secure=is_secure) for is_secure in (False, True))
    return json.dumps({address.replace("://", f"://{names.METRICS_USER}@"): password for address in addresses})


def _address(*, is_secure: bool) -> str:
    return f"rediss://localhost:{names.TLS_PORT}" if is_secure else f"redis://localhost:{names.PORT}"
