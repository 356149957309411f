"""Tests how the Sentinel sidecar parses and answers what clients send, without any server."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hiredis import pack_command
from hypothesis import given, settings
from hypothesis import strategies as st

from keelhold.sentinel.requests import MAX_ARGUMENTS, MAX_COMMAND_BYTES, ProtocolError, parse_command
from keelhold.sentinel.settings import SentinelSettings
from tests.support.sentinel_input import SETTINGS, check, replies_to

QUICK = settings(derandomize=True, max_examples=200, deadline=None, database=None)
VOCABULARY = (
    b"hello 2 3 auth right setname client id getname sentinel master masters replicas sentinels mymaster info role "
    b"ping subscribe psubscribe unsubscribe punsubscribe * [ reset failover"
).split()
WORDS = st.lists(st.sampled_from(VOCABULARY) | st.binary(max_size=8), min_size=1, max_size=6)


async def answers(*lines, settings=SETTINGS):
    return [replies[0] for replies in await replies_to([line.encode().split(b" ") for line in lines], settings)]


@QUICK
@given(st.lists(st.binary(max_size=100), min_size=1, max_size=MAX_ARGUMENTS), st.binary(max_size=20))
def test_whatever_a_client_library_packs_is_parsed_back(words, following):
    packed = pack_command((b"x", *words[1:]))
    assert parse_command(packed + following) == ([b"x", *words[1:]], len(packed))


@QUICK
@given(st.lists(WORDS, max_size=8), st.binary(max_size=8), st.integers(0, 200))
def test_any_input_gets_wellformed_replies_that_stay_in_step(commands, noise, position):
    data = b"".join(
        b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words) for words in commands
    )
    check(data)
    check(data[:position] + noise + data[position:])


@pytest.mark.parametrize(
    ("start", "named"),
    [
        (b"*65\r\n", "at most 64 arguments"),
        (b"*1\r\n$8192\r\n", "at most 8192 bytes"),
        (b"*1\r\n$999999999", "a length of at most"),
        (b"*-", "expected '*'"),
        (b"*1\r\n*", "expected '$'"),
        (b"*1\r\n$1\r\nabc", "longer than its header"),
        (b"x" * MAX_COMMAND_BYTES, "at most 8192 bytes"),
        (b"x " * 65 + b"\n", "at most 64 arguments"),
    ],
)
def test_input_past_a_limit_is_refused_before_the_rest_arrives(start, named):
    with pytest.raises(ProtocolError) as refused:
        parse_command(start)
    assert named in str(refused.value)


async def test_a_password_is_needed_only_if_the_settings_say_so():
    asked = "SENTINEL GET-MASTER-ADDR-BY-NAME mymaster"
    assert await answers(asked, "AUTH right", asked) == [[b"10.0.0.1", b"6379"], b"OK", [b"10.0.0.1", b"6379"]]
    lines = (asked, "SUBSCRIBE a", "HELLO 3", "AUTH wrong", "HELLO 3 AUTH default wrong", "PING", "AUTH right", "PING")
    found = await answers(*lines, "RESET", "PING", settings=replace(SETTINGS, requires_password=True))
    codes = [str(each).split()[0] if isinstance(each, Exception) else each for each in found]
    assert codes == [*["NOAUTH"] * 3, *["WRONGPASS"] * 2, "NOAUTH", b"OK", b"PONG", b"RESET", "NOAUTH"]


@pytest.mark.parametrize(
    "line",
    [
        "SENTINEL FAILOVER mymaster",
        "sentinel set mymaster quorum 1",
        "SENTINEL REMOVE mymaster",
        "SHUTDOWN",
        "CLIENT KILL x",
    ],
)
async def test_a_command_that_would_change_something_is_refused_with_the_remedy(line):
    (reply,) = await answers(line)
    assert "only reports" in str(reply)
    assert "kubectl keelhold switchover" in str(reply)


def test_the_settings_keep_the_keys_that_running_sidecars_read():
    stored = json.loads((Path(__file__).parent / "sentinel-settings-1.json").read_text())
    written = json.loads(SentinelSettings.loads(json.dumps(stored | {"from_a_later_operator": 1})).dumps())
    assert written.items() >= stored.items()


async def test_subscriptions_are_limited_and_a_refused_command_adds_none():
    too_many = "SUBSCRIBE " + " ".join(map(str, range(60)))
    replies = await replies_to([each.encode().split() for each in (too_many, "PSUBSCRIBE a b c d e", "PSUBSCRIBE a")])
    assert ("at most 64 subscriptions" in str(replies[1]), replies[2]) == (True, [[b"psubscribe", b"a", 61]])
