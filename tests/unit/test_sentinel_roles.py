"""Tests which member the Sentinel sidecar may name as the primary, and which events a change of roles gives."""

from dataclasses import replace

import pytest

from keelhold.sentinel.descriptions import Describer
from keelhold.sentinel.roles import Member, Roles, serving_primary
from tests.support.sentinel_input import SETTINGS


def primary(number, *replicas, fence=1, epoch=1):
    listed = dict.fromkeys(f"ip-{each}" for each in replicas)
    state = {"is_primary": True, "fence": fence, "good_replicas": len(replicas), "replicas": listed}
    return Member(f"ip-{number}", f"g-{number}", epoch=epoch, **state)


def replica(number, of):
    return Member(f"ip-{number}", f"g-{number}", upstream=None if of is None else f"ip-{of}")


CASES = {
    "a healthy group": ([primary(0, 1, 2), replica(1, 0), replica(2, 0)], "g-0"),
    "one replica is enough of three": ([primary(0, 1), replica(1, 0)], "g-0"),
    "the primary's own word is not enough": ([primary(0, 1, 2)], None),
    "the replicas' word is not enough": ([replica(1, 0), replica(2, 0)], None),
    "its replicas are detached": ([primary(0, 1, 2), replica(1, None), replica(2, None)], None),
    "it has been replaced and does not know": ([primary(0, 1, 2), primary(1, 2, epoch=2), replica(2, 1)], "g-1"),
    "it is fenced while a replica still has its link": ([replace(primary(0, 1), good_replicas=0), replica(1, 0)], None),
    "a minority of five is cut off together": ([primary(0, 1, 2, fence=2), replica(1, 0)], None),
    "one replica counts once": ([primary(0, 1, 2, fence=2), replica(1, 0), replace(replica(2, 0), name="g-1")], None),
    "the operator has closed the fence": ([primary(0, 1, 2, fence=99), replica(1, 0), replica(2, 0)], None),
    "a single member": ([primary(0, fence=0)], "g-0"),
    "without a fence the newer one wins": ([primary(0, fence=0), primary(1, fence=0, epoch=2)], "g-1"),
}


@pytest.mark.parametrize(("members", "expected"), CASES.values(), ids=CASES)
def test_only_a_primary_that_is_neither_fenced_nor_replaced_is_named(members, expected):
    for order in (members, members[::-1]):
        found = serving_primary(order)
        assert (found and found.name) == expected


def test_a_failover_and_the_return_of_the_old_primary_are_announced():
    first = Roles(primary(0), (replica(1, 0), replica(2, 0)))
    second, third = Roles(primary(1), ()), Roles(primary(1), (replica(0, 1),))
    events = Describer(SETTINGS, is_secure=False).events
    assert list(events(first, second)) == [
        (b"+switch-master", "mymaster ip-0 6379 ip-1 6379"),
        (b"+sdown", "slave ip-2:6379 ip-2 6379 @ mymaster ip-1 6379"),
    ]
    assert list(events(second, third)) == [(b"+slave", "slave ip-0:6379 ip-0 6379 @ mymaster ip-1 6379")]
