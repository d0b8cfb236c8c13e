"""What a backup carries beside the model: the accounts, and what is known of their mail.

On another computer, local folders may have other paths and their messages other keys. So a local
message is carried by its identity alone, and is recognised wherever it turns up.
"""

import os
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, NamedTuple, get_args

from spamfilter.accounts.register import (
    Account,
    Place,
    as_table,
    folder_name,
    load_accounts,
    read_tables,
    save_accounts,
    spell_folder,
)
from spamfilter.accounts.rounds import tracing
from spamfilter.accounts.rounds.copies import Cause, Copy, Owed
from spamfilter.accounts.rounds.database import open_state, view_state
from spamfilter.accounts.rounds.fetching import is_remote
from spamfilter.accounts.rounds.state import State
from spamfilter.errors import ConfigError, StoreError
from spamfilter.results import LABELS, VERDICTS

Record = dict[str, Any]

_PLAIN = [
    field.name
    for field in fields(Copy)
    if field.name not in ("id", "folder", "key", "identity", "scored_by", "left_at")
]
_WORDS: dict[str, tuple[str, ...]] = {
    "place": get_args(Place),
    "bound_for": get_args(Place),
    "cause": get_args(Cause),
    "owed": get_args(Owed),
    "stamp": VERDICTS,
    "verdict": VERDICTS,
    "overruled": VERDICTS,
    "label": LABELS,
}


class Carried(NamedTuple):
    accounts: list[Account]
    started: set[str]
    copies: list[tuple[str, Copy]]
    """Each with the name of its folder, if its key will still hold there."""


def export_accounts(home: str) -> list[Record]:
    with view_state(home, scratch=True) as state:
        accounts = load_accounts(home)
        started = [folder.name for folder in state.recall(accounts) if folder.is_started]
        return [
            *({"account": _account_record(account)} for account in accounts),
            *({"started": _portable(spell_folder(name))} for name in started),
            *_copy_records(state),
        ]


def read_records(records: list[Record]) -> Carried:
    """Check what a backup carries, changing nothing."""
    try:
        return Carried(
            read_tables(record["account"] for record in records if "account" in record),
            {folder_name(record["started"]) for record in records if "started" in record},
            [_read_copy(record["copy"]) for record in records if "copy" in record],
        )
    except (ConfigError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise StoreError(
            f"The export's record of accounts is damaged ({error}). Nothing was imported."
        ) from error


def import_accounts(home: str, carried: Carried, model_id: str) -> list[Account]:
    """Return the accounts that were restored. A home that has accounts keeps its own."""
    if not carried.accounts and not carried.copies:
        return []
    with open_state(home) as state:
        if own := load_accounts(home):
            state.recall(own)
            _keep_waiting(state, carried)
            state.commit()
            return []
        folders = {folder.name: folder for folder in state.follow(carried.accounts)}
        state.remove(list(state.everything()))
        for name in carried.started & folders.keys():
            state.note_listed(folders[name], None)
        for name, copy in carried.copies:
            copy.folder = folders.get(name)
            copy.left_at = None if copy.folder else state.now
        state.save(copy for _, copy in carried.copies)
        state.set_note("model id", model_id)
        state.commit()
        if carried.accounts:
            save_accounts(home, carried.accounts)
    return carried.accounts


def _keep_waiting(state: State, carried: Carried) -> None:
    """Mail that had no label at the backup must not get one here merely for where it lies."""
    waiting = {copy.identity: copy for _, copy in carried.copies if copy.cause and not copy.label}
    known = state.of(filter(None, waiting))
    found = [copy for copy in known if copy.cause == "found"]
    for copy in found:
        tracing.inherit(copy, waiting[copy.identity], copy.since)
    unmet = waiting.keys() - {copy.identity for copy in known}
    state.save(found + [replace(waiting[identity], left_at=state.now) for identity in unmet])


def _account_record(account: Account) -> Record:
    table: Record = _portable(as_table(account))
    # One that is called after its first folder will be called after that folder's new path.
    if account.name == next((name for name, _ in account.places()), None):
        del table["name"]
    return table


def _copy_records(state: State) -> Iterator[Record]:
    for copy in state.everything():
        record = {name: value for name in _PLAIN if (value := getattr(copy, name)) is not None}
        if copy.identity:
            record["identity"] = copy.identity.hex()
        if copy.folder and copy.folder.is_followed and is_remote(copy.folder) and not copy.left_at:
            yield {"copy": record | {"folder": copy.folder.name, "key": copy.key}}
        elif copy.identity and copy.cause:
            yield {"copy": record}


def _read_copy(record: Record) -> tuple[str, Copy]:
    plain = {name: record[name] for name in _PLAIN if name in record}
    for name, value in plain.items():
        is_number = isinstance(value, float if name == "score" else int) and abs(value) < 2**62
        if not (value in _WORDS[name] if name in _WORDS else is_number):
            raise ValueError(f"{name} is out of range")
    identity = bytes.fromhex(record["identity"]) if "identity" in record else None
    key = str(record.get("key", ""))
    return str(record.get("folder", "")), Copy(None, None, key, identity=identity, **plain)


def _portable(value: Any) -> Any:
    """Write paths in the user's directory from `~`, since the next one may have another name."""
    if isinstance(value, dict):
        return {key: each if key == "name" else _portable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_portable, value))
    directory = os.path.expanduser("~").rstrip("/")
    return (
        f"~{value[len(directory) :]}" if directory and value.startswith(f"{directory}/") else value
    )
