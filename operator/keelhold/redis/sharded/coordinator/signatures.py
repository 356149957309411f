"""Signs slot markers, because a client that may load functions can overwrite one, or copy it from another shard.

A marker that is newer than the role record counts as proof that status was rolled back. A false one could therefore
take slots from another shard, which would then delete their keys.
"""

import hmac
from typing import NamedTuple

from keelhold.resp.connection import Words
from keelhold.resp.slots import SlotMarker


class MarkerSigner(NamedTuple):
    """Signs and verifies the slot markers of one shard."""

    key: str
    dataset_id: str

    def command(self, marker: SlotMarker) -> Words:
        """Returns the command that stores the marker with its signature."""
        return marker.signed_command(self._signature(marker))

    def is_valid(self, marker: SlotMarker, signature: object) -> bool:
        return hmac.compare_digest(ascii(signature), ascii(self._signature(marker)))

    def _signature(self, marker: SlotMarker) -> str:
        return hmac.digest(self.key.encode(), f"slots {self.dataset_id} {marker}".encode(), "sha256").hex()[:32]
