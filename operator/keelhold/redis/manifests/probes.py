"""Builds the readiness probe with which the kubelet checks a member's server.

PING succeeds only on a primary or a replica that is in sync, and only if the server can write to its disk. So the probe
needs no operator. There is no liveness probe, because a restart never helps a server that is loading its data or
waiting for a role.

Starting a process in a container costs the node about ten times as much CPU as the PING that this process sends. So a
run of the probe that follows a successful run keeps checking the server, and ends early only if a check fails. The
kubelet then starts the next run at once, because that run is overdue. Any other run checks once, because the kubelet
may be waiting for its result to make the pod Ready.
"""

from keelhold.api.base import Json
from keelhold.api.redis import RedisSpec
from keelhold.redis import names
from keelhold.redis.manifests.certificates import CERTIFICATE_FILE, KEY_FILE
from keelhold.redis.manifests.credentials import PROBE_FILE
from keelhold.redis.manifests.transport import Listeners

LOGIN = f"read -r REDISCLI_AUTH <{names.CONFIG_PATH}/{PROBE_FILE}; export REDISCLI_AUTH"
"""The shell commands that give `local_client` its password, which must not appear on a command line."""

SUCCESS_FILE = "/dev/shm/keelhold-probe"  # This folder belongs to the pod, and is not on the data volume.
"""The file in which a successful run of the probe leaves a note for the next run."""

_PERIOD_SECONDS = 2
_CHECK_SECONDS = 3
"""The time between the checks of a long run, and the time that the server has to answer any check."""
_CHECKS_IN_LONG_RUN = 30
LONG_RUN_SECONDS = _CHECKS_IN_LONG_RUN * _CHECK_SECONDS
_POLLS_PER_SECOND = 20
_NOTE_LIFETIME_SECONDS = 2 * _PERIOD_SECONDS


def local_client(spec: RedisSpec, listeners: Listeners) -> str:
    """Returns the shell command that sends its arguments to the pod's own server, as the probe's ACL user."""
    return " ".join([f"{spec.engine.lower()}-cli -e --user {names.PROBE_USER}", *connection_flags(listeners)])


def connection_flags(listeners: Listeners) -> list[str]:
    """Returns the flags with which the engine's client reaches the server of the pod that it runs in."""
    files = ["--cert", f"{names.TLS_PATH}/{CERTIFICATE_FILE}", "--key", f"{names.TLS_PATH}/{KEY_FILE}"]
    # --insecure is safe here, because the client connects over loopback and can reach only this pod's server.
    return [] if listeners.plain else ["-p", str(names.TLS_PORT), "--tls", "--insecure", *files]


def probes(spec: RedisSpec, listeners: Listeners) -> Json:
    """Returns the probe fields of the server's container."""
    probe = {
        "exec": {"command": ["sh", "-c", _script(local_client(spec, listeners))]},
        "periodSeconds": _PERIOD_SECONDS,
        "timeoutSeconds": 2 * LONG_RUN_SECONDS,  # The script itself limits the time of each check.
        "failureThreshold": 2,
    }
    return {"readinessProbe": probe}


def _script(client: str) -> str:
    """Returns the probe's shell script. It must work in dash, bash and BusyBox."""
    # `check COUNT SECONDS` sleeps up to COUNT times while the client runs. It does not use the program `timeout`,
    # because that of BusyBox leaves a process behind, and a server that is PID 1 does not reap it.
    check = f"""\
ask() {{ {LOGIN}; exec {client} "$@"; }}
check() {{
  ask ping >/dev/null &
  sleeps=$1
  while sleep "$2"; [ $((sleeps -= 1)) -gt 0 ] && kill -0 $! 2>/dev/null; do :; done
  kill $! 2>/dev/null && echo 'The server did not answer PING within {_CHECK_SECONDS} s.'
  wait $!
}}"""
    # The kubelet forgets a success when the container restarts, and when the kubelet itself does. A long run would then
    # keep a healthy pod unready. So the note holds the start time of the container's first process, and it expires.
    # If the note cannot be written, or the image has no suitable `sleep`, every run checks once.
    #
    # The script must end with the word "ping". Every release of `kubectl keelhold status` replaces that word with
    # another command, which `probe` passes on to the server.
    return f"""\
{check}
probe() {{
  [ "$1" = ping ] && sleep 0.0 2>/dev/null || ask "$@"
  read -r stat </proc/1/stat; set -- $stat; started=${{22}}
  read -r now _ </proc/uptime
  {{ read -r noted expires <{SUCCESS_FILE}; echo >{SUCCESS_FILE}; }} 2>/dev/null
  if [ "$noted" = "$started" ] && [ "${{now%.*}}" -le "$expires" ] 2>/dev/null; then
    checks={_CHECKS_IN_LONG_RUN}
    while [ $((checks -= 1)) -ge 0 ]; do check 1 {_CHECK_SECONDS} || exit 1; done
  else
    check {_CHECK_SECONDS * _POLLS_PER_SECOND} {1 / _POLLS_PER_SECOND} || exit 1
  fi
  read -r now _ </proc/uptime
  echo "$started $((${{now%.*}} + {_NOTE_LIFETIME_SECONDS}))" 2>/dev/null >{SUCCESS_FILE} || true
}}
probe ping"""
