"""Tests the everyday life of a RedisCluster on real nodes: a failover, a new shard, TLS, users and drains."""

from functools import partial

import pytest
import redis
import yaml

from e2e.cluster_clients.writers import LIBRARIES, keeping_writes, libraries_writing
from e2e.policies import Peer, is_allowed, recording
from e2e.shards import SecureService, assert_whole, member_on, uids_of, wait_for_every_shard, wait_for_new_pods, writing
from hack.infra.products import OPERATOR
from hack.testkit.handle import Handle, eventually
from hack.toolchain.shell import ROOT
from keelhold.api.user import RedisUser
from keelhold.redis import names
from keelhold.runtime.kinds import NETWORK_POLICY, POD


def test_a_cluster_forms_fails_over_and_gains_a_shard_under_load(sharded, cluster, engine):
    assert_whole(sharded.create(shards=2, size=3, engine=engine))
    first = sharded.shard(0)
    with writing(sharded):
        epoch = first.epoch
        cluster.kill(sharded.namespace, first.primary)
        first.wait_until_ready(after_epoch=epoch)
    with writing(sharded, is_planned=True):
        sharded.edit(shards=3)
    eventually(lambda: "Resharded" in sharded.event_reasons(), "the Event")


@pytest.mark.full
@pytest.mark.timeout(900)
def test_tls_a_user_and_network_policies_through_a_kill_and_a_new_shard(new_handle, cluster, kube, engine, tmp_path):
    shop = new_handle(partial(SecureService, name="shop"))
    first, user = shop.shard(0), Handle(kube, shop.namespace, "app", RedisUser.kind)
    policy = {"enabled": True, "from": [{"podSelector": {"matchLabels": {"app": "web"}}}]}
    rules = [*(f"~{library}:*" for library in LIBRARIES), "+@all", "-@dangerous"]
    with recording(cluster, kube) as connections:
        assert_whole(shop.create(shards=2, size=3, engine=engine, tls={"enabled": True}, networkPolicy=policy))
        user.create(redisRef={"kind": "RedisCluster", "name": shop.name}, rules=rules)
        kube.kubectl("wait", "redisuser/app", "-n", shop.namespace, "--for=condition=Ready", "--timeout=2m")
        with libraries_writing(shop, tmp_path, secret := user.status("secretName")) as writers:
            with keeping_writes(shop, writers, "a kill", is_planned=False):
                epoch = first.epoch
                cluster.kill(shop.namespace, first.primary)
                first.wait_until_ready(after_epoch=epoch)
                assert_whole(shop)
            with keeping_writes(shop, writers, "a new shard", is_planned=True):
                shop.edit(shards=3)
                assert_whole(shop)

    with shop.client() as client:
        hosts = {node.host for node in client.get_nodes()}
    assert hosts == {f"{names.hostname(pod)}.shop-members.{shop.namespace}.svc" for pod in shop.children(POD)}
    for host in hosts:
        with pytest.raises(redis.exceptions.NoPermissionError):
            first.client(host, secret).get("another application's key")
        with pytest.raises(redis.ConnectionError):
            first.client(host, port=names.PORT, tls=None).ping()

    own = yaml.safe_load((ROOT / "config/network-policy/policy.yaml").read_text())
    policies = [*kube.list(NETWORK_POLICY, shop.namespace), own | {"metadata": {"namespace": OPERATOR.namespace}}]
    allows = partial(is_allowed, policies, {shop.namespace, OPERATOR.namespace})
    between_shards = set()
    for source, target, protocol, port in connections:
        # The connections of this test and of the kubelets come from no pod.
        if source.namespace == shop.namespace or (source.namespace and target.namespace == shop.namespace):
            assert allows(source, target, protocol, port), (source, target, port)
            if len({peer.labels.get(names.GROUP_LABEL) for peer in (source, target)} - {None}) == 2:
                between_shards.add(port)
    assert between_shards == {names.BUS_PORT, names.TLS_PORT}

    member = Peer("10.0.0.1", shop.namespace, shop.child(POD, "shop.2-0")["metadata"]["labels"])
    web, stranger = Peer("10.0.0.2", shop.namespace, {"app": "web"}), Peer("10.0.0.3", shop.namespace)
    namesake = member._replace(namespace="elsewhere")
    policies.append({"metadata": {"namespace": shop.namespace}, "spec": {"podSelector": {}, "egress": [{}]}})
    assert [allows(peer, member, "TCP", names.TLS_PORT) for peer in (web, stranger, namesake)] == [True, False, False]
    assert not any(allows(peer, member, "TCP", names.BUS_PORT) for peer in (web, stranger, namesake))


def hosts_of_primaries(sharded):
    primaries = sharded.kube.list(POD, sharded.namespace, f"{names.ROLE_LABEL}=primary")
    return sorted(pod["spec"]["nodeName"] for pod in primaries)


@pytest.mark.full
@pytest.mark.timeout(900)
def test_a_drain_loses_no_write_and_the_primaries_spread_over_the_nodes_again(sharded, cluster, kube):
    def wait_until_spread():
        eventually(lambda: hosts_of_primaries(sharded) == sorted(cluster.nodes), "one primary on each node", 240)
        sharded.wait_until_ready()

    assert_whole(sharded.create(shards=3, size=3))
    for shard in sharded.shards():
        assert sorted(pod["spec"]["nodeName"] for pod in shard.children(POD).values()) == sorted(cluster.nodes)
    host = cluster.nodes[0]
    evicted = uids_of(sharded, *(member_on(shard, host) for shard in sharded.shards()))
    with writing(sharded, is_planned=True) as writer:
        wait_until_spread()
        try:
            kube.kubectl("drain", host, "--delete-emptydir-data", "--ignore-daemonsets", "--timeout=150s")
            wait_for_every_shard(writer)
            assert host not in hosts_of_primaries(sharded)
        finally:
            kube.kubectl("uncordon", host)
        wait_for_new_pods(sharded, evicted)
        wait_until_spread()
    assert not any("FailedOver" in shard.event_reasons() for shard in sharded.shards())
