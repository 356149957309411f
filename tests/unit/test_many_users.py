"""Counts the work that many RedisUsers cause, with the real steps on an API server and a member that only record."""

import asyncio
import base64
import cProfile
import itertools
import json
import pstats
from collections import Counter
from dataclasses import asdict
from types import SimpleNamespace

import pytest

from keelhold.api.access import Auth, ConnectionSecret
from keelhold.api.base import Metadata
from keelhold.api.redis import Redis
from keelhold.api.user import RedisUser
from keelhold.redis.manifests.connection import ConnectionInfo
from keelhold.redis.members.acl import MemberUsers
from keelhold.redis.servers.secrets import SecretCache
from keelhold.redis.servers.states import FeatureStates
from keelhold.redis.users import capacity
from keelhold.redis.users.desired import DesiredUser, DesiredUsers
from keelhold.redis.users.reconciler import UserReconciler
from keelhold.redis.users.storing import store_credentials
from keelhold.runtime.cache import Cache
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.errors import Forbidden
from keelhold.runtime.objects import Key

REDIS = Key("ns", "shop")


class Tenant:
    """Stands in for the API server and for the `ServerSet` of one Redis."""

    kind, primaries, run_ids = Redis.kind, frozenset(), {"shop-0": "run"}

    def __init__(self):
        self.calls, self.passwords, self.refused, self.revisits = Counter(), {}, set(), []
        self._versions, self.states = itertools.count(1), FeatureStates()
        self.cluster = Cluster(self, Cache(), None, None)
        body = {"metadata": REDIS._asdict() | {"uid": "redis"}}
        self.owner = Metadata.model_validate(body["metadata"])
        self.children = self.cluster.children(Redis.kind, body)
        self.secrets = SecretCache(self, self.children, REDIS)
        self.reconciler = UserReconciler(self.cluster, lambda _: self.states)

    def put_user(self, number, generation=1, **spec):
        metadata = {"namespace": "ns", "name": f"user-{number}", "uid": f"{number:036}", "generation": generation}
        metadata |= {"resourceVersion": str(next(self._versions)), "creationTimestamp": "2026-01-01T00:00:00Z"}
        spec = {"redisRef": {"name": "shop"}, "rules": [f"~app{number}:*", "+@read"]} | spec
        self.cluster.cache.observe(RedisUser.kind, {"metadata": metadata, "spec": spec})

    async def reconcile(self):
        self.revisits.clear()
        self.secrets.referenced.refresh(None)
        default = DesiredUser.for_default(self, Auth(), ConnectionSecret())
        users = self.reconciler.users.of(REDIS)
        desired = await DesiredUsers.of(self.cluster, self, default, users, allows_config_get=True)
        sync = await store_credentials(self, desired, None, is_hibernated=False)
        await sync.publish(ConnectionInfo("rw", "ro"))
        await self.reconciler.report(sync)
        users = [user for user in desired.valid.values() if not sync.is_postponed(user.owner)]
        return {user.username: sync.outcome_for(user) for user in users}

    async def settle(self):
        for _ in range(20):
            outcomes = await self.reconcile()
            if 0 not in self.revisits:
                return Counter(outcome.reason for outcome in outcomes.values())
        raise AssertionError("the reconciles do not end")

    async def get(self, kind, key):
        if key.name not in self.passwords:
            return None
        self.calls["read password"] += 1
        return {"data": {"password": base64.b64encode(self.passwords[key.name]).decode()}}

    async def apply(self, kind, body, force):
        self.calls["write"] += 1
        if body["metadata"]["name"] in self.refused:
            raise Forbidden("exceeded quota")
        return body | {"metadata": body["metadata"] | {"uid": "1", "resourceVersion": str(next(self._versions))}}

    async def ask(self, member, commands):
        self.calls["check rules"] += 1
        return ["OK", 1]

    async def give_users(self, credentials):
        return set()

    def pods(self):
        return {}

    def revisit_after(self, seconds):
        self.revisits.append(seconds)


def tenant_with(count, **spec):
    tenant = Tenant()
    for number in range(count):
        tenant.put_user(number, **spec)
    return tenant


@pytest.fixture
def no_turns(monkeypatch):
    """Keeps the number of turns, which depends on the machine's speed, out of a count of function calls."""
    monkeypatch.setattr("keelhold.runtime.fairness._TURN_SECONDS", float("inf"))


async def function_calls(work):
    with cProfile.Profile() as profile:
        await work
    return pstats.Stats(profile).total_calls


@pytest.mark.usefixtures("no_turns")
async def test_a_reconcile_does_work_in_proportion_to_the_users():
    first, settled = {}, {}
    for count in (80, 800):
        tenant = tenant_with(count)
        first[count] = await function_calls(tenant.reconcile())
        assert await tenant.settle() == {"Admitted": count}
        # Each user's Secret, the Secret of `default` and the credentials are written once.
        assert tenant.calls == {"write": count + 2, "check rules": count}
        settled[count] = await function_calls(tenant.reconcile())
        assert tenant.calls == {"write": count + 2, "check rules": count}
    assert first[800] < 11 * first[80]
    assert settled[800] < min(11 * settled[80], first[800] / 3)


