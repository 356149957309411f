"""Tests how a replica's lag is read from INFO, including the -1 that a server can report as a new second begins."""

from dataclasses import replace

import pytest

from keelhold.redis.members.heartbeat import Expectation
from keelhold.resp.replies import replica_lags
from tests.unit.situations import healthy


def replication_info(lag):
    replica = f"slave0:ip=ip-1,port=6379,state=online,offset=473,lag={lag},io-thread=0"
    return f"# Replication\r\nrole:master\r\n{replica}\r\nmaster_repl_offset:510\r\n"


@pytest.mark.parametrize(("reported", "seconds"), [(-1, 0), (0, 0), (12, 12)])
def test_an_online_replica_is_listed_whatever_its_lag(reported, seconds):
    assert replica_lags(replication_info(reported)) == {"ip-1": (37, seconds)}


@pytest.mark.parametrize(("lag", "is_unchanged"), [(-1, True), (0, True), (3600, False)])
def test_the_heartbeat_misses_only_a_replica_that_lags(lag, is_unchanged):
    primary = healthy(size=2).servers["g-0"]
    primary = replace(primary, info=replication_info(0), load=primary.load._replace(maxclients=10))
    limits = primary.limits
    config = ["min-replicas-to-write", limits.fence, "maxmemory", limits.maxmemory]
    config += ["min-replicas-max-lag", limits.max_lag]
    replies = ["PONG", primary.stamp_reply, list(map(str, config)), replication_info(lag), ""]
    assert Expectation(primary).is_met_by(replies) == is_unchanged
