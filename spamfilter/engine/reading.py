"""Raw messages to vectors. No single message ever stops a batch."""

from collections.abc import Sequence

from spamfilter.features.packing import pack
from spamfilter.features.vectors import Vectors, vectorize
from spamfilter.message.fields import Fields, read_many

UNREADABLE = Fields(*[""] * len(Fields._fields))


def read_batch(messages: Sequence[bytes], stemming: str | None) -> tuple[list[Fields], Vectors]:
    """Return each message's fields, which are UNREADABLE if parsing failed, and the vectors."""
    fields = read_all(messages)
    return fields, vectorize(fields, stemming)


def read_packed(messages: Sequence[bytes], stemming: str | None) -> list[bytes]:
    """Return each message's vector as the ledger keeps it, or no bytes if parsing failed."""
    batch = read_all(messages)
    packed = zip(batch, pack(batch, stemming), strict=True)
    return [b"" if fields is UNREADABLE else vector for fields, vector in packed]


def read_all(messages: Sequence[bytes]) -> list[Fields]:
    for raw in messages:
        if not isinstance(raw, bytes):
            raise TypeError(f"A message must be bytes, not {type(raw).__name__}.")
    try:
        return read_many(messages)
    except Exception:
        # No input is known to get here. A bug must cost one score, not a mailbox.
        return list(map(read_or_give_up, messages)) if len(messages) > 1 else [UNREADABLE]


def read_or_give_up(raw: bytes) -> Fields:
    return read_all([raw])[0]
