"""Writes through redis-py's Sentinel client. `writers.py` describes the output."""

import itertools
import os
import sys
import time

from redis import RedisError, Sentinel

options = {"password": os.environ["PASSWORD"], "socket_timeout": 3}
primary = Sentinel([(os.environ["SENTINEL_HOST"], 26379)], sentinel_kwargs=options, **options).master_for("mymaster")
for number in itertools.count():
    key = f"{os.environ['PREFIX']}{number}"
    try:
        _, replicas, exists = primary.pipeline(transaction=False).set(key, 1).wait(1, 1000).exists(key).execute()
        print(number, str(replicas >= 1 and exists == 1).lower(), flush=True)
    except RedisError as error:
        print(repr(error), file=sys.stderr, flush=True)
    time.sleep(0.02)
