"""Carry the lists in a backup."""

import os
from typing import Any, NamedTuple

from spamfilter.engine.senders.addresses import ENTRY, is_address
from spamfilter.engine.senders.correspondents import (
    Exclusion,
    changing_correspondents,
    load_correspondents,
)
from spamfilter.engine.senders.editing import OPPOSITE
from spamfilter.engine.senders.files import SERVERS_NAME, ListFile, TextFile, editing
from spamfilter.errors import StoreError

Record = dict[str, Any]


class CarriedLists(NamedTuple):
    entries: dict[str, list[str]]
    """By the name of their list."""
    exclusions: list[Exclusion]
    servers: list[str]


def export_lists(home: str, user: str | None) -> list[Record]:
    records: list[Record] = [
        {"sender": entry, "list": name}
        for name in OPPOSITE
        for entry in sorted(ListFile(home, name, user).refresh())
    ]
    if user is None:
        written = load_correspondents(home)
        records += ({"sender": each, "list": "correspondent"} for each in sorted(written.addresses))
        records += ({"not correspondent": list(each)} for each in sorted(written.exclusions))
        records += ({"server": name} for name in sorted(_servers(home).refresh()))
    return records


def read_list_records(records: list[Record]) -> CarriedLists:
    """Check what a backup carries, changing nothing."""
    carried = CarriedLists({"allowed": [], "blocked": [], "correspondent": []}, [], [])
    try:
        for record in records:
            if "sender" in record:
                is_sound = bool(ENTRY.fullmatch(record["sender"]))
                carried.entries[record["list"]].append(record["sender"])
            elif "not correspondent" in record:
                address, why, since = record["not correspondent"]
                is_sound = is_address(address) and why.isalnum()
                carried.exclusions.append(Exclusion(address, why, int(since)))
            elif "server" in record:
                is_sound = record["server"].isprintable()
                carried.servers.append(record["server"])
            else:
                continue
            if not is_sound:
                raise ValueError(ascii(record)[:100])
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise StoreError(
            f"The export's lists of senders are damaged ({error}). Nothing was imported."
        ) from error
    return carried


def import_lists(home: str, user: str | None, carried: CarriedLists) -> int:
    """Add to the lists here, which prevail. Return how many entries the backup has."""
    count = sum(map(len, carried.entries.values()))
    if not (count or carried.exclusions or carried.servers):
        return 0
    with editing(home):
        files = [ListFile(home, name, user) for name in OPPOSITE]
        present = {entry for file in files for entry in file.refresh()}
        for file in files:
            file.change(add=(each for each in carried.entries[file.name] if each not in present))
        if user is None and carried.servers and not os.path.exists(_servers(home).path):
            _servers(home).write(carried.servers)
    if user is None:
        with changing_correspondents(home) as written:
            new = (each for each in carried.exclusions if each.address not in written.addresses)
            written.exclusions.update(new)
            written.add(dict.fromkeys(carried.entries["correspondent"], 0))
    return count


def _servers(home: str) -> TextFile:
    return TextFile(os.path.join(home, SERVERS_NAME))
