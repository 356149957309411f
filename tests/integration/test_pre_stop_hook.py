"""Runs the preStop hook of a member's pod against real servers, one check at a time."""

import subprocess
from contextlib import ExitStack

import pytest

from hack.testkit.addresses import new_address
from hack.testkit.containers import programs_of
from hack.testkit.group import connect
from hack.testkit.handle import eventually
from keelhold.api.redis import RedisSpec
from keelhold.redis import names
from keelhold.redis.manifests.credentials import PROBE_FILE
from keelhold.redis.manifests.lifecycle import lifecycle
from keelhold.redis.manifests.transport import Listeners
from keelhold.redis.members import commands
from keelhold.redis.planner.steps import Demote
from keelhold.resp.connection import Connection

PASSWORD = "admin"
NO_ROLE = ("127.0.0.1", 0)
WAITS_IN_THREE_SECONDS = 15
MOST_WAITS = 100


class Hook:
    """The running hook. Each of its sleeps lasts until the test lets it go on."""

    def __init__(self, process):
        self._process, self._is_asleep = process, False

    def waits(self):
        """Lets the hook check the server once. Returns True if it then sleeps, and False if it exits."""
        if self._is_asleep:
            print(file=self._process.stdin, flush=True)
        self._is_asleep = self._process.stdout.readline() == "asleep\n"
        assert self._is_asleep or self._process.wait() == 0
        return self._is_asleep

    def count_waits(self):
        """Runs the hook to its end, or for `MOST_WAITS` checks, and returns how often it has slept."""
        return next((count for count in range(MOST_WAITS) if not self.waits()), MOST_WAITS)


class Member:
    """A server with no role, as it is in a new pod."""

    def __init__(self, stack, folder, engine, image):
        self._stack, self._spec, self.address = stack, RedisSpec(engine=engine), new_address()
        self._folder, self._programs = folder / self.address, programs_of(image)
        self._folder.mkdir()
        (self._folder / PROBE_FILE).write_text("secret\n")
        flags = ["--bind", self.address, "--bind-source-addr", self.address, "--save", ""]
        flags += ["--requirepass", PASSWORD, "--masterauth", PASSWORD]
        flags += ["--user", names.PROBE_USER, "on", ">secret", "+ping", "+info", "--repl-diskless-sync-delay", "0"]
        flags += ["--replicaof", *map(str, NO_ROLE)]
        self._start([self._programs / f"{engine.lower()}-server", *flags], stdout=subprocess.DEVNULL)
        self.client = connect(self.address, None, PASSWORD)
        eventually(self.client.info, "the server")

    def promote(self):
        self.client.replicaof("NO", "ONE")

    def detach(self):
        self.client.replicaof(*NO_ROLE)

    def follow(self, primary):
        self.client.replicaof(primary.address, names.PORT)
        eventually(lambda: self.client.info()["master_link_status"] == "up", "the sync")

    def start_hook(self):
        *shell, script = lifecycle(self._spec, Listeners())["preStop"]["exec"]["command"]
        client = f"{self._spec.engine.lower()}-cli"
        script = script.replace(names.CONFIG_PATH, str(self._folder))
        script = script.replace(client, f"{self._programs / client} -h {self.address}")
        command = [*shell, f"sleep() {{ echo asleep; read -r _; }}; {script}"]
        return Hook(self._start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

    def _start(self, command, **options):
        process = self._stack.enter_context(subprocess.Popen(command, cwd=self._folder, **options))
        self._stack.callback(process.kill)
        return process


@pytest.fixture(params=[("Valkey", "valkey"), ("Redis", "redis:8"), ("Redis", "redis:7.2")], ids=lambda pair: pair[1])
def new_member(request, tmp_path):
    with ExitStack() as stack:
        yield lambda: Member(stack, tmp_path, *request.param)


@pytest.fixture
def pair(new_member):
    """Returns a primary and its replica."""
    primary, replica = new_member(), new_member()
    primary.promote()
    replica.follow(primary)
    return primary, replica


def test_a_server_that_was_not_the_last_primary_stops_at_once(new_member, pair):
    _, replica = pair
    assert not new_member().start_hook().waits()
    assert not replica.start_hook().waits()
    replica.detach()
    assert not replica.start_hook().waits()


def test_a_primary_waits_for_a_limited_time_that_is_shorter_without_a_replica(new_member, pair):
    primary, lone = pair[0], new_member()
    lone.promote()
    assert (primary.start_hook().count_waits(), lone.start_hook().count_waits()) == (40, 5)


def test_a_primary_that_is_demoted_while_the_hook_runs_waits_until_it_follows_its_successor(pair):
    primary, successor = pair
    hook = primary.start_hook()
    assert hook.waits()
    primary.detach()
    assert hook.count_waits() == MOST_WAITS
    successor.promote()
    primary.follow(successor)
    assert not hook.waits()


def test_a_hook_that_starts_after_the_demotion_also_waits_for_the_successor(pair):
    # The second former primary has been a replica before, which leaves other values in its INFO.
    for primary, successor in (pair, pair[::-1]):
        primary.detach()
        assert primary.start_hook().count_waits() == WAITS_IN_THREE_SECONDS
        hook = primary.start_hook()
        assert hook.waits()
        successor.promote()
        primary.follow(successor)
        assert not hook.waits()


async def test_a_hook_waits_for_a_former_primary_that_pauses_and_closes_its_clients(pair, monkeypatch):
    monkeypatch.setattr(commands, "TIMEOUT_SECONDS", 60)
    primary, _ = pair
    connection = await Connection.open(primary.address, names.PORT, lambda: None)
    await connection.run([("AUTH", PASSWORD)], 60)
    await commands.execute(Demote("g-0", hold=True), {"g-0": connection}, "")
    assert primary.start_hook().count_waits() == WAITS_IN_THREE_SECONDS
    connection.close()


def test_a_hook_whose_connection_is_closed_tries_again_for_a_limited_time(pair):
    primary, _ = pair
    primary.client.config_set("maxclients", 1)
    assert primary.start_hook().count_waits() == WAITS_IN_THREE_SECONDS
    hook = primary.start_hook()
    assert hook.waits()
    primary.client.config_set("maxclients", 100)
    assert hook.count_waits() == 40
