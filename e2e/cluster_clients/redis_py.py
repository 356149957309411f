"""Writes through redis-py's cluster client. `writers.py` describes the output."""

import itertools
import os
import sys
import time

from redis import RedisCluster, RedisError
from redis.exceptions import RedisClusterException

ERRORS = (RedisError, RedisClusterException)

options = {"username": os.environ["USERNAME"], "password": os.environ["PASSWORD"], "socket_timeout": 3}
if authority := os.environ["CA"]:
    options |= {"ssl": True, "ssl_ca_data": authority, "ssl_check_hostname": True}
cluster = RedisCluster(os.environ["HOST"], int(os.environ["PORT"]), **options)


def is_confirmed(key):
    try:
        pipeline = cluster.get_redis_connection(cluster.get_node_from_key(key)).pipeline(transaction=False)
        _, replicas, exists = pipeline.set(key, 1, xx=True).wait(1, 1000).exists(key).execute()
    except ERRORS as error:
        print(f"WAIT: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
        return False
    return replicas >= 1 and exists == 1


for number in itertools.count():
    key = f"{os.environ['PREFIX']}{number}"
    try:
        cluster.set(key, 1)
        print(number, str(is_confirmed(key)).lower(), flush=True)
    except ERRORS as error:
        print(f"SET: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    time.sleep(0.02)
