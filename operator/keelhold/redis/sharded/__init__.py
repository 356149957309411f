"""Runs the RedisCluster kind. docs/sharding.md explains the design.

Each shard is a Redis object, which `keelhold.redis.replicated` reconciles and whose failover loop chooses its primary.
This package adds what concerns all shards:

- `reconciler` creates the shards, and the Secrets and Services that they share.
- `coordinator` introduces the members to each other, gives each primary its hash slots, and moves slots.
- `planner` makes the coordinator's decisions, and is pure.
"""
