"""Connects the RedisCluster kind to backups, the continuous archive and restores.

The cluster has the schedule, retention and the RedisBackups. Each shard archives and restores its own data.
"""
