"""Tests the default buffers, changes that the data does not fit, and what status says about memory."""

import re
import socket
import time
from contextlib import ExitStack, suppress

import hiredis
import pytest
import redis

from hack.testkit.handle import eventually
from keelhold.archive.server import Server
from keelhold.redis.manifests.credentials import Credentials
from keelhold.runtime.kinds import POD, SECRET
from keelhold.runtime.objects import condition_of, dig, timestamp
from tests.support.cli import printed_status
from tests.support.data import primary_client

MIB = 2**20
engines = pytest.mark.parametrize("engine", ["Valkey", "Redis"])


def limit(memory):
    return {"limits": {"memory": memory}}


def patient_client(group):
    client = primary_client(group)
    client.connection_pool.connection_kwargs["socket_timeout"] = 120
    return client


def write(client, count, prefix="key"):
    """Writes keys that each take 112 KiB."""
    for number in range(count):
        client.set(f"{prefix}:{number}", b"x" * 100_000)


def memory_condition(group, reason):
    def found():
        current = condition_of(group.body(), "MemoryPressure")
        return current if current.get("reason") == reason else None

    return eventually(found, lambda: f"the reason {reason}; the status is {group.status()}")


def setting(group, name):
    return eventually(lambda: group.admin(group.primary).config_get(name)[name], "the primary to respond")


def confirm(group):
    """Runs the command that the message about the held change gives."""
    command = group.wait_for("MemoryChangeHeld")["message"].split("`")[1]
    group.kube.kubectl(*command.split()[1:])


def reconcile(group):
    group.annotate({"keelhold.io/reconcile-at": (request := str(time.time()))})
    eventually(lambda: group.status("lastHandledReconcileAt") == request, "a reconcile")


@engines
def test_a_request_is_either_replicated_without_a_full_sync_or_refused(group, engine):
    # Without an AOF, a slow disk cannot delay the members. The long timeout does the same for a slow CPU.
    group.create(size=2, engine=engine, persistence={"mode": "None"}, failover={"afterSeconds": 120})
    client = patient_client(group.wait_until_ready())
    before = client.info("stats")

    def is_accepted(*command):
        client.execute_command("FLUSHALL", "SYNC")
        try:
            client.execute_command(*command)
        except (redis.ConnectionError, redis.ResponseError):
            assert client.dbsize() == 0
            return False
        assert client.wait(1, 100_000) == 1
        return True

    def mset(mebibytes):
        return "MSET", *(word for number in range(mebibytes) for word in (number, b"x" * (MIB - 100)))

    assert is_accepted("SET", "key", b"x" * 60 * MIB)
    assert len(client.get("key")) == 60 * MIB
    assert is_accepted("SET", "key", b"x" * 30 * MIB, "EX", 600)
    assert is_accepted(*mset(70))
    assert not is_accepted(*mset(90))
    assert not is_accepted("SET", "key", b"x" * 65 * MIB)
    assert not is_accepted("SETRANGE", "key", 500 * MIB, "x")
    after = client.info("stats")
    assert [after[name] - before[name] for name in ("sync_full", "sync_partial_ok")] == [0, 0]
    assert group.epoch == 1


@engines
def test_clients_that_never_read_are_closed_before_the_memory_limit(group, engine):
    client = patient_client(group.create(size=1, engine=engine, resources=limit("128Mi")).wait_until_ready())
    address, admin = group.address_of(group.primary), group.admin(group.primary)
    client.set("string", b"x" * MIB)
    client.rpush("list", *[b"x" * 1000] * 1000)
    read = ("LRANGE", "list", 0, -1)

    def closed():
        stats = admin.info("stats")
        return sum(count for name, count in stats.items() if name == "evicted_clients" or "buffer_limit" in name)

    def overload(connections, commands, then=lambda: None):
        before = closed()
        with ExitStack() as stack:
            for _ in range(connections):
                link = stack.enter_context(socket.create_connection((address, 6379), 120))
                with suppress(ConnectionError):
                    link.sendall(b"".join(map(hiredis.pack_command, [("AUTH", group.password), *commands])))
            then()
            eventually(lambda: closed() > before, "the server to close a client")
        eventually(lambda: admin.info()["mem_clients_normal"] < MIB, "the buffers to be freed")
        assert admin.info()["used_memory_peak"] < 128 * MIB

    def publish():
        eventually(lambda: len(client.client_list("pubsub")) == 16, "the subscribers")
        for _ in range(200):
            client.publish("news", b"x" * 100_000)

    overload(16, [("GET", "string"), read] * 15)
    overload(1, [("MULTI",), *[read] * 200, ("EXEC",)])
    overload(16, [("MULTI",), *[("SET", "key", b"x" * MIB)] * 10])
    overload(16, [("SUBSCRIBE", "news")], publish)
    memory_condition(group, "ClientBuffersFull")

    class Mounts:
        def member_tls(self):
            return None

        def password(self):
            return Credentials.from_secret(group.child(SECRET, f"{group.name}-credentials")).backup

    with Server(address, Mounts(), 60):
        exempt = {each["user"] for each in admin.client_list() if "e" in each["flags"]}
    assert exempt == {"keelhold-operator", "keelhold-backup"}


