"""Moves data to and from the store: compressed, checked, and in constant memory."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import zstandard

from keelhold.archive.faults import Damaged
from keelhold.archive.store import Store

_CHUNK = 2**19
_WRITEBACK_BYTES = 2**23


@dataclass(frozen=True)
class Blob:
    size: int
    """Before compression."""
    stored_size: int
    sha256: str
    """Of the object as it is stored."""


def read_range(descriptor: int, start: int, end: int) -> Iterator[bytes]:
    for offset in range(start, end, _CHUNK):
        wanted = min(_CHUNK, end - offset)
        if len(chunk := os.pread(descriptor, wanted, offset)) < wanted:
            raise OSError("a file has shrunk while it was read")
        yield chunk


def upload(target: Store, chunks: Iterable[bytes], most: int) -> Blob:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True).compressobj()
    digest, size, stored_size = hashlib.sha256(), 0, 0

    def compressed() -> Iterator[bytes]:
        nonlocal size
        for chunk in chunks:
            size += len(chunk)
            yield compressor.compress(chunk)
        yield compressor.flush()

    def counted() -> Iterator[bytes]:
        nonlocal stored_size
        for chunk in filter(None, compressed()):
            digest.update(chunk)
            stored_size += len(chunk)
            yield chunk

    target.write(counted(), most)
    return Blob(size, stored_size, digest.hexdigest())


def download(source: Store, descriptor: int, offset: int, size: int, sha256: str | None = None) -> None:
    """Writes the object's content at `offset` of a file. It must be one whole frame of `size` bytes."""
    damage = Damaged(source.path, "it does not match its checksum or its size")
    written = flushed = 0
    with ThreadPoolExecutor(1) as fetcher:
        chunks = _Chunks(source.read(), fetcher)
        # The reader, since it bounds what one step can put out.
        reader = zstandard.ZstdDecompressor().stream_reader(chunks, _CHUNK)  # type: ignore[arg-type]
        try:
            while written <= size and (data := reader.read(_CHUNK)):
                _write_all(descriptor, data[: size - written], offset + written)
                written += len(data)
                if written - flushed >= _WRITEBACK_BYTES or written == size:
                    # This starts the writing to disk, so that the final fsync has little left to wait for.
                    os.posix_fadvise(descriptor, offset + flushed, written - flushed, os.POSIX_FADV_DONTNEED)
                    flushed = written
        except zstandard.ZstdError:
            raise damage from None
    if written != size or sha256 not in (None, chunks.digest.hexdigest()):
        raise damage


def _write_all(descriptor: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):  # A write to a disk that is filling up ends short, and only the next one fails.
        done += os.pwrite(descriptor, data[done:], offset + done)


class _Chunks:
    """A stream as a file to read from. The next chunk is fetched and digested while the last is decompressed."""

    def __init__(self, chunks: Iterator[bytes], fetcher: ThreadPoolExecutor) -> None:
        self.digest = hashlib.sha256()
        self._chunks, self._fetcher = chunks, fetcher
        self._coming = fetcher.submit(self._fetch)

    def read(self, _size: int) -> bytes:
        chunk, self._coming = self._coming.result(), self._fetcher.submit(self._fetch)
        return chunk

    def _fetch(self) -> bytes:
        chunk = bytes(next(self._chunks, b""))
        self.digest.update(chunk)
        return chunk