async def test_the_first_reconcile_refuses_every_user_past_the_limit_without_asking_a_server():
    tenant = tenant_with(1100)
    refused = [each for each in (await tenant.reconcile()).values() if each.reason == "TooManyUsers"]
    accounts = tenant.secrets.credentials.get().accounts
    assert "300,000 bytes" in refused[0].message
    assert 299_600 < len(json.dumps([asdict(account) for account in accounts])) <= 300_000
    assert tenant.calls == {"write": 101, "check rules": len(accounts) - 1}
    assert await tenant.settle() == {"Admitted": len(accounts) - 1, "TooManyUsers": len(refused)}
    assert len(accounts) - 1 + len(refused) == 1100


async def test_stored_users_keep_their_accounts_past_the_limit_and_can_shrink(monkeypatch):
    tenant = tenant_with(10)
    await tenant.settle()
    for limit in ("_BYTES_FOR_NEW_USERS", "_BYTES_FOR_CHANGES"):
        monkeypatch.setattr(capacity, limit, 1000)
    tenant.states = FeatureStates()  # As after a restart of the operator.
    tenant.put_user(0, generation=2, rules=[])
    tenant.put_user(1, generation=2, rules=["~a-much-longer-pattern:*", "+@read"])
    tenant.put_user(10)
    refused = [name for name, outcome in (await tenant.reconcile()).items() if outcome.reason != "Admitted"]
    assert (refused, len(tenant.secrets.credentials.get().accounts)) == (["user-1", "user-10"], 11)


async def test_a_new_or_edited_user_has_only_its_own_password_read():
    tenant = Tenant()
    for number in range(40):
        tenant.passwords[f"secret-{number}"] = b"password"
        tenant.put_user(number, passwordSecret={"name": f"secret-{number}"})
        await tenant.settle()
    tenant.put_user(0, generation=2, passwordSecret={"name": "secret-0"})
    assert (await tenant.settle(), tenant.calls["read password"]) == ({"Admitted": 40}, 41)


async def test_secrets_that_are_always_refused_block_no_other_and_are_retried_a_few_at_a_time():
    tenant = tenant_with(150)
    tenant.refused = {f"shop-user-user-{number}" for number in range(150) if number != 99}
    assert await tenant.settle() == {"Admitted": 1, "Forbidden": 149}
    tenant.calls.clear()
    await tenant.reconcile()
    assert tenant.calls == {"write": 10}
    tenant.refused.clear()
    assert await tenant.settle() == {"Admitted": 150}


async def test_extra_keys_that_cannot_fit_in_a_secret_are_refused_before_they_are_expanded():
    tenant, own = Tenant(), {"passwordSecret": {"name": "long"}}
    tenant.passwords["long"] = b"x" * 16384
    tenant.put_user(0, connectionSecret={"extraKeys": {"A": "{password}" * 60}}, **own)
    tenant.put_user(1, connectionSecret={"extraKeys": {"A": "{uri}" * 70}}, **own)
    fitting, huge = (await tenant.reconcile()).values()
    assert (fitting.reason, huge.reason, tenant.calls["write"]) == ("Admitted", "InvalidSpec", 3)
    assert "spec.connectionSecret.extraKeys" in huge.message


async def test_other_tasks_run_while_the_users_are_reconciled(monkeypatch):
    monkeypatch.setattr("keelhold.runtime.fairness._TURN_SECONDS", -1)
    tenant, iterations = tenant_with(50), 0
    reconcile = asyncio.create_task(tenant.reconcile())
    while not reconcile.done():
        iterations += 1
        await asyncio.sleep(0)
    assert len(reconcile.result()) == 50
    assert iterations > 5 * 50  # Five loops visit every user.


class Member:
    """Stands in for the connection to a server, and records which users each batch sets."""

    is_busy = False

    def __init__(self):
        self.batches, self.users, self.fails_at = [], set(), None

    async def run(self, commands, timeout):
        return [list(self.users), ["flags", []], ["masteruser", ""]]

    async def ask(self, commands, timeout):
        if len(self.batches) == self.fails_at:
            raise TimeoutError
        self.batches.append([command[2] for command in commands if command[1] == "SETUSER"])
        self.users.update(self.batches[-1])
        return ["OK"] * len(commands)


async def test_a_member_gets_its_users_in_small_batches_and_an_idle_pass_does_not_compare_them():
    class Uncomparable(dict):
        def __eq__(self, other):
            raise AssertionError("the users were compared")

    tenant, member, users = tenant_with(200), Member(), MemberUsers()
    await tenant.reconcile()
    credentials, member.fails_at = tenant.secrets.credentials.get(), 3
    await users.give([member], credentials)
    assert not users.has(member, credentials)
    member.fails_at = None
    await users.give([member], credentials)
    assert sorted(itertools.chain(*member.batches)) == sorted(credentials.users)
    assert max(map(len, member.batches)) == 25

    unchanging, member = SimpleNamespace(users=Uncomparable(credentials.users)), Member()
    await users.give([member], unchanging)
    assert users.has(member, unchanging)
