"""Backups, log shipping and restores. This runs in Jobs and in the members' sidecar, and knows nothing of Kubernetes.

It imports little, since every member of a group carries a copy in memory.
"""
