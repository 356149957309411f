"""Tests against real servers how a switchover stops queue consumers before it pauses writes."""

import asyncio
import socket
import subprocess

import pytest

from hack.testkit.group import connect
from hack.testkit.handle import eventually
from hack.toolchain.tools import program
from keelhold.redis.members import commands, consumers
from keelhold.redis.planner.steps import Drain
from keelhold.resp.connection import Connection
from keelhold.resp.errors import Lost

NEVER = 3600


@pytest.fixture(params=["valkey", "redis"])
def port(request, tmp_path):
    """Starts a server, and yields its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        number = free.getsockname()[1]
    command = [program(f"{request.param}-server"), "--bind", "127.0.0.1", "--port", str(number), "--dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(client_of(number).ping, "the server")
            yield number
        finally:
            server.kill()


def client_of(port):
    return connect("127.0.0.1", None, None, port)


async def connection_to(port):
    return await Connection.open("127.0.0.1", port, lambda: None)


async def drain(port):
    await commands.execute(Drain("a", "a", must_catch_up=False), {"a": await connection_to(port)}, "")


async def blocked_in(port, *command):
    """Returns a task that waits for the reply to a command, once the server has blocked that command's client."""
    before = client_of(port).info()["blocked_clients"]
    task = asyncio.create_task((await connection_to(port)).run([command], NEVER))
    await asyncio.to_thread(eventually, lambda: client_of(port).info()["blocked_clients"] > before, "it to block")
    return task


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(commands, "TIMEOUT_SECONDS", 60)


async def test_workers_get_no_more_jobs_but_can_record_the_ones_that_they_have(port, monkeypatch):
    monkeypatch.setattr(consumers, "_RECORD_SECONDS", NEVER)
    waiting = [await blocked_in(port, *pop) for pop in (("BRPOP", "a", 0), ("BZPOPMIN", "b", 0))]
    mover = await blocked_in(port, "BLMOVE", "c", "d", "LEFT", "LEFT", 0)
    busy, recorder = client_of(port), client_of(port)
    recorder.lpush("backlog", "first", "second")
    assert busy.blpop("backlog") == ("backlog", "second")

    draining = asyncio.create_task(drain(port))
    async with asyncio.timeout(60):
        assert [type(each) for each in await asyncio.gather(*waiting, return_exceptions=True)] == [Lost, Lost]
    assert "blpop" not in {each["cmd"] for each in recorder.client_list()}
    assert recorder.hset("unacked", "second", "") == recorder.lpush("c", "job") == 1
    assert (await mover, draining.done()) == (["job"], False)
    draining.cancel()


async def test_writes_are_paused_afterwards_and_without_consumers_nothing_is_waited_for(port, monkeypatch):
    monkeypatch.setattr(commands, "_DRAIN_PAUSE_MS", NEVER * 1000)
    admin, worker = client_of(port), await blocked_in(port, "BRPOP", "a", 0)
    await drain(port)
    with pytest.raises(Lost):
        await asyncio.wait_for(worker, 60)
    write = await blocked_in(port, "SET", "key", "value")
    assert admin.get("key") is None
    admin.client_unpause()
    await write

    monkeypatch.setattr(consumers, "_RECORD_SECONDS", NEVER)
    await asyncio.wait_for(drain(port), 60)
    admin.config_resetstat()
    await asyncio.wait_for(drain(port), 60)
    assert "cmdstat_client|list" not in admin.info("commandstats")
