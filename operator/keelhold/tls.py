"""TLS contexts from PEM in memory. The operator and the archive's containers both use it."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

_NO_CHECK_TIME = 0x200000  # OpenSSL's flag, for which Python has no name.


def context_of(protocol: "ssl._SSLMethod", certificate: bytes, key: bytes) -> ssl.SSLContext:
    """Raises OSError if the certificate is damaged or does not match its key."""
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    with _as_path(certificate) as certificate_path, _as_path(key) as key_path:
        context.load_cert_chain(certificate_path, key_path, password="")
    return context


def member_context(certificate: bytes, key: bytes, authorities: bytes) -> ssl.SSLContext:
    """For connecting to a member, which is trusted for its authority, as it is by its replicas.

    Not for its name, since it is reached by its address. Nor for its dates: an expired certificate must stop
    neither a failover nor the command that loads its successor.
    """
    context = context_of(ssl.PROTOCOL_TLS_CLIENT, certificate, key)
    context.check_hostname = False
    context.verify_flags |= _NO_CHECK_TIME
    context.load_verify_locations(cadata=authorities.decode())
    return context


@contextmanager
def _as_path(content: bytes) -> Iterator[str]:
    """A pipe, since the ssl module loads only from a path and the root filesystem is read-only."""
    reader, writer = os.pipe()
    try:
        with os.fdopen(writer, "wb") as end:
            os.set_blocking(writer, False)  # More than the pipe holds is then an error, and no hang.
            end.write(content)
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
