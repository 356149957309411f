"""Builds the shell scripts that start and stop a member's server."""

from keelhold.api.base import Json
from keelhold.api.redis import RedisSpec
from keelhold.api.sizing import SAVED_BYTES_A_SECOND, maxmemory, memory_limit
from keelhold.redis import names
from keelhold.redis.manifests.cluster_mode import write_nodes_file
from keelhold.redis.manifests.probes import LOGIN, local_client
from keelhold.redis.manifests.transport import Listeners
from keelhold.workloads.views import Pvc

# This shell expression finds the image's entrypoint, which loads the modules of Redis 8 and of valkey-bundle. The
# entrypoint of valkey-bundle is tried first, because that image also has a docker-entrypoint.sh that loads no modules.
ENTRYPOINT = "$(command -v bundle-docker-entrypoint.sh || command -v docker-entrypoint.sh)"

# The server keeps the shell's process ID. Kubernetes would shorten the usual `$$` in an argument to `$`.
_SERVER_PID = "${$}"
_DEFAULT_GRACE_SECONDS = 30
_LONGEST_GRACE_SECONDS = 600  # By default, cluster-autoscaler waits no longer for a pod.


def arguments(
    spec: RedisSpec, member: str, claim: Json | None, listeners: Listeners, resync_token: int | None = None
) -> list[str]:
    """Returns the arguments of the server's container, which first prepare the data files if that is needed.

    `claim` is the member's PVC, which may mark its files as damaged. With `resync_token`, the pod's first server may
    start from a shutdown snapshot. The token must differ from that of the member's previous pod.

    The container sets no `command`, so that the image's entrypoint runs and loads the image's modules.
    """
    server = [f"{spec.engine.lower()}-server", names.config_file(member)]
    mark = Pvc(claim).annotations.get(names.SET_ASIDE_ANNOTATION, "") if claim else ""
    preparations = [write_nodes_file(member)] if spec.shard else []
    if not spec.persistent:
        # A full sync leaves an RDB file behind, from which a restart would load old data.
        preparations.append("rm -f ./*.rdb")
    elif mark.isalnum():
        # The hidden file ensures that the AOF is moved only once, even if someone deletes the moved copy to free space.
        move = f"{{ [ ! -e appendonlydir ] || mv appendonlydir damaged-{mark}; }} && : >.damaged-{mark}"
        preparations.append(f"{{ [ -e .damaged-{mark} ] || {{ {move}; }}; }}")
    elif resync_token is not None and not spec.shard:
        preparations.append(_choose_snapshot(local_client(spec, listeners), resync_token))
    if not preparations:
        return server
    prepare = " && ".join(preparations)
    return ["sh", "-c", f'cd {names.DATA_PATH} && {prepare} && exec {ENTRYPOINT} "$@"', "sh", *server]


def _choose_snapshot(client: str, token: int) -> str:
    """Returns the shell commands that make the server load `dump.rdb` instead of its AOF, if that is worthwhile.

    They always succeed, so that the server also starts on a full volume. `planner/snapshots.py` explains the design.
    """
    # A later server in this pod may have been the primary, and must load its AOF.
    is_first_start = f'{{ read -r used <.resync; [ "$used" != {token} ] && echo {token} >.resync; }} 2>/dev/null'
    # The manifest is not compared, because Redis 8 writes it again while it shuts down.
    is_newest = (
        "[ -e dump.rdb ] && [ -e appendonlydir ] && (for file in appendonlydir/*; do "
        'case $file in *.manifest) ;; *) [ ! "$file" -nt dump.rdb ] || exit 1;; esac; done)'
    )
    # Once the server responds it has opened the snapshot, whose space the AOF rewrite may need. An earlier version of
    # the operator, or a person, can give the server a role without turning its AOF on. It is then restarted. During a
    # full sync, the server reports its AOF as off even if it has been turned on.
    supervise = (
        f"pause=0.2; while sleep $pause && kill -0 {_SERVER_PID}; do {LOGIN}; "
        f"state=$({client} info persistence replication); "
        "case $pause$state in 0.2*role:*) rm -f dump.rdb; pause=1;; esac; "
        "case $state in *aof_enabled:1*aof_rewrites:[1-9]*) break;; "
        f"*master_host:{names.SNAPSHOT_HOST}[!0-9]*|*aof_rewrites:[1-9]*master_sync_in_progress:1*) ;; "
        f"*role:*) kill {_SERVER_PID}; break;; esac; done 2>/dev/null"
    )
    use_snapshot = f'({supervise}) & set -- "$@" --appendonly no --replicaof {names.SNAPSHOT_HOST} 0'
    # A server that is killed while it saves leaves its temporary file behind.
    return f"{{ rm -f temp-*.rdb; if {is_first_start} && {is_newest}; then {use_snapshot}; fi; }}"


def grace_seconds(spec: RedisSpec) -> int:
    """Returns the grace period of a member's pod, which is long enough for a full replica to save its snapshot."""
    most_data = (maxmemory(spec) or memory_limit(spec.resources)) if spec.persistent else 0
    return min(max(most_data // SAVED_BYTES_A_SECOND + 1, _DEFAULT_GRACE_SECONDS), _LONGEST_GRACE_SECONDS)


def lifecycle(spec: RedisSpec, listeners: Listeners) -> Json:
    """Returns the lifecycle hooks of the server's container.

    The preStop hook keeps a primary running until it has become a replica of the next primary. Until then, the server
    may be pausing its clients while the Service moves, and cannot be set to save a shutdown snapshot.
    """
    state = f"$({local_client(spec, listeners)} info replication)"
    # On a busy node, the hook can start after the demotion. So it also waits, for about 3 s, while the server looks
    # demoted or closes the connection. A demoted primary has a backlog, unlike a new server. It has not lost a link to
    # a primary, unlike a detached replica.
    demoted = "*master_port:0*master_link_down_since_seconds:-1*repl_backlog_active:1*"
    exit_unless_primary = (
        f'left=15; while :; do case {state} in *role:master*) break;; ""|{demoted}) ;; *) exit 0;; esac; '
        '[ "$left" -gt 0 ] || exit 0; left=$((left - 1)); sleep 0.2; done'
    )
    # A primary gets about 10 s at most, or 1 s while it has no replica, as when it was promoted just as its pod was
    # deleted. Time with no role does not count, because the server may then hold writes that the election must find.
    following = f"*master_port:{names.PORT}*" + (f"|*master_port:{names.TLS_PORT}*" if listeners.tls else "")
    await_handover = (
        f'left=40; while [ "$left" -gt 0 ]; do case {state} in {following}) exit 0;; '
        "*role:master*slave0:*) left=$((left - 1));; *role:master*) left=$((left - 8));; esac; sleep 0.2; done"
    )
    return {"preStop": {"exec": {"command": ["sh", "-c", f"{LOGIN}; {exit_unless_primary}; {await_handover}"]}}}
