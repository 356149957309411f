"""Decides whether a group has recovered from a fault."""

from hack.testkit.group import Group
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import dig, is_deleting

RECOVERY_SECONDS = 300


def replicates(group: Group) -> bool:
    """True if the servers themselves report one primary with two replicas. Status can date from before the fault."""
    pods = group.children(POD)
    if len(pods) != 3 or any(is_deleting(pod) or not dig(pod, "status", "podIP") for pod in pods.values()):
        return False
    clients = [group.client(pod["status"]["podIP"]) for pod in pods.values()]
    primaries = [info for client in clients if client.ping() and (info := client.info())["role"] == "master"]
    return [info["connected_slaves"] for info in primaries] == [2]
