"""The benchmarks of silent nodes and of heavy load, which `make bench` runs when they are named in `--trials`."""

import statistics
import subprocess
import time
from contextlib import ExitStack, suppress

from redis import RedisError

from hack.group import Group
from hack.handle import eventually
from hack.products import OPERATOR, leading_pod
from hack.shell import ToolError
from hack.targets import LocalCluster
from hack.tools import program
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import dig

# TIME stands still inside a script, so the length is set by counting.
_BLOCK = "for _ = 1, tonumber(ARGV[1]) do end"
_BLOCK_SECONDS = 2
_BETWEEN_BLOCKS = 3


def silent_nodes(group: Group, rounds: int) -> int:
    """Prints each outage, and returns how many confirmed writes were lost."""
    lost, cluster = 0, LocalCluster()
    for fault in ("frozen", "cut_off"):
        for with_leader in (False, True):
            outages = []
            for _ in range(rounds):
                node = _place_primary(group, with_leader)
                old, epoch = group.primary, group.epoch
                with group.writer() as writer:
                    writer.wait_for_writes(500)
                    with getattr(cluster, fault)(node):
                        eventually(lambda was=old: group.routed_to() != was, "the Service to move")  # type: ignore[misc]
                        writer.wait_for_writes()
                group.wait_until_ready(after_epoch=epoch)
                result = writer.result()
                outages.append(result.longest_outage)
                lost += result.lost_confirmed
            title = f"{group.name}, node {fault.replace('_', ' ')}{', with the leader' * with_leader}:"
            print(title, *(f"{outage:.1f} s" for outage in outages), flush=True)
    return lost


def _place_primary(group: Group, with_leader: bool) -> str:
    node = dig(group.kube.get(POD, OPERATOR.namespace, leading_pod(group.kube)), "spec", "nodeName")
    member = next(m for m in group.status("members") if (m["node"] == node) == with_leader)
    if member["name"] != group.primary:
        epoch = group.epoch
        group.switch_over(member["name"])
        group.wait_until_ready(after_epoch=epoch)
    return str(member["node"])


def heavy_load(group: Group, minutes: float) -> int:
    """Saturates the primary, and blocks it for 2 s in every 5. Returns how many failovers that caused."""
    epoch, address = group.epoch, group.service_address()
    client, count, blocks = group.client(address), 10**7, list[float]()
    # A user with no password, since the load generator takes one only on its command line.
    group.admin(group.primary).execute_command("ACL", "SETUSER", "load", "on", "nopass", "~*", "+@all")
    flags = ("-h", address, "--user", "load", "-a", "any", "-t", "set,get", "-r", "100000", "-d", "100", "-P", "16")
    command = [str(program("valkey-benchmark")), *flags, "-n", "200000", "-l"]
    deadline, refusals = time.monotonic() + minutes * 60, -1
    with ExitStack() as stack, suppress(RedisError):  # A failover closes the connection.
        load = None
        while time.monotonic() < deadline and group.epoch == epoch:
            if load is None or load.poll() is not None:  # It ends at the first error.
                load, refusals = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)), refusals + 1
                stack.callback(load.kill)
            began = time.monotonic()
            client.eval_ro(_BLOCK, 0, str(count))
            blocks.append(time.monotonic() - began)
            count = int(count * min(_BLOCK_SECONDS / blocks[-1], 2))
            time.sleep(_BETWEEN_BLOCKS)
    if failovers := group.wait_until_ready().epoch - epoch:
        print(f"{group.name}: a failover after {len(blocks)} blocks")
        return failovers
    if time.monotonic() < deadline:
        raise ToolError("the blocking command failed, with no failover")
    writes, rewrites = client.info("commandstats")["cmdstat_set"]["calls"], client.info()["aof_rewrites"]
    print(
        f"{group.name}: no failover; {len(blocks)} blocks, with a median of {statistics.median(blocks):.1f} s and at "
        f"most {max(blocks):.1f} s; {writes:,} writes, {refusals} errors, {rewrites} rewrites"
    )
    return 0
