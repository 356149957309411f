"""Measures a RedisCluster's failover and resharding. The baseline is the same image in stock cluster mode."""

import os
import random
import secrets
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import redis

from hack.bench.lab import Lab, show
from hack.bench.outages import recreate_pod
from hack.bench.report import Baseline, Row
from hack.bench.stock_cluster import StockCluster
from hack.testkit.handle import eventually
from hack.testkit.sharded import Sharded
from hack.testkit.writer import RedirectedWriter

_SHARDS = 3
_MEGABYTES = 1000  # Half of this moves to the second shard.
_VALUE_BYTES = 1000
_CLIENTS = 4
_REST_SECONDS = 10
_TIMEOUT_SECONDS = 900


class _Move(NamedTuple):
    seconds: float
    rate: float
    """The writes a second during the move."""
    rate_at_rest: float
    longest_wait: float


def shard_kill(lab: Lab) -> Iterator[Row]:
    """Measures the outage after SIGKILL to the primary of one shard."""
    for engine in lab.engines:
        with _cluster(lab, engine, shards=_SHARDS) as sharded:
            (ours,) = lab.medians(lab.rounds, {sharded.name: partial(_kill, lab, sharded)})
            for seconds in (1, 5):
                with _stock(lab, sharded, seconds) as stock:
                    stock.start(_SHARDS)
                    outages = [_kill_in_stock(lab, stock, shard) for shard in range(_SHARDS)]
                show(title := f"Stock cluster mode, node timeout {seconds} s", outages)
                measure = f"Write outage when a shard's primary is killed, {engine}"
                yield Row(measure, ours.value, "s", Baseline(title, statistics.median(outages)))


def reshard(lab: Lab) -> Iterator[Row]:
    """Measures the move of half of 1 GB to a second shard, under load."""
    for engine in lab.engines:
        room = {"resources": {"limits": {"memory": "4Gi"}}, "persistence": {"size": "8Gi"}}
        with _cluster(lab, engine, shards=1, **room) as sharded:
            ours = _reshard(lab, sharded)
            (switchover,) = lab.medians(lab.slow_rounds, {"a switchover": partial(_switch_over, lab, sharded)})
            sharded.edit(hibernated=True)
            sharded.wait_for("Hibernated")
            with _stock(lab, sharded, 15) as stock:
                theirs = _rebalance(lab, stock)
        rival = "`valkey-cli --cluster rebalance`"
        yield Row(f"Time to move 500 MB to a new shard, {engine}", ours.seconds, "s", Baseline(rival, theirs.seconds))
        for title, move in (("that move", ours), (rival, theirs)):
            at_rest = Baseline("The same cluster at rest", move.rate_at_rest)
            yield Row(f"Writes during {title}, {engine}", move.rate, "a second", at_rest)
        for baseline in (Baseline("Two switchovers", 2 * switchover.value), Baseline(rival, theirs.longest_wait)):
            yield Row(f"Longest wait of a write during that move, {engine}", ours.longest_wait, "s", baseline)


@contextmanager
def _cluster(lab: Lab, engine: str, **spec: Any) -> Iterator[Sharded]:
    with lab.namespace() as namespace:
        yield Sharded(lab.kube, namespace, engine.lower()).create(size=3, engine=engine, **spec).wait_until_ready()


@contextmanager
def _stock(lab: Lab, beside: Sharded, node_timeout: float) -> Iterator[StockCluster]:
    name, image = f"stock-{secrets.token_hex(2)}", beside.shard(0).status("image")
    stock = StockCluster(lab.kube, beside.namespace, name, image, lab.cluster.nodes, node_timeout=node_timeout)
    try:
        yield stock
    finally:
        stock.remove()


def _outage_of(writer: RedirectedWriter, event: Callable[[], object]) -> float:
    with writer:
        writer.wait_for_writes()
        event()
        writer.wait_for_writes()
    return writer.longest_outage()


