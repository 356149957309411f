"""Implements `shell`, which starts the engine's own client in a member's pod, logged in as an application would be.

A password on a command line would reach the API server's audit log, and the client needs standard input for itself.
So a first `kubectl exec` passes the password through a file in the pod's memory, which the second reads and deletes.
"""

import asyncio
import os
import re
import secrets
import sys
from subprocess import PIPE

from keelhold.api.base import Json
from keelhold.cli.pods import kubectl_command, member_pod
from keelhold.cli.session import Failure, Session
from keelhold.redis import names
from keelhold.redis.manifests.certificates import TRUST_FILE
from keelhold.redis.manifests.probes import connection_flags
from keelhold.redis.manifests.transport import Listeners
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.kinds import SECRET
from keelhold.runtime.objects import Key
from keelhold.runtime.secrets import bytes_of, value_of

_STORE = 'umask 077 && cat >"$1"'
# The dot keeps the shell from dropping a newline at the end of the password.
_LOG_IN = (
    'password=$(cat "$1" && echo .) || exit; rm "$1"; shift; '
    '[ "$password" = . ] || export REDISCLI_AUTH="${password%.}"; exec "$@"'
)


async def open_shell(session: Session, name: str, words: list[str], user: str | None) -> None:
    """Replaces this process with the client. `words` are a member's name, if any, and then a command, if any."""
    redis = StoredRedis(await session.find(name))
    owner = names.owner_of(redis.name)
    has_member = bool(words and re.fullmatch(rf"{re.escape(owner)}(-\d+|\.\d+(-\d+)?)", words[0]))
    pod = await member_pod(session, redis.body, words[0] if has_member else None)
    secret_name = names.user_secret(owner, user) if user else names.connection_secret(owner)
    if (secret := await session.client.get(SECRET, Key(session.namespace, secret_name))) is None:
        remedy = f"check that the RedisUser {user} of {owner} is Ready" if user else f"check the status of {owner}"
        raise Failure(f"there is no connection Secret {secret_name}: {remedy}")

    file, password = f"/dev/shm/keelhold-shell-{secrets.token_hex(8)}", value_of(secret, "password")
    in_pod = ("exec", "--stdin", Key.of(pod).name, f"--container={names.CONTAINER}")
    store = kubectl_command(session, *in_pod, "--", "sh", "-c", _STORE, "sh", file)
    storing = await asyncio.create_subprocess_exec(*store, stdin=PIPE, stderr=PIPE)
    _, errors = await storing.communicate(bytes_of(password))
    if storing.returncode:
        raise Failure(f"cannot run a command in the pod {Key.of(pod).name}: {errors.decode(errors='replace')}")

    login = ["--user", value_of(secret, "username")] if password else []
    client = [f"{redis.engine.lower()}-cli", "-e", *login, *client_flags(pod)]
    terminal = ["--tty"] if sys.stdin.isatty() and sys.stdout.isatty() else []
    command = words[1:] if has_member else words
    start = kubectl_command(session, *in_pod, *terminal, "--", "sh", "-c", _LOG_IN, "sh", file, *client, *command)
    os.execv(start[0], start)


def client_flags(pod: Json) -> list[str]:
    """Returns the flags with which the client reaches the pod's server and, in a cluster, follows redirections."""
    flags = connection_flags(Listeners.of(pod))
    if not names.is_shard(Key.of(pod).name):
        return flags
    if "--insecure" in flags:
        # A redirection sends the password to another pod, so the client must verify the server's certificate.
        flags.remove("--insecure")
        flags += ["--cacert", f"{names.TLS_PATH}/{TRUST_FILE}"]
    return ["-c", *flags]
