"""Runs one task for each RedisCluster, which observes all shards, asks the cluster's planner, and executes its plan.

It works beside the shards' failover loops and over their connections. A failover never waits for it, except in a shard
whose slots are moving.
"""
