"""Tests the command line on a running RedisCluster. The tests share one cluster, and each leaves it healthy.

No kubelet serves exec or logs here, so the tests of `shell` and `logs` check the kubectl command that these start.
"""

import json
import logging
import os
import subprocess
import tarfile

import pytest
import yaml

from hack.testkit.group import Group
from hack.testkit.sharded import Sharded
from hack.toolchain import tools
from keelhold.cli import completion
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import uid_of
from tests.support.cli import invoke, printed_status

MEMBERS = ["shop.0-0", "shop.0-1", "shop.1-0", "shop.1-1"]


@pytest.fixture(scope="module")
def shop(kube, namespace, node, operator):
    cluster = Sharded(kube, namespace, "shop").create(shards=2, size=2)
    Group(kube, namespace, "plain").create(paused=True)
    yield cluster.wait_until_ready()
    cluster.delete()


@pytest.fixture
def kubectl_line(shop, tmp_path, monkeypatch):
    """Returns a function that runs a command, and returns the words of the kubectl command that would replace it."""
    (tmp_path / "kubectl").write_text("#!/bin/sh\ncat >/dev/null\n")
    (tmp_path / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    started = []
    monkeypatch.setattr(os, "execv", lambda _program, words: started.append(words))

    def run(*words):
        result = invoke(shop, *words)
        assert result.exit_code == 0, result.output
        return started.pop()

    return run


def test_status_shows_the_shards_and_lists_the_cluster_once(shop):
    shown = printed_status(shop)
    assert "Healthy Accepting writes." in shown
    assert f"shop.1 Healthy {shop.shard(1).primary} 2/2" in shown
    assert ("8192 0-8191" in shown, "8192 8192-16383" in shown) == (True, True)
    assert "Shard of the RedisCluster shop Slots 0-8191" in printed_status(shop.shard(0))
    assert "shop Healthy 2/2 shards 4/4 off" in " ".join(invoke(shop, "status").output.split())

    plain, cluster = json.loads(invoke(shop, "status", "-o", "json").stdout)["items"]
    assert (plain["kind"], cluster["kind"], plain.keys() - cluster.keys()) == ("Redis", "RedisCluster", set())
    assert [member["name"] for member in cluster["members"]] == MEMBERS
    assert invoke(shop, "status", "rediscluster/shop").exit_code == 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("status shob", "did you mean shop?"),
        ("status redis/shop", "there is no Redis 'shop'"),
        ("switchover shop", "name a shard, such as shop.0"),
        ("switchover shop shop.7-0", "Its shards are shop.0, shop.1"),
        ("switchover shop 1-5", "shop.1 has no member 'shop.1-5'"),
        ("promote shop shop.1-0 --force --yes", "no promotion is needed"),
        ("restart shop.0", "restart shop"),
        ("reshard shop.0 --shards 3", "run this command on its RedisCluster, shop"),
        ("reshard plain --shards 3", "plain is a Redis, which has no shards"),
        ("reshard shop --shards 33", "32"),
        ("restore plain --shards 3 --backup absent", "there is no RedisBackup 'absent'"),
        ("port-forward shop", "forward to one shard, such as shop.0"),
    ],
)
def test_a_command_that_cannot_work_says_what_to_do(shop, words, said):
    result = invoke(shop, *words.split())
    assert (result.exit_code, said in result.stderr) == (1, True), result.output


def test_completion_offers_clusters_shards_and_members(shop):
    given = {"kubeconfig": str(shop.kube.kubeconfig), "namespace": shop.namespace, "name": "shop"}
    try:
        assert completion.matching(given, "s", completion.redis_names) == ["shop", "shop.0", "shop.1"]
        assert completion.matching(given, "", completion.cluster_names) == ["shop"]
        assert completion.matching(given, "", completion.member_names) == MEMBERS
    finally:
        logging.disable(logging.NOTSET)


def test_the_shell_follows_redirections(shop, kubectl_line):
    assert shop.shard(0).primary in kubectl_line("shell", "shop")
    assert "shop.1-1" in kubectl_line("shell", "shop", "shop.1-1")
    words = kubectl_line("shell", "shop", "shop.1")
    assert shop.shard(1).primary in words
    program, *flags = words[words.index("valkey-cli") :]
    client = [tools.VALKEY.ensure() / "bin" / program, *flags, "-h", shop.shard(1).address_of(shop.shard(1).primary)]
    for key in ("a", "b"):  # They are in different shards.
        subprocess.run([*client, "set", key, "typed"], env={"REDISCLI_AUTH": shop.password}, check=True)
    assert shop.client().mget_nonatomic("a", "b") == ["typed", "typed"]


def test_logs_cover_the_cluster_a_shard_or_a_member(shop, kubectl_line):
    def selected(*words):
        (selector,) = (word for word in kubectl_line("logs", *words) if word.startswith("--selector="))
        return [pod["metadata"]["name"] for pod in shop.kube.list(POD, shop.namespace, selector.partition("=")[2])]

    assert selected("shop") == MEMBERS
    assert selected("shop", "shop.1") == selected("shop.1") == MEMBERS[2:]
    assert "shop.1-0" in kubectl_line("logs", "shop", "1-0")


def test_a_report_about_a_shard_covers_its_cluster(shop, tmp_path):
    assert invoke(shop, "report", "shop.1", f"--file={tmp_path / 'report.tar.gz'}").exit_code == 0
    with tarfile.open(tmp_path / "report.tar.gz") as archive:
        files = {each.name.partition("/")[2]: archive.extractfile(each).read().decode() for each in archive}

    def listed(plural):
        return sorted(body["metadata"]["name"] for body in yaml.safe_load(files[f"objects/{plural}.yaml"]))

    assert (listed("redisclusters"), listed("redises")) == (["shop"], ["shop.0", "shop.1"])
    assert listed("pods") == listed("persistentvolumeclaims") == MEMBERS
    assert listed("services") == ["shop-cluster", "shop-members"]
    assert shop.password not in str(files)


def test_a_switchover_changes_the_primary_of_one_shard(shop):
    unchanged, (replica,) = shop.shard(0).primary, shop.shard(1).replicas
    result = invoke(shop, "switchover", "shop", "shop.1")
    assert result.stdout.startswith(f"{replica} is now the primary of shop.1"), result.output
    assert [shard.primary for shard in shop.wait_until_ready().shards()] == [unchanged, replica]


def test_reshard_returns_once_the_slots_have_moved(shop):
    result = invoke(shop, "reshard", "shop", "--shards=1")
    assert result.stdout.startswith("shop has 1 shard, and every slot is in its place."), result.output
    assert (shop.slot_counts(), shop.shard(1).body()) == ([16384], None)
    shop.wait_until_ready()


def test_restart_returns_once_every_pod_is_new(shop):
    before = set(map(uid_of, shop.children(POD).values()))
    result = invoke(shop, "restart", "shop")
    assert result.stdout == "Every member of shop has restarted.\n", result.output
    after = set(map(uid_of, shop.children(POD).values()))
    assert (len(after), after & before) == (2 * shop.status("shardCount"), set())
