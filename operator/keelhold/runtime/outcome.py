"""How a reconcile ends. `conditions.py` turns that into status."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Done:
    """The world matches the spec."""

    reason: str = "Reconciled"
    message: str = ""
    again_after: float | None = None


@dataclass(frozen=True)
class Waiting:
    """Something else must happen first. Give `again_after` if no watched object will show it."""

    reason: str
    message: str
    again_after: float | None = None
    needs_attention: bool = False


@dataclass(frozen=True)
class Failed:
    """It may work next time, so it is tried again with back-off."""

    reason: str
    message: str


@dataclass(frozen=True)
class Stalled:
    """Only a change of the spec helps. Give `again_after` to keep the rest of status fresh."""

    reason: str
    message: str
    again_after: float | None = None


@dataclass(frozen=True)
class Undecided:
    """Too little is known yet to say. Status stays as it is, so that a restart writes nothing."""


Trouble = Waiting | Failed | Stalled
Outcome = Done | Trouble | Undecided


class Halt(Exception):
    """Ends a reconcile with an outcome, from any depth."""

    def __init__(self, outcome: Trouble) -> None:
        super().__init__(outcome.message)
        self.outcome = outcome