@engines
def test_a_pod_from_an_earlier_operator_gets_the_defaults_without_a_restart(group, kube, node, operator, engine):
    group.create(size=1, engine=engine, resources=limit("64Mi"), config={"tracking-table-max-keys": 77})
    pods, member = group.wait_until_ready().uids(POD), group.primary
    wanted = dig(group.child(POD, member), "metadata", "annotations", "keelhold.io/config")
    former = {
        "maxmemory-clients": "0",
        "proto-max-bulk-len": "512mb",
        "client-query-buffer-limit": "1gb",
        "client-output-buffer-limit": "normal 0 0 0 replica 16mb 0 0",
    }
    operator.stop()
    admin = group.admin(member)
    defaults, run_id = admin.config_get(*former, "tracking-table-max-keys"), admin.info()["run_id"]
    admin.config_set("maxmemory", 0, *(word for pair in former.items() for word in pair))
    file = "".join(line for line in wanted.splitlines(keepends=True) if line.split()[0] not in former)
    kube.patch(POD, group.namespace, member, {"metadata": {"annotations": {"keelhold.io/config": file}}})
    # Each of these commands needs a larger string than the new defaults allow.
    admin.set("string", b"x" * 18 * MIB)
    admin.append("string", "y")
    admin.setbit("string", 17 * MIB * 8, 1)
    operator.start()

    eventually(
        lambda: dig(group.child(POD, member), "metadata", "annotations", "keelhold.io/config") == wanted, "the file"
    )
    admin = group.admin(member)
    assert (admin.config_get(*defaults), defaults["tracking-table-max-keys"]) == (defaults, "77")
    assert (group.uids(POD), admin.info()["run_id"]) == (pods, run_id)

    node.kill(group.namespace, member)
    admin = group.wait_until_ready(after_epoch=1).admin(member)
    assert admin.config_get(*defaults) == defaults
    assert (admin.strlen("string"), admin.bitcount("string", 17 * MIB, 17 * MIB)) == (18 * MIB + 1, 5)


