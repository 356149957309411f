"""Checks the Sentinel sidecar on arbitrary input. The property tests and the fuzzer share these checks."""

import asyncio
from types import SimpleNamespace

import hiredis

from keelhold.sentinel.replies import Error
from keelhold.sentinel.requests import MAX_ARGUMENTS, MAX_COMMAND_BYTES, ProtocolError, parse_command
from keelhold.sentinel.roles import Member, Roles
from keelhold.sentinel.session import Session
from keelhold.sentinel.settings import SentinelSettings

SETTINGS = SentinelSettings("mymaster", "g-0", ["g-0", "g-1"], "g-members.shop.svc", [], has_started=True)
ROLES = Roles(Member("10.0.0.1", "g-0", is_primary=True), (Member("10.0.0.2", "g-1", upstream="10.0.0.1"),))


def commands_in(data):
    """Returns the commands before the first error or the end, and checks what the parser promises about each."""
    commands = []
    while True:
        try:
            parsed = parse_command(data)
        except ProtocolError:
            return commands
        if parsed is None:
            assert len(data) < MAX_COMMAND_BYTES
            return commands
        words, length = parsed
        assert (0 < length <= MAX_COMMAND_BYTES, len(words) <= MAX_ARGUMENTS) == (True, True)
        # How the input is split into packets must not matter.
        assert (parse_command(data[:length]), parse_command(data[: length - 1])) == (parsed, None)
        assert parse_command(data[: length // 2]) is None
        commands.append(words)
        data = data[length:]


async def replies_to(commands, settings=SETTINGS):
    """Runs the commands in one session, and returns the replies to each, as hiredis parses them."""

    async def find():
        return ROLES

    async def check_login(login):
        if login[-1] != b"right":
            raise Error("WRONGPASS invalid username-password pair or user is disabled.")

    watcher = SimpleNamespace(find=find, check_login=check_login, members=[ROLES.primary])
    reader, replies = hiredis.Reader(notEnoughData=...), []
    session = Session(watcher, SimpleNamespace(settings=lambda: settings), reader.feed, is_secure=False)
    for words in filter(None, commands):
        await session.run(words)
        replies.append(list(iter(reader.gets, ...)))
        # A second reply would put the client out of step. Only a subscription has one for each of its channels.
        assert len(replies[-1]) == 1 or (replies[-1] and words[0].lower().endswith(b"subscribe"))
        assert not reader.has_data()
    session.announce(None, ROLES)
    assert all(message[0] in (b"message", b"pmessage") for message in iter(reader.gets, ...))
    return replies


_LOOP = asyncio.new_event_loop()


def check(data):
    _LOOP.run_until_complete(replies_to(commands_in(data)))
