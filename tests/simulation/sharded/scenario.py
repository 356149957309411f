"""Derives from a seed the cluster that a run starts with, and the kinds of events that the cluster then meets."""

import random
from dataclasses import dataclass
from typing import NamedTuple, Self

from tests.simulation.sharded import events


class Layout(NamedTuple):
    """The cluster at the start of a run."""

    shards: int
    size: int = 3
    persistent: bool = True
    mode: str = "Quorum"
    is_valkey: bool = True


@dataclass(frozen=True)
class Scenario:
    """The settings of one run. The chances have the same meaning as for a single group."""

    seed: int
    layout: Layout
    most_shards: int = 2
    events: tuple = ()
    event_chance: float = 0.0
    lag_chance: float = 0.0
    stall_chance: float = 0.0
    delay_chance: float = 0.0
    """The chance that a packet on the cluster bus takes seconds."""
    ping_seconds: float = 0.3
    largest_move: int = 16384
    batch_slots: int = 4096
    aims: tuple = ()
    """Pairs of one of `events.MOMENTS` and one of `events.PRIMARY_FAULTS`, which strike in this order."""
    storm_ticks: int = 100
    starts_formed: bool = True
    first_change_tick: int = 0
    """The tick of the storm in which `spec.shards` first changes."""

    @classmethod
    def aimed(cls, seed, shards, kinds, aims) -> Self:
        """Returns a scenario of one or two lagging shards that meet only these faults, so that a search ends soon."""
        dice = random.Random(f"aimed scenario {seed}")
        return cls(
            seed=seed,
            layout=Layout(shards=shards, is_valkey=dice.random() < 0.5),
            events=kinds,
            event_chance=dice.choice((0.02, 0.08)) if kinds else 0.0,
            lag_chance=dice.choice((0.3, 0.8)),
            stall_chance=dice.choice((0.02, 0.15)),
            delay_chance=dice.choice((0.05, 0.5)),
            ping_seconds=dice.choice((0.3, 2, 7)),
            largest_move=dice.choice((4096, 16384)),
            aims=aims,
        )

    @classmethod
    def of(cls, seed) -> Self:
        dice = random.Random(f"sharded scenario {seed}")
        most_shards = dice.choices((2, 3, 4), (70, 28, 2))[0]
        layout = Layout(
            shards=dice.randint(1, most_shards),
            size=dice.choices((1, 2, 3, 5), (8, 6, 84, 2))[0],
            persistent=dice.random() < 0.85,
            mode="Available" if dice.random() < 0.06 else "Quorum",
            is_valkey=dice.random() < 0.5,
        )
        kinds = dice.choice((events.MEMBER_FAULTS, events.PLANNED, *[events.MEMBER_FAULTS + events.PLANNED] * 2))
        # Each seed leaves some kinds of event out, so that the others coincide more often.
        chosen = tuple(event for event in kinds + events.OPERATOR_FAULTS if dice.random() < 0.6)
        aims = 0 if kinds == events.PLANNED else dice.choice((0, 1, 1, 2))
        return cls(
            seed=seed,
            layout=layout,
            most_shards=most_shards,
            events=chosen or kinds,
            event_chance=dice.choice((0.01, 0.02, 0.04)),
            lag_chance=dice.choice((0.0, 0.3, 0.7)),
            stall_chance=dice.choice((0.0, 0.02, 0.05)),
            delay_chance=dice.choice((0.0, 0.05, 0.3)),
            ping_seconds=dice.choice((0.3, 2, 7)),
            largest_move=dice.choices((2048, 4096, 16384), (2, 10, 88))[0],
            batch_slots=dice.choice((2048, 4096)),
            aims=tuple((dice.choice(events.MOMENTS), dice.choice(events.PRIMARY_FAULTS)) for _ in range(aims)),
            starts_formed=dice.random() < 0.95,
            first_change_tick=dice.choice((0, 0, 0, 0, 0, 20)),
        )
