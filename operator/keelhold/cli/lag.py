"""Asks a primary how far behind its replicas are, for `status`.

The Redis's status does not include the lag, because every change of the lag would be a write to the API server.
"""

from keelhold.api.base import Json
from keelhold.cli.pods import ExecFailed, info_of
from keelhold.cli.session import Session
from keelhold.resp.replies import replica_lags


class LagUnknown(Exception):
    """The lag could not be read. The message is a lower-case clause that gives the cause."""


async def lags_behind(session: Session, primary: Json) -> dict[str, tuple[int, int]]:
    """Returns each online replica's unacknowledged bytes and the seconds since its last ACK, by its IP address.

    Raises `LagUnknown` if the request to run INFO in the primary's pod fails or times out.
    """
    try:
        return replica_lags(await info_of(session, primary, "replication"))
    except ExecFailed as error:
        raise LagUnknown(
            str(error) if error.is_forbidden else "exec in the primary's pod failed or timed out"
        ) from None
