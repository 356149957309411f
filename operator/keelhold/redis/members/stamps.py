"""The stamp's stored form: the return value of a function.

A function travels with the data through replication, the log, a rewrite and a full sync. Unlike a key it
survives FLUSHALL, stays out of users' sight, and can be read from a member with no role.
"""

from keelhold.redis.members.connection import Words
from keelhold.redis.planner.observation import Stamp
from keelhold.replies import STAMP_FUNCTION, stamp_parts

READ: Words = ("FCALL_RO", STAMP_FUNCTION, 0)


def write(stamp: Stamp) -> Words:
    text = f"1:{stamp.history}:{stamp.epoch}:{stamp.seq}"
    if not stamp_parts(text):
        raise ValueError(f"{text!r} is not a stamp")
    library = (
        "#!lua name=keelhold\n"
        f"redis.register_function{{function_name='{STAMP_FUNCTION}', flags={{'no-writes', 'allow-stale'}}, "
        f"callback=function() return '{text}' end}}"
    )
    return "FUNCTION", "LOAD", "REPLACE", library


def parse(reply: object) -> Stamp | None:
    return Stamp(*parts) if (parts := stamp_parts(reply)) else None
