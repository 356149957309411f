"""Works out which nodes the members of one RedisCluster have banned, because no command lists them.

CLUSTER FORGET bans a node for 60 s, and the members spread the ban by gossip. If that node is still running and meets
them again, each of them forgets it once more whenever it hears of the ban.
"""

from collections.abc import Iterable

from keelhold.redis.sharded.planner.observation import View

_BAN_SECONDS = 65.0  # The members do not all start their 60 s at the same moment.


class Bans:
    """Counts a node as banned from the pass in which it first disappears from a member's view.

    It can miss a ban that began while the members could not be read, or under another leader, and a second ban of the
    same node. The next disappearance then starts the count. So the result may decide a report, but never a step.
    """

    def __init__(self) -> None:
        self._known_by: dict[str, frozenset[str]] = {}
        self._ends: dict[str, float] = {}

    def update(self, views: Iterable[View], now: float) -> frozenset[str]:
        """Compares the views with those of the last call, and returns the IDs of the nodes that are banned now."""
        known_by = {view.own.id: frozenset(view.peers) for view in views}
        self._ends = {node_id: end for node_id, end in self._ends.items() if now < end}
        for observer, known in known_by.items():
            for node_id in self._known_by.get(observer, known) - known:
                self._ends.setdefault(node_id, now + _BAN_SECONDS)  # Gossip repeats a ban, but does not extend it.
        self._known_by = known_by
        return frozenset(self._ends)