def _kill(lab: Lab, sharded: Sharded) -> float:
    shard, writer = random.choice(sharded.shards()), sharded.writer()
    victim, epoch = shard.primary, shard.epoch
    outage = _outage_of(writer, partial(os.kill, lab.cluster.pid_of(shard.namespace, victim), signal.SIGKILL))
    recreate_pod(shard, victim)
    shard.wait_until_ready(after_epoch=epoch)
    lab.expect_none(writer.result().lost_confirmed, "confirmed writes were lost in a kill")
    return outage


def _kill_in_stock(lab: Lab, stock: StockCluster, shard: int) -> float:
    pid = lab.cluster.pid_of(stock.namespace, stock.pod_of(shard))
    return _outage_of(stock.writer(), partial(os.kill, pid, signal.SIGKILL))


def _switch_over(lab: Lab, sharded: Sharded) -> float:
    shard, writer = sharded.shard(0), sharded.writer()
    request, epoch = {"keelhold.io/switchover": f"{shard.replicas[0]}@{secrets.token_hex(4)}"}, shard.epoch

    def switch_over() -> None:
        shard.annotate(dict(request))
        shard.wait_until_ready(after_epoch=epoch)

    outage = _outage_of(writer, switch_over)
    lab.expect_none(writer.result().lost_acknowledged, "acknowledged writes were lost in a switchover")
    return outage


def _reshard(lab: Lab, sharded: Sharded) -> _Move:
    """The new shard's pods start before the clock does, as they do for the baseline."""
    source, target = sharded.shard(0), sharded.shard(1)
    primary = source.address_of(source.primary)
    _fill(source.client(primary))

    def add_shard() -> None:
        sharded.edit(shards=2)
        eventually(lambda: target.status("roles", "slots", "arriving"), "the first move", pause=0.1)

    def wait_for_move() -> None:
        eventually(lambda: not sharded.status("resharding"), "the last move", _TIMEOUT_SECONDS, pause=0.5)

    return _move(lab, primary, sharded.password, add_shard, wait_for_move)


def _rebalance(lab: Lab, stock: StockCluster) -> _Move:
    primary = stock.start(1).shards[0][0]
    _fill(stock.client(primary))
    return _move(lab, primary, stock.password, stock.add_shard, stock.rebalance)


def _fill(primary: "redis.Redis") -> None:
    chance = random.Random(1)
    for number in range(_MEGABYTES):
        batch = primary.pipeline(transaction=False)
        for key in range(1_000_000 // _VALUE_BYTES):
            batch.set(f"key:{number}:{key}", chance.randbytes(_VALUE_BYTES // 2).hex())
        batch.execute()
    eventually(lambda: not primary.info("persistence")["aof_rewrite_in_progress"], "the AOF rewrite", _TIMEOUT_SECONDS)


def _move(lab: Lab, primary: str, password: str, add_shard: Callable[[], object], move: Callable[[], None]) -> _Move:
    """Measures `move` under load. The rate at rest is the mean of the rates before and after it."""
    writers = [RedirectedWriter(lambda: [primary], password, pause=0, limit=_TIMEOUT_SECONDS) for _ in range(_CLIENTS)]
    with ExitStack() as stack:
        for writer in writers:
            stack.enter_context(writer).wait_for_writes()
        before = _span(partial(time.sleep, _REST_SECONDS))
        add_shard()
        began, ended = during = _span(move)
        after = _span(partial(time.sleep, _REST_SECONDS))
    results, moments = [each.result() for each in writers], [at for each in writers for at in each.acknowledged_at()]
    lab.expect_none(sum(each.lost_acknowledged for each in results), "acknowledged writes were lost in a move")
    rates = [sum(start <= at < end for at in moments) / (end - start) for start, end in (before, during, after)]
    show("writes a second before, during and after the move", rates)
    longest = max(writer.longest_outage(began, ended) for writer in writers)
    return _Move(ended - began, rates[1], (rates[0] + rates[2]) / 2, longest)


def _span(action: Callable[[], object]) -> tuple[float, float]:
    began = time.monotonic()
    action()
    return began, time.monotonic()
