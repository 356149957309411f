"""Brings a group's accounts in line with the specs. Each change goes through the same steps, in this order:

1. the servers judge new rules;
2. the accounts are stored, for a new leader and for a member that restarts;
3. every member that may be serving gets them;
4. only then does a connection Secret change, and a former password's overlap begin.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace

from keelhold.api.acl import default_rights
from keelhold.redis import names
from keelhold.redis.access.wishes import Wish, read_password, remark_on
from keelhold.redis.members.connection import Lost, Rejected
from keelhold.redis.members.users import trial_of
from keelhold.redis.observer import is_running
from keelhold.redis.resources.accounts import DEFAULT, Account
from keelhold.redis.resources.connection import Entry
from keelhold.redis.resources.credentials import Credentials, credentials_secret, new_password
from keelhold.redis.roster import Roster
from keelhold.runtime.errors import ApiError
from keelhold.runtime.kinds import POD, SECRET
from keelhold.runtime.objects import condition_of
from keelhold.runtime.outcome import Done, Halt, Stalled, Trouble, Waiting, outcome_of
from keelhold.runtime.secrets import value_of

LOOK_AGAIN = 1.0
_ROOM = 300_000  # A Secret holds 1 MiB, and has each account twice.


@dataclass
class Accounts:
    """Of one reconcile."""

    roster: Roster
    credentials: Credentials
    wishes: Sequence[Wish]
    untouched: frozenset[str]
    """The owners whose accounts stay as they are, since their specs cannot be read."""
    leaving: frozenset[str]
    """The usernames of the RedisUsers that are being deleted."""
    revisits: list[float]
    holdouts: list[str] = field(default_factory=list)
    """The members that may be serving with other accounts."""
    _troubles: dict[str, Trouble] = field(default_factory=dict)

    async def store(self) -> None:
        accounts = [account for account in self.credentials.accounts if account.owner in self.untouched]
        # Whoever has a username keeps it.
        for wish in sorted(self.wishes, key=lambda wish: (wish.username != DEFAULT, self.account_of(wish) is None)):
            if account := await self._settled(wish, accounts):
                accounts.append(account)
        credentials = self.credentials.with_accounts(tuple(sorted(accounts, key=lambda account: account.username)))
        secret = credentials_secret(self.roster.redis.metadata.name, credentials)
        await self.roster.children.apply(SECRET, secret, retained=True)
        self.credentials = credentials

    async def publish(self, entry: Entry) -> None:
        given = await self.roster.group.give_users(self.credentials)
        self.holdouts = [name for name in self._serving() if name not in given]
        for wish in self.wishes:
            if account := self.account_of(wish):
                with self._noting(wish):
                    await self._publish(wish, account, entry)

    def account_of(self, wish: Wish) -> Account | None:
        account = self.credentials.account(wish.username)
        return account if account and account.owner == wish.owner else None

    def outcome_of(self, wish: Wish) -> Done | Trouble:
        if trouble := self._troubles.get(wish.owner):
            return trouble
        account = self.account_of(wish)
        return Done("Admitted", remark_on(wish.password_secret, account.password if account else ""))

    @property
    def waiting(self) -> Waiting:
        message = f"Still to take the change of users: {', '.join(self.holdouts)}."
        return Waiting("WaitingForMembers", message, LOOK_AGAIN)

    async def _publish(self, wish: Wish, account: Account, entry: Entry) -> None:
        is_first = wish.children.cached(SECRET, wish.secret_name) is None
        if self.holdouts and not self._is_published(wish, account) and not (is_first and wish.username == DEFAULT):
            raise Halt(self.waiting)
        secret = entry.secret(wish.secret_name, account, wish.secret_options)
        # With the group's label, its change wakes the group.
        secret["metadata"]["labels"] = {names.GROUP_LABEL: self.roster.redis.metadata.name}
        await wish.children.apply(SECRET, secret)
        ends = account.overlap_ends(wish.overlap)
        self.revisits += [0.0] if len(ends) < len(account.former) else [end - time.time() for end in ends[:1]]

    def _serving(self) -> list[str]:
        """One that is not gets its users before it gets a role."""
        primary = self.roster.redis.status.primary
        running = {name: pod for name, pod in self.roster.existing(POD).items() if is_running(pod)}
        return [n for n, pod in running.items() if n == primary or condition_of(pod, "Ready").get("status") == "True"]

    def _is_published(self, wish: Wish, account: Account) -> bool:
        secret = wish.children.cached(SECRET, wish.secret_name)
        return secret is not None and value_of(secret, "password") == ("" if account.is_open else account.password)

    async def _settled(self, wish: Wish, others: list[Account]) -> Account | None:
        """Whatever part of a wish cannot be had stays as it was."""
        before = account = self.account_of(wish)
        with self._noting(wish):
            if before is None:
                self._check_username(wish, others)
            account = self._fitting(await self._with_password(wish, account), others)
        if account is None:
            return None
        # With no new password to be had, it is closed with its last.
        account = replace(account, is_open=wish.is_open, former=() if wish.is_open else account.former)
        with self._noting(wish):
            if wish.rights not in (account.rights, default_rights()):
                await self._try(wish)
            account = self._fitting(replace(account, rights=wish.rights), others)
        if before is None and wish.username != DEFAULT and account.rights != wish.rights:
            return None
        return account.aged(time.time(), wish.overlap, is_published=self._is_published(wish, account))

    @contextmanager
    def _noting(self, wish: Wish) -> Iterator[None]:
        try:
            yield
        except (ApiError, Halt) as error:
            self._troubles.setdefault(wish.owner, outcome_of(error))

    def _check_username(self, wish: Wish, others: list[Account]) -> None:
        if any(other.username == wish.username for other in others):
            message = f"Another RedisUser of this Redis has the username {wish.username}. Delete one of the two."
            raise Halt(Waiting("UsernameTaken", message, needs_attention=True))
        # Or the last holder's connections would stay open, with this one's rights.
        if wish.username in self.leaving or self.credentials.account(wish.username):
            raise Halt(Waiting("WaitingForDeletion", "An earlier user of this name is being removed.", LOOK_AGAIN))

    def _fitting(self, account: Account, others: list[Account]) -> Account:
        if account not in self.credentials.accounts:
            stored = [each for each in self.credentials.accounts if each.username != account.username]
            size = len(json.dumps([asdict(each) for each in {account, *others, *stored}]))
            if size > _ROOM:
                message = "The users of this Redis fill its Secret. Delete some, or shorten their rules."
                raise Halt(Waiting("TooManyUsers", message, needs_attention=True))
        return account

    async def _with_password(self, wish: Wish, account: Account | None) -> Account:
        if wish.password_secret:
            password = await read_password(wish.password_secret, wish.path, self.roster.group.notes.references)
        elif account:
            password = new_password() if wish.rotation not in ("", account.spent_rotation) else account.password
        else:  # Clients may hold one from an earlier Redis of this name.
            known = value_of(wish.children.cached(SECRET, wish.secret_name), "password")
            password = self.credentials.client if wish.username == DEFAULT else known or new_password()
        account = account.with_password(password) if account else Account(wish.username, password, owner=wish.owner)
        return replace(account, spent_rotation=wish.rotation)

    async def _try(self, wish: Wish) -> None:
        """On every member that answers, since their versions differ during an update."""
        group, replies = self.roster.group, []
        for member, run_id in self.roster.run_ids.items():
            with suppress(Lost, TimeoutError):
                replies.append((await group.ask(member, run_id, trial_of(wish.rights)))[0])
        if refusals := [reply for reply in replies if isinstance(reply, Rejected) and str(reply).startswith("ERR")]:
            raise Halt(Stalled("InvalidRules", f"Mend {wish.path}.rules, which the server has refused: {refusals[0]}"))
        if "OK" not in replies:
            is_asleep = self.roster.redis.spec.hibernated
            raise Halt(Waiting("WaitingForRedis", "No member runs, to check the rules.", None if is_asleep else 3.0))
