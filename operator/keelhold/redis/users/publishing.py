"""Writes the users' connection Secrets, and remembers which of them are up to date.

A reconcile writes a limited number of them, so that hundreds of new users do not hold up the steps that look after the
pods. `UserSync.publish` decides whether a password may be published at all.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from keelhold.api.access import PLACEHOLDER, PLACEHOLDERS, ConnectionSecret
from keelhold.api.base import Json
from keelhold.reasons import Reason
from keelhold.redis.manifests.accounts import Account
from keelhold.redis.manifests.connection import ConnectionInfo
from keelhold.redis.servers.interface import ServerSet
from keelhold.redis.users.desired import DesiredUser
from keelhold.runtime.children import owner_label
from keelhold.runtime.errors import ApiError
from keelhold.runtime.fairness import in_turns
from keelhold.runtime.kinds import SECRET
from keelhold.runtime.outcome import Halt, Stalled, Trouble, outcome_of
from keelhold.runtime.secrets import bytes_of, value_of

_WRITES_PER_RECONCILE = 100
_FAILED_RETRIES_PER_RECONCILE = 10
_LARGEST_SECRET_BYTES = 2**20
_EACH_PLACEHOLDER = ConnectionSecret.model_construct(extra_keys={f"_{name}": f"{{{name}}}" for name in PLACEHOLDERS})


class _Write(NamedTuple):
    """Says what one connection Secret was last made from, and how that ended."""

    inputs: tuple[DesiredUser, Account, ConnectionInfo, Json | None]
    """The last item is the Secret as it was cached afterwards."""
    trouble: Trouble | None
    attempted_at: float


@dataclass
class _Writes:
    by_owner: dict[str, _Write] = field(default_factory=dict)


async def write_connection_secrets(
    servers: ServerSet, accounts: Iterable[tuple[DesiredUser, Account]], connection: ConnectionInfo
) -> dict[str, Trouble | None]:
    """Writes the Secrets that are out of date. Returns each user's problem or None, by `DesiredUser.owner`.

    A user is missing from the result if its Secret was left for the next reconcile, which is then requested.
    """
    state, namespace = servers.states.get(_Writes), servers.owner.namespace
    writes, failed, writes_left = {}, [], _WRITES_PER_RECONCILE
    async for user, account in in_turns(namespace, accounts):
        last = state.by_owner.get(user.owner)
        # The Secret of `default` is checked every time, because its `DesiredUser` is new in each reconcile.
        if last and user.owner and last.inputs == (user, account, connection, user.connection_secret()):
            writes[user.owner] = last
            if last.trouble:
                failed.append(last)
        elif writes_left:
            writes[user.owner] = await _write(servers, user, account, connection)
            writes_left -= 1
        else:
            servers.revisit_after(0)
    # The retries come last and take turns, so that Secrets which are always refused do not block any other.
    failures_left = _FAILED_RETRIES_PER_RECONCILE
    async for last in in_turns(namespace, sorted(failed, key=lambda each: each.attempted_at)):
        if not (writes_left and failures_left):
            if failures_left:
                servers.revisit_after(0)
            break
        user, account, *_ = last.inputs
        writes[user.owner] = await _write(servers, user, account, connection)
        writes_left -= 1
        if writes[user.owner].trouble:
            failures_left -= 1
    state.by_owner = writes
    return {owner: write.trouble for owner, write in writes.items()}


async def _write(servers: ServerSet, user: DesiredUser, account: Account, connection: ConnectionInfo) -> _Write:
    try:
        _check_size(user, account, connection)
        secret = connection.secret(user.secret_name, account, user.secret_options)
        # With this label, an edit of a RedisUser's Secret also triggers a reconcile of the Redis, which restores it.
        secret["metadata"]["labels"] = {owner_label(servers.kind): servers.owner.name}
        written = await user.children.apply(SECRET, secret)
    except (ApiError, Halt) as error:
        return _Write((user, account, connection, user.connection_secret()), outcome_of(error), time.monotonic())
    # The cache may already hold someone else's later edit, which must not be taken for what was written.
    cached = user.connection_secret()
    is_same = cached and cached["metadata"]["resourceVersion"] == written["metadata"]["resourceVersion"]
    return _Write((user, account, connection, cached if is_same else written), None, time.monotonic())


def _check_size(user: DesiredUser, account: Account, connection: ConnectionInfo) -> None:
    """Raises `Halt` if the placeholders in `extraKeys` alone would expand to more than a Secret holds.

    It adds up their sizes instead of expanding them, which could take gigabytes.
    """
    if not (templates := user.secret_options.extra_keys.values()):
        return
    sample = connection.secret(user.secret_name, account, _EACH_PLACEHOLDER)
    sizes = {name: len(bytes_of(value_of(sample, f"_{name}"))) for name in PLACEHOLDERS}
    if sum(sizes[name] for text in templates for name in PLACEHOLDER.findall(text)) > _LARGEST_SECRET_BYTES:
        message = (
            f"The Secret {user.secret_name} was not written, because spec.connectionSecret.extraKeys expands to more "
            "than the 1 MiB that a Secret holds. Use fewer placeholders or a shorter password."
        )
        raise Halt(Stalled(Reason.INVALID_SPEC, message))
