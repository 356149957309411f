"""A Redis whose status someone has damaged can still be deleted, and does not disturb the other objects."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from pydantic import ValidationError

from keelhold.redis.replicated.deletion import finalize_redis
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.outcome import Done
from keelhold.runtime.reconciler import Attempt

DAMAGED = {
    "metadata": {"name": "shop", "namespace": "prod", "uid": "1", "finalizers": []},
    "spec": {"size": 99},
    "status": {"backup": {"id": "ab", "lastSuccessTime": "yesterday"}, "roles": {"history": "ab", "size": 0}},
}


async def test_the_finalizer_does_not_need_a_valid_status():
    with pytest.raises(ValidationError):
        assert StoredRedis(DAMAGED).status
    children = SimpleNamespace(cached=lambda *_: None, refresh=AsyncMock())
    assert (
        await finalize_redis(SimpleNamespace(children=lambda *_: children), None, Attempt(DAMAGED, children)) == Done()
    )


@pytest.mark.parametrize(
    ("roles", "is_changing"),
    [
        (None, False),
        ({"epoch": 1}, False),
        ({"epoch": 1, "electing": True}, True),
        ({"epoch": 2, "confirmed": {"epoch": 1}}, True),
        ({"epoch": 2, "confirmed": {"epoch": 2}}, False),
    ],
)
def test_a_change_of_primary_lasts_until_its_stamp_is_confirmed(roles, is_changing):
    assert StoredRedis({"status": {"roles": roles}}).is_changing_primary == is_changing
