"""Builds what a member needs in order to start in cluster mode, with no role and no claim on any slot.

A server that started from its own `nodes.conf` would be a primary again at once, even with stale or no data, and its
replicas would sync from it. So each start gets a new file. It gives the server a new node ID, and makes it the replica
of a placeholder that does not exist. As a replica, the server also keeps every key that it loads.
"""

from keelhold.redis import names
from keelhold.redis.manifests.transport import Listeners

ADDRESS_VARIABLE = {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}

PARAMETERS = (
    "cluster-enabled yes",
    f"cluster-port {names.BUS_PORT}",
    # Only a certificate from the cluster's own CA opens the bus. A reused IP address then cannot merge two clusters.
    "tls-cluster yes",
    "cluster-replica-no-failover yes",
    "cluster-require-full-coverage no",
    # A primary that loses all its slots must become a replica, because it would otherwise delete its keys.
    "cluster-allow-replica-migration yes",
    "cluster-migration-barrier 9999",  # No replica moves to another shard by itself.
)


def write_nodes_file(member: str) -> str:
    """Returns the shell commands that write a new view of the cluster for the member's server."""
    placeholder = names.placeholder_id(names.group_of(member))
    details = f":0@0,,tls-port=0,shard-id={placeholder}"
    lines = (
        f"{placeholder} {names.PLACEHOLDER_HOST}{details} master,fail - 0 0 0 disconnected",
        f"$a$b$c$d$e$a {details} myself,slave {placeholder} 0 0 0 connected",
        # The clock puts the server's first config epoch above those of the nodes that it has not met yet.
        "vars currentEpoch $(date +%s)000 lastVoteEpoch 0",
    )
    quoted = " ".join(f'"{line}"' for line in lines)
    return f"IFS=- read -r a b c d e </proc/sys/kernel/random/uuid && printf '%s\\n' {quoted} >{names.NODES_FILE}"


def arguments(member: str, namespace: str, listeners: Listeners) -> list[str]:
    """Returns the server's arguments that differ from member to member, or that must override the users file."""
    host = names.service_host(f"{names.hostname(member)}.{names.headless_service(member)}", namespace)
    settings = {
        "cluster-config-file": names.NODES_FILE,
        "cluster-announce-ip": f"$({ADDRESS_VARIABLE['name']})",
        "cluster-announce-hostname": host,
        # A certificate has the members' names and not their addresses. Without TLS, addresses avoid stale DNS caches.
        "cluster-preferred-endpoint-type": "hostname" if listeners.tls else "ip",
        "masteruser": names.STARTING_USER,
    }
    return [word for name, value in settings.items() for word in (f"--{name}", value)]
