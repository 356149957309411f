"""Defines which configuration parameters (redis.conf directives) `spec.config` may contain.

Each check exists twice, as a CEL rule for the CRD and as a validator for the model. The two must agree.
"""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from keelhold.api.markers import Keywords, Rule
from keelhold.api.quantity import MEMORY_PATTERN

# Maps the parameters that a spec may not set to the reason and the alternative, which follow the name of the key in an
# error. Each alternative of a pattern matches a whole name. Both the old and the new spelling of a name are listed,
# because the servers accept either. The texts are part of CEL expressions, so they must not contain a quote.
_RESERVED = {
    "include": "is not allowed, because the parameters in a file cannot be checked: put each of them in spec.config",
    "loadmodule|enable-module-command": (
        "is not allowed, because the servers that verify backups and check images do not read spec.config, and would "
        "lack the module: list it in spec.modules, and set spec.image to an image that has it"
    ),
    "rename-command": (
        "is not allowed, because the operator, replication and the AOF need the usual names of commands: deny the "
        "command with an ACL rule such as -flushall, in spec.auth.rules or in a RedisUser"
    ),
    "enable-protected-configs": (
        "is not allowed, because it lets CONFIG SET move the data files off the volume: remove it"
    ),
    "daemonize|supervised|pidfile|logfile": (
        "is not allowed, because the server runs in the foreground of its container and logs to standard output: "
        "remove it, and read the logs with kubectl logs"
    ),
    "bind|unixsocket.*|rdma-.*": (
        "is not allowed, because the operator, the probes and the replicas connect by TCP to every address of the pod: "
        "remove it, and limit access with spec.networkPolicy"
    ),
    "tls-.*": "is not allowed, because the operator manages TLS: remove it. Only the settings in spec.tls can change",
    "cluster-.*": (
        "is not allowed, because the operator manages cluster mode: remove it. Only a RedisCluster runs in cluster "
        "mode, and its spec.shards and spec.failover take the place of these parameters"
    ),
    "user|aclfile|requirepass": (
        "is not allowed, because the operator manages the ACL users: set a password with spec.auth.passwordSecret, "
        "and add a user with a RedisUser"
    ),
    "dbfilename|append(dirname|filename)|aof-(disable-auto-gc|use-rdb-preamble)": (
        "is not allowed, because restarts, backups and restores rely on the default data files: remove it"
    ),
    "shutdown-.*|import-mode|(replica|slave)-(announced|announce-port|read-only|ignore-.*)": (
        "is not allowed, because safe failover relies on its default value: remove it"
    ),
    "appendonly|aof-timestamp-enabled": (
        "is set by the operator, from spec.persistence.mode and spec.backup.continuous: use those fields"
    ),
    "min-(replicas|slaves)-.*": "is set by the operator, from spec.size and spec.failover: use those fields",
    "(replica|slave)of": (
        "is set by the operator: remove it. To copy from another server, use spec.bootstrap.external of a Redis"
    ),
    (
        "dir|port|protected-mode|(master|primary)(auth|user)|repl-ping-.*|repl-diskless-(load|sync-delay)"
        "|(replica|slave)-(announce-ip|serve-stale-data)"
    ): "is set by the operator: remove it",
}
_NAME = "[a-z0-9][a-z0-9_.-]{0,99}"

# These two messages follow the name of the key. The first is also part of a CEL messageExpression.
_BAD_NAME = "is not a valid parameter name: use letters, digits and dashes, as in maxmemory-policy"
_TWICE = "is given twice, in different letter case: remove one of the two keys"
_NOT_MEMORY = "maxmemory is not an amount of memory: write it like 100mb, 2gb or 1Gi"
_NO_FSYNC = "appendfsync must be everysec or always, because otherwise no write is ever known to be on disk"


def fault_of(name: str, value: object) -> str | None:
    """Returns an error message if this entry of `spec.config` is forbidden whatever the engine, and otherwise None.

    None does not mean that the parameter is valid. The webhooks and the servers check it for the engine in use.
    """
    if not re.fullmatch(_NAME, name.lower()):
        return f"{name!r} {_BAD_NAME}"
    for pattern, reason in _RESERVED.items():
        if re.fullmatch(pattern, name.lower()):
            return f"{name} {reason}"
    if name.lower() == "appendfsync" and str(value).lower() not in ("everysec", "always"):
        return _NO_FSYNC
    if name.lower() == "maxmemory" and not re.fullmatch(MEMORY_PATTERN, str(value), re.ASCII):
        return _NOT_MEMORY
    return None


def _checked(config: dict[str, int | str]) -> dict[str, int | str]:
    """Returns the parameters under lower-case names, because the servers ignore letter case.

    Raises ValueError if a parameter is forbidden or is given twice.
    """
    checked: dict[str, int | str] = {}
    for name, value in config.items():
        if fault := fault_of(name, value) or (name.lower() in checked and f"{name} {_TWICE}"):
            raise ValueError(fault)
        checked[name.lower()] = value
    return checked


def _forbid_keys(condition: str, message: str) -> Rule:
    """Returns a CEL rule that rejects, and names, any key for which `condition` is true. The key is called `name`."""
    # CEL in Kubernetes 1.29 has no format(), and it can estimate the cost of `+` only inside the loop over the keys.
    return Rule(
        f"!self.exists(name, {condition})",
        f"a key {message}",
        message_expression=f"self.map(name, {condition}, name + ' {message}')[0]",
    )


def _require_value(parameter: str, pattern: str, message: str) -> Rule:
    """Returns a CEL rule that requires the value of this parameter to match the pattern.

    The rule checks only the first key that spells the parameter, because another rule rejects a second spelling. Before
    1.34, Kubernetes ignores the maxLength of an int-or-string when it estimates a rule's cost. The match therefore fits
    the cost limit only if it is outside the loop over the keys.
    """
    spellings = f"self.filter(name, name.lowerAscii() == '{parameter}')"
    return Rule(f"size({spellings}) == 0 || string(self[{spellings}[0]]).matches('^({pattern})$')", message)


Directives = Annotated[
    dict[str, Annotated[int | str, Keywords({"maxLength": 4096})]],
    Field(max_length=200),
    AfterValidator(_checked),
    _forbid_keys(f"!name.matches('^(?i){_NAME}$')", _BAD_NAME),
    *(_forbid_keys(f"name.matches('^(?i)({pattern})$')", reason) for pattern, reason in _RESERVED.items()),
    Rule("self.all(a, self.all(b, a == b || a.lowerAscii() != b.lowerAscii()))", f"a key {_TWICE}"),
    _require_value("appendfsync", "(?i)(everysec|always)", _NO_FSYNC),
    _require_value("maxmemory", MEMORY_PATTERN, _NOT_MEMORY),
]
