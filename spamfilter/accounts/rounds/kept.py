"""Mail from a server that is still waiting, kept so that it is never downloaded again."""

import os
import zlib
from collections.abc import Container
from contextlib import suppress

from spamfilter.mailboxes.durable import writing
from spamfilter.system.disk import private

FOLDER_NAME = "waiting"
MAX_KEPT_BYTES = 256 * 2**20
KEEP_DAYS = 30


class KeptMail:
    """A private, compressed file for each message. Losing one costs only a download."""

    def __init__(self, home: str) -> None:
        self._folder = os.path.join(home, FOLDER_NAME)

    def put(self, identity: bytes, raw: bytes) -> None:
        with writing(self._folder):
            os.makedirs(self._folder, 0o700, exist_ok=True)
            with open(self._path(identity), "wb", opener=private) as file:
                file.write(zlib.compress(raw, 1))

    def get(self, identity: bytes) -> bytes | None:
        # A crash can leave a file cut short, which zlib notices.
        with suppress(FileNotFoundError, zlib.error), open(self._path(identity), "rb") as file:
            return zlib.decompress(file.read())
        return None

    def keep_only(self, identities: Container[bytes]) -> None:
        """Remove all others, and then the largest until the rest are within the limit."""
        sizes = {}
        for entry in os.scandir(self._folder) if os.path.isdir(self._folder) else ():
            with suppress(ValueError):  # Not a file of ours.
                if bytes.fromhex(entry.name) in identities:
                    sizes[entry.path] = entry.stat().st_size
                else:
                    os.unlink(entry.path)
        excess = sum(sizes.values()) - MAX_KEPT_BYTES
        for path in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if excess <= 0:
                break
            os.unlink(path)
            excess -= sizes[path]

    def _path(self, identity: bytes) -> str:
        return os.path.join(self._folder, identity.hex())