@engines
def test_a_lower_limit_is_held_until_the_data_fits(group, kube, engine):
    group.create(size=2, engine=engine, resources=limit("128Mi"), config={"maxmemory-policy": "allkeys-lru"})
    client = patient_client(group.wait_until_ready())
    write(client, 250)
    pods, (replica,) = group.uids(POD), group.replicas
    group.edit(resources=limit("64Mi"), config={"hz": 11})
    message = group.wait_for("MemoryChangeHeld")["message"]
    assert 27 < float(re.search(r"about ([\d.]+) MiB", message)[1]) < 40
    assert 27 < group.status("memory", "usedBytes") / MIB < 40
    assert "25.6 MiB (maxmemory)" in message
    assert (group.uids(POD), setting(group, "hz")) == (pods, "11")

    kube.delete(POD, group.namespace, replica)
    eventually(lambda: group.uids(POD).get(replica, pods[replica]) != pods[replica], "a new pod")
    pod = group.child(POD, replica)
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"memory": "128Mi"}
    assert pod["metadata"]["annotations"]["keelhold.io/maxmemory"] == str(128 * MIB * 2 // 5)
    assert client.dbsize() == 250

    eventually(lambda: client.delete(*(f"key:{number}" for number in range(50, 250))), "the primary to accept writes")
    group.wait_until_ready()
    assert (setting(group, "maxmemory"), primary_client(group).dbsize()) == (str(64 * MIB * 2 // 5), 50)


@engines
def test_every_other_edit_that_would_evict_keys_or_block_writes_is_held(group, node, engine):
    group.create(size=1, engine=engine, resources=limit("64Mi"), config={"maxmemory": "40mb"})
    client = patient_client(group.wait_until_ready())
    write(client, 250)
    pods = group.uids(POD)
    original = {"resources": limit("64Mi"), "config": {"maxmemory": "40mb", "repl-backlog-size": None}}
    for edit, words in (
        ({"config": {"maxmemory": "20mb"}}, "20 MiB (maxmemory)"),
        ({"config": {"maxmemory": None}}, "25.6 MiB (maxmemory)"),
        ({"config": {"repl-backlog-size": "15mb"}}, "backlog takes 15 MiB"),
        ({"resources": limit("48Mi")}, "less than twice the data"),
    ):
        group.edit(**edit)
        assert words in group.wait_for("MemoryChangeHeld")["message"]
        assert setting(group, "maxmemory") == str(40 * MIB)
        assert setting(group, "repl-backlog-size") == str(2 * MIB)
        group.edit(**original)
        assert group.wait_until_ready().uids(POD) == pods

    node.kill(group.namespace, group.primary, hold=True)
    eventually(lambda: condition_of(group.body(), "Available")["status"] == "False", "the primary to be missed")
    group.edit(config={"maxmemory": "20mb"})
    group.wait_for("MemoryChangeHeld")
    group.edit(**original)
    node.release(group.namespace, group.primary)
    assert group.wait_until_ready(after_epoch=1).uids(POD) == pods


@engines
def test_an_edit_during_hibernation_is_held_and_a_confirmation_covers_one_edit(group, operator, engine):
    group.create(size=1, engine=engine, config={"maxmemory": "30mb", "maxmemory-policy": "allkeys-lru"})
    write(patient_client(group.wait_until_ready()), 150)
    reconcile(group)
    group.edit(hibernated=True)
    group.wait_for("Hibernated")
    operator.stop()
    group.edit(hibernated=False, config={"maxmemory": "12mb"})
    operator.start()
    group.wait_for("MemoryChangeHeld")
    eventually(lambda: group.epoch > 1 and primary_client(group).set("awake", 1), "the group to wake")
    assert (setting(group, "maxmemory"), primary_client(group).dbsize()) == (str(30 * MIB), 151)

    confirm(group)
    memory_condition(group.wait_until_ready(), "EvictingKeys")
    assert primary_client(group).dbsize() < 151
    for config, words in (({"maxmemory": "6mb"}, "evict keys"), ({"maxmemory-policy": None}, "refuse writes")):
        write(primary_client(group), 20, "more")
        group.edit(config={"maxmemory": "12mb"} | config)
        assert words in group.wait_for("MemoryChangeHeld")["message"]
    assert setting(group, "maxmemory-policy") == "allkeys-lru"


@engines
def test_status_shows_a_group_filling_up_and_more_memory_comes_before_a_new_policy(group, audit, engine):
    client = patient_client(group.create(size=1, engine=engine, config={"maxmemory": "20mb"}).wait_until_ready())
    assert not condition_of(group.body(), "MemoryPressure")
    # The AOF buffer can hold several writes while an fsync is slow, and is freed again later.
    while (memory := client.info("memory"))["used_memory"] - memory["mem_aof_buffer"] < 18.6 * MIB:
        write(client, 1, time.time_ns())
    memory_condition(group, "MemoryNearlyFull")
    assert 18 * MIB < group.status("memory", "usedBytes") < group.status("memory", "maxBytes") == 20 * MIB
    assert "of 20 MiB (maxmemory)" in (printed := printed_status(group))
    assert "close to its maxmemory" in printed

    requests = audit()
    write(client, 2)
    reconcile(group)
    # The API server logs a request only after its result can be read.
    writes = eventually(lambda: [w for w in requests.writes() if group.name in w and "/events" not in w], "a write")
    assert len(writes) == 1

    client.setrange("large", 3 * MIB, "x")
    memory_condition(group, "MemoryFull")
    keys = client.dbsize()
    group.edit(config={"maxmemory-policy": "allkeys-lru"})
    assert "evict keys that it keeps now" in group.wait_for("MemoryChangeHeld")["message"]
    group.edit(config={"maxmemory": "40mb"})
    group.wait_until_ready()
    eventually(lambda: not condition_of(group.body(), "MemoryPressure"), "the condition to be removed")
    assert (setting(group, "maxmemory-policy"), client.dbsize()) == ("allkeys-lru", keys)


def test_each_oom_kill_is_announced_once_and_stays_in_status(group, kube, operator):
    member = group.create(size=1).wait_until_ready().primary
    first, second = timestamp(time.time() - 60), timestamp(time.time() - 30)

    def report_kill(moment):
        """Writes what the kubelet reports once it has restarted a container that was OOM-killed."""
        (status,) = group.child(POD, member)["status"]["containerStatuses"]
        ended = {"reason": "OOMKilled", "exitCode": 137, "finishedAt": moment}
        status |= {"restartCount": status["restartCount"] + 1, "lastState": {"terminated": ended}}
        kube.patch(POD, group.namespace, member, {"status": {"containerStatuses": [status]}}, "status")

    def announced():
        return [event for event in group.events() if event["reason"] == "OOMKilled"]

    report_kill(first)
    assert member in memory_condition(group, "OOMKilled")["message"]
    eventually(announced, "the Event")
    operator.stop()
    operator.start()
    reconcile(group)
    report_kill(second)
    eventually(lambda: any(second in event["message"] for event in announced()), "the second Event")
    assert [(event["type"], event["count"]) for event in announced()] == [("Warning", 1)] * 2

    kube.delete(POD, group.namespace, member)
    group.wait_until_ready(after_epoch=1)
    assert group.status("oomKills") == [{"member": member, "container": "redis", "time": second, "limit": "512Mi"}]
    assert f"the container redis of {member}" in printed_status(group)
