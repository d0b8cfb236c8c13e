"""Unpack a compressed file as it is read, knowing its format by its first bytes."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from spamfilter.mailboxes.errors import NotMailError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Read = Callable[[int], bytes]

_DOVECOT_LZ4 = b"Dovecot-LZ4\x0d\x2a\x9b\xc5"
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18)|(?P<lz4>\x04\x22\x4d\x18|%s)"
    % re.escape(_DOVECOT_LZ4)
)
# Dovecot refuses larger chunks too.
_MAX_LZ4_CHUNK_BYTES = 1 << 20
# zstd unpacks all that it is fed, to as much as 32,768 times the size.
_ZSTD_STEP_BYTES = 512


def unpacking(head: bytes, read: Read) -> Read | None:
    """Return a reader of what a file unpacks to, or None if `head` shows it is not compressed.

    `read` gives the bytes that follow `head`.
    """
    found = _MAGIC.match(head)
    if not found:
        return None
    packed = _as_file(chain([head], iter(partial(read, len(head)), b"")))
    unpacked = _open(str(found.lastgroup), packed)

    def read_unpacked(size: int) -> bytes:
        try:
            return unpacked(size)
        except MemoryError:
            raise
        except Exception as error:  # The libraries share no class of error.
            if getattr(error, "errno", None):
                raise  # The disk failed, not the data.
            raise NotMailError(f"its {found.lastgroup} data is damaged: {error}") from error

    return read_unpacked


def _open(format_name: str, packed: io.BufferedReader) -> Read:
    match format_name:
        case "gzip":
            import gzip

            return gzip.GzipFile(fileobj=packed).read
        case "bzip2":
            import bz2

            return bz2.BZ2File(packed).read
        case "xz":
            import lzma

            return lzma.LZMAFile(packed).read
        case "zstd":
            return _as_file(_zstd_blocks(packed)).read
        case _ if packed.peek().startswith(_DOVECOT_LZ4):
            return _as_file(_dovecot_lz4_blocks(packed)).read
        case _:
            import lz4.frame

            read: Read = lz4.frame.LZ4FrameFile(packed).read
            return read


def _zstd_blocks(packed: io.BufferedReader) -> Iterator[bytes]:
    # Not the library's own reader, which takes a file that is cut short for a whole one.
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    rest = b""
    while rest or packed.peek():
        frame = decompressor.decompressobj()
        yield frame.decompress(rest)
        while not frame.eof:
            yield frame.decompress(_exactly(1, packed) + packed.read(_ZSTD_STEP_BYTES))
        rest = frame.unused_data


def _dovecot_lz4_blocks(packed: io.BufferedReader) -> Iterator[bytes]:
    """The magic and the size of a chunk come first, then each packed chunk after its length."""
    import lz4.block

    packed.read(len(_DOVECOT_LZ4))
    chunk_bytes = int.from_bytes(_exactly(4, packed))
    while packed.peek():
        length = int.from_bytes(_exactly(4, packed))
        if max(length // 2, chunk_bytes) > _MAX_LZ4_CHUNK_BYTES:
            raise ValueError("a chunk is too large")
        yield lz4.block.decompress(_exactly(length, packed), uncompressed_size=chunk_bytes)


def _exactly(size: int, file: io.BufferedReader) -> bytes:
    block = file.read(size)
    if len(block) < size:
        raise EOFError("the file ended before its data did")
    return block


def _as_file(blocks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Joined(blocks))


class _Joined(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room = memoryview(buffer)
        block = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(room), len(block))
        room[:size], self._rest = block[:size], block[size:]
        return size
