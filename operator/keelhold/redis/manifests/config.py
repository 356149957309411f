"""Renders a member's configuration file, and the pod annotations that carry the file.

The file must hold no secret, because it is stored in an annotation. The passwords are in the users file, which the
configuration file includes.
"""

import json
from collections.abc import Iterable

from keelhold.api.base import Json
from keelhold.api.buffers import Buffers
from keelhold.api.redis import RedisSpec
from keelhold.api.sizing import maxmemory
from keelhold.redis import names
from keelhold.redis.manifests import cluster_mode
from keelhold.redis.manifests.certificates import CERTIFICATE_FILE, KEY_FILE, TRUST_FILE
from keelhold.redis.manifests.transport import Listeners
from keelhold.workloads.views import Pod

USERS_FILE = "users.conf"

_CLIENT_AUTH = {"None": "no", "Optional": "optional", "Required": "yes"}

Parameters = dict[str, str | None]
"""The parameters that a pod's server may have been given, each with its value in the pod's file, or None if absent."""


def annotations(spec: RedisSpec, listeners: Listeners, touched: Iterable[str] = ()) -> dict[str, str]:
    """Returns the pod annotations that hold the configuration file, `maxmemory` and the list of parameters.

    Each pod carries its own file, so a bad parameter can reach only the one member that is being replaced. `touched`
    names the parameters that may have been set on the running server. They stay listed even if the spec no longer has
    them.
    """
    return {
        names.CONFIG_ANNOTATION: _render(spec, listeners),
        names.MAXMEMORY_ANNOTATION: str(maxmemory(spec)),
        **parameters_annotation({**dict.fromkeys(touched), **requested_parameters(spec)}),
    }


def requested_parameters(spec: RedisSpec) -> dict[str, str]:
    """Returns `spec.config` with every value as a string, so that 5 and "5" compare equal."""
    return {name: str(value) for name, value in spec.config.items()}


def parameters_annotation(parameters: Parameters) -> dict[str, str]:
    """Returns the pod annotation that lists these parameters. `parameters_of` reads it back."""
    return {names.PARAMETERS_ANNOTATION: json.dumps(parameters, sort_keys=True)}


def parameters_of(pod: Json) -> Parameters:
    """Returns the parameters that the pod's annotation lists, or none if the annotation is missing or damaged."""
    try:
        return dict(json.loads(Pod(pod).annotations.get(names.PARAMETERS_ANNOTATION, "{}")))
    except (ValueError, TypeError):
        return {}


def operator_defaults(spec: RedisSpec) -> dict[str, str]:
    """Returns the parameters that the operator sets unless `spec.config` overrides them."""
    return {
        "save": "",
        "maxmemory-policy": "noeviction",  # Any other policy would make job queues lose work.
        "replica-ignore-disk-write-errors": "yes",  # A full replica would exit. See `planner/full_disks.py`.
        **Buffers.of(spec).parameters(),
    }


def _render(spec: RedisSpec, listeners: Listeners) -> str:
    # A later line overrides an earlier one. So `spec.config` overrides the defaults, but not the required lines.
    parameters = [*operator_defaults(spec).items(), *sorted((spec.config | {"maxmemory": maxmemory(spec)}).items())]
    lines = [f"{name} {quoted(str(value))}" for name, value in parameters]
    return "\n".join(
        [*lines, *_ports(spec, listeners), *_required(spec), f"include {names.CONFIG_PATH}/{USERS_FILE}", ""]
    )


def quoted(value: str) -> str:
    """Quotes and escapes any text as one argument of the configuration file.

    This also works for a parameter that takes several arguments, because the server splits such a value itself.
    """
    if value.isascii() and value.isprintable() and '"' not in value and "\\" not in value:
        return f'"{value}"'  # The loop below would block the event loop for the words of hundreds of users.
    plain = (chr(b) if 0x20 <= b < 0x7F and b not in b'"\\' else f"\\x{b:02x}" for b in value.encode())
    return f'"{"".join(plain)}"'


def _ports(spec: RedisSpec, listeners: Listeners) -> list[str]:
    """Returns the lines for the ports and the TLS files.

    `tls-replication` is not among them. It depends on both ends, so it is set when a replica is attached to its
    primary. A shard's member always has the TLS port, because MIGRATE uses TLS whenever the cluster bus does.
    """
    secure = [
        f"tls-port {names.TLS_PORT}",
        f"tls-cert-file {names.TLS_PATH}/{CERTIFICATE_FILE}",
        f"tls-key-file {names.TLS_PATH}/{KEY_FILE}",
        f"tls-ca-cert-file {names.TLS_PATH}/{TRUST_FILE}",
        f"tls-auth-clients {_CLIENT_AUTH[listeners.client_auth]}",
    ]
    return [f"port {names.PORT if listeners.plain else 0}", *(secure if listeners.tls or spec.shard else ())]


def _required(spec: RedisSpec) -> list[str]:
    return [
        f"dir {names.DATA_PATH}",
        f"appendonly {'yes' if spec.persistent else 'no'}",
        # Every member starts with no role. It serves no client and no replica until the operator has read its stamp,
        # so a member that restarts empty cannot erase the data of the others.
        *(cluster_mode.PARAMETERS if spec.shard else ["replicaof 127.0.0.1 0"]),
        "replica-serve-stale-data no",
        "repl-ping-replica-period 1",
        "repl-diskless-sync-delay 0",
        # With this setting, an interrupted full sync leaves the replica's old data in place.
        "repl-diskless-load disabled",
        *(["aof-timestamp-enabled yes"] if spec.archiving else []),
    ]
