"""Tests on real servers that the heartbeat ignores ordinary traffic, and notices each change that needs a pass."""

import asyncio
import signal
import time

import pytest

from keelhold.redis import names
from keelhold.redis.manifests.credentials import Credentials
from keelhold.redis.members import heartbeat
from keelhold.redis.members.links import Endpoint, Links
from keelhold.redis.members.login import Login
from keelhold.redis.planner.observation import Contact
from keelhold.runtime.kinds import SECRET

# Each change is made on the primary, and leaves the group able to show the next one.
CHANGES = {
    "a limit": [("CONFIG", "SET", "min-replicas-max-lag", 9)],
    "the stamp": [("FUNCTION", "DELETE", "keelhold")],
    "the data written": [("SET", "same", "x" * 2**20), ("DEL", "same")] * 5,
    "the memory": [("SETRANGE", "large", 8 * 2**20, "x")],
    "a refused write": [("CONFIG", "SET", "maxmemory", 1), ("SET", "a", 1), ("CONFIG", "SET", "maxmemory", "{limit}")],
    "a replica": [("ACL", "SETUSER", names.REPLICATION_USER, "off"), ("CLIENT", "KILL", "TYPE", "replica")],
    "the role": [("REPLICAOF", "127.0.0.1", 0)],
}


async def differing_replies(reading):
    """Returns the replies to a heartbeat if they differ from the reading, and None if they agree with it."""
    pending = asyncio.Future()
    reading.connection.poll(heartbeat._QUERIES, pending.set_result)
    replies = await pending
    return None if heartbeat.Expectation(reading.server).is_met_by(replies) else replies


def take_over(group, operator):
    """Stops the operator, and returns a function that reads the members in its place."""
    operator.stop()
    login = Login.of(Credentials.from_secret(group.child(SECRET, f"{group.name}-credentials")), None)
    endpoints = {name: Endpoint(group.address_of(name)) for name in names.members(group.name, 3)}

    async def read(links):
        while not ((readings := await links.read(endpoints, login)) and all(r.server for r in readings.values())):
            pass
        return readings

    return read, endpoints, login


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
async def test_only_a_change_that_matters_differs_from_the_last_pass(group, operator, engine):
    primary = group.create(size=3, engine=engine).wait_until_ready().primary
    (read, *_), links = take_over(group, operator), Links(lambda: None)
    # On a busy machine a replica can stall for longer than the lag that the primary allows, which is a real change.
    await (await read(links))[primary].connection.run([("CONFIG", "SET", "min-replicas-max-lag", 3600)], 30)
    while len((readings := await read(links))[primary].server.replicas) < 2:
        pass
    await readings[primary].connection.ask([("SET", "key", 1), ("LPUSH", "key", "wrong type"), ("WAIT", 2, 0)], 30)
    for reading in readings.values():
        replies = await differing_replies(reading)
        assert replies is None, f"{reading.server}\n{reading.server.info}\n{replies}"

    for name, commands in CHANGES.items():
        reading = (await read(links))[primary]
        limit = reading.server.limits.maxmemory
        await reading.connection.ask([tuple(limit if w == "{limit}" else w for w in each) for each in commands], 30)
        assert await differing_replies(reading), name
    links.close()


async def test_the_silence_of_a_member_counts_from_the_heartbeat_that_it_missed(group, operator, node):
    primary = group.create(size=3).wait_until_ready().primary
    (read, endpoints, login), links, woken = take_over(group, operator), Links(lambda: None), asyncio.Event()
    reading = (await read(links))[primary]
    node.send(group.namespace, primary, signal.SIGSTOP)
    while reading.connection.polled_at is None:  # A periodic pass can be due before the first heartbeat.
        woken.clear()
        with heartbeat.Heartbeat(0, woken.set).watching([(reading.connection, reading.server)]):
            await woken.wait()
    began = time.monotonic()
    while not (readings := await links.read(endpoints, login)):
        pass
    before_the_pass = readings[primary].silent_for - (time.monotonic() - began)
    node.send(group.namespace, primary, signal.SIGCONT)
    assert (readings[primary].contact, before_the_pass > 0.3) == (Contact.SILENT, True)
    links.close()
