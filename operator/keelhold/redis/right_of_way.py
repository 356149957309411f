"""Keeps the reconciler's writes from competing with those of a change of primary, which clients wait for."""

import math

from keelhold.redis.planner import steps

# The reconciler relabels pods when it hears of a change. If that reached kube-proxy before the Service's
# move did, the move would wait a second for the next sync.
PUBLISH_DELAY = 0.3
# So that changes which never end, or follow each other, cannot starve the reconciler.
_LONGEST, _SHORTEST_BREAK = 3.0, 1.0


class RightOfWay:
    def __init__(self) -> None:
        self.ends = -math.inf

    def follow(self, plan: steps.Plan, now: float) -> bool:
        """It begins with an election, and ends once there is nothing to do. Returns whether its end has moved."""
        before = self.ends
        saved = (step.record for chain in plan.chains for step in chain if isinstance(step, steps.Save))
        if not plan.chains:
            self.ends = min(self.ends, now + PUBLISH_DELAY)
        elif now > self.ends + _SHORTEST_BREAK and any(record.electing and record.bootstrapped for record in saved):
            self.ends = now + _LONGEST
        return self.ends != before
