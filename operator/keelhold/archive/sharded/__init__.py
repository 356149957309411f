"""Backs up a RedisCluster, verifies that backup, and restores one shard from any number of source shards.

Each shard is archived by the same sidecar as a Redis. The slot marker in each shard's data says whose copy of a key
counts, so nothing here needs the operator's record of the slots.
"""
