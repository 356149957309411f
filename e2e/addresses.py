"""Decides which IP addresses a node of the local cluster gives to its next pods."""

import ipaddress
from contextlib import contextmanager, suppress

from hack.deploy.targets import LocalCluster, Unsupported
from hack.localcluster.layout import node_named


@contextmanager
def only_addresses(cluster, host, addresses):
    """Makes the node give new pods only these addresses during the block, by reserving all its other free ones."""
    if not isinstance(cluster, LocalCluster):
        raise Unsupported(f"{cluster.title} cannot choose the address of a pod")
    node, reserved = node_named(host), []
    try:
        for address in set(map(str, ipaddress.ip_network(node.pod_network).hosts())) - set(addresses):
            # The host-local plugin has one file for each address that is in use.
            with suppress(FileExistsError):
                (file := node.var_lib / "cni/networks/pods" / address).touch(exist_ok=False)
                reserved.append(file)
        yield
    finally:
        for file in reserved:
            file.unlink()
