"""Computes the Prometheus metrics of each RedisCluster at each scrape, from the cached objects' status.

A shard is a Redis, so `GroupCollector` covers the shards and their members. It also exports the metrics of a cluster's
certificate and backups, under the same names as for a Redis.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from keelhold.api.base import Json
from keelhold.api.cluster import RedisCluster
from keelhold.api.redis import Redis
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.servers.states import FeatureStates
from keelhold.redis.stored import StoredRedis
from keelhold.resp.slots import NO_SLOTS, SLOT_COUNT, Slots
from keelhold.runtime.cache import Cache
from keelhold.runtime.objects import Key, condition_of, dig

_LABELS = ("namespace", "rediscluster")
_GAUGES = {
    "desired_shards": "The number of shards that spec.shards asks for.",
    "ready_shards": "The number of shards whose Ready condition is true.",
    "unserved_slots": "The number of hash slots that have no primary which accepts writes.",
    "slots_to_move": "The number of hash slots that have yet to reach their new shard.",
    "resharding_held": "1 if a change of spec.shards cannot go on until someone acts.",
}
_HOLDS = (Reason.RESHARDING_HELD, Reason.SLOT_TOO_LARGE)


class ClusterCollector(Collector):
    """Collects the metrics of all RedisClusters. It runs in the scrape's thread, and validates no object."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def collect(self) -> Iterator[Metric]:
        families = {
            name: GaugeMetricFamily(f"keelhold_rediscluster_{name}", text, labels=_LABELS)
            for name, text in _GAUGES.items()
        }
        shard_slots = GaugeMetricFamily(
            "keelhold_rediscluster_shard_slots",
            "The number of hash slots of the shard in the redis label, including any that are moving to or from it.",
            labels=[*_LABELS, "redis"],
        )
        shards = self._shards_by_cluster()
        for key in self._cache.keys(RedisCluster.kind):
            if (cluster := self._cache.get(RedisCluster.kind, key)) is None:
                continue
            served = NO_SLOTS
            for shard in shards[key]:
                slots = _slots_of(shard)
                shard_slots.add_metric([*key, shard.name], len(slots))
                served |= slots if shard.is_available else NO_SLOTS
            for name, value in _values(cluster, served).items():
                families[name].add_metric(key, value)
        yield from (*families.values(), shard_slots)

    def _shards_by_cluster(self) -> defaultdict[Key, list[StoredRedis]]:
        shards = defaultdict(list)
        for key in self._cache.keys(Redis.kind):
            if names.is_shard(key.name) and (body := self._cache.get(Redis.kind, key)):
                shards[Key(key.namespace, names.owner_of(key.name))].append(StoredRedis(body))
        return shards


def cluster_states(cache: Cache, states_of: Callable[[Json], FeatureStates | None]) -> dict[Key, FeatureStates]:
    """Returns the state of each cluster's features, for `GroupCollector`."""
    bodies = (cache.get(RedisCluster.kind, key) for key in cache.keys(RedisCluster.kind))
    return {Key.of(body): states for body in bodies if body and (states := states_of(body))}


def _values(cluster: Json, served: Slots) -> dict[str, int]:
    resharding = dig(cluster, "status", "resharding", default={})
    values = {
        "desired_shards": cluster["spec"]["shards"],
        "ready_shards": dig(cluster, "status", "readyShards", default=0),
        "slots_to_move": resharding.get("totalSlots", 0) - resharding.get("movedSlots", 0),
        "resharding_held": condition_of(cluster, "Ready").get("reason") in _HOLDS,
    }
    return values if dig(cluster, "spec", "hibernated") else values | {"unserved_slots": SLOT_COUNT - len(served)}


def _slots_of(shard: StoredRedis) -> Slots:
    record = dig(shard.body, "status", "roles", "slots", default={})
    try:
        return Slots.union(Slots.parse(record.get(part, "")) for part in ("owned", "leaving", "arriving"))
    except ValueError:
        return NO_SLOTS  # One edited status must not fail the scrape for every object.
