"""Makes sure that a new Redis or RedisCluster sees its PVCs and Secrets as the API server has them.

A new object takes its dataset ID, its shards and its passwords from the PVCs and Secrets of a deleted object with the
same name, and keeps them permanently. Kubernetes does not order the events of different kinds, so the cache may still
show PVCs that were deleted just before the object was created, or lack PVCs that were restored.
"""

from keelhold.runtime.children import Children
from keelhold.runtime.kinds import CLAIM, SECRET


class RetainedChildren:
    """Refreshes the cached PVCs and Secrets of one object, and remembers for which generation it has done so.

    Only a reconcile should call `refresh`, so that the workers limit how many of these requests run at once.
    """

    def __init__(self, children: Children) -> None:
        self.generation: int | None = None
        """The object's generation at the last refresh, or None before the first."""
        self._children = children

    async def refresh(self, generation: int) -> None:
        """Reads the PVCs and Secrets from the API server, once for each generation. It can raise `ApiError`.

        One read is not enough, because a user can create the object paused, change the PVCs, and then resume it.
        """
        if generation != self.generation:
            await self._children.refresh(CLAIM)
            await self._children.refresh(SECRET)
            self.generation = generation
