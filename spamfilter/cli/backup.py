"""The commands `export` and `import`."""

import os
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Home, User, notify
from spamfilter.errors import ConfigError, StoreError
from spamfilter.system.display import printable
from spamfilter.system.home import find_home

if TYPE_CHECKING:
    from spamfilter.store.base import Store


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A new file, or - for a pipe.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite FILE.")] = False,
    user: User = None,
    home: Home = None,
) -> None:
    """Back up the model, the accounts and the lists of senders.

    The file holds no mail and no settings. It is safe to export during training.

    \b
    Examples:
      spamfilter export model.jsonl
      spamfilter export - | gzip > model.jsonl.gz
    """
    from spamfilter.accounts.backup import export_accounts
    from spamfilter.engine.backup import check_replaceable, export_model
    from spamfilter.engine.senders.backup import export_lists
    from spamfilter.mailboxes.durable import write_whole
    from spamfilter.system.disk import sync_folder

    # First: what is learned meanwhile is then merely taught twice, rather than never.
    try:
        extras = export_lists(find_home(home), user)
        extras += [] if user else export_accounts(find_home(home))
    except (ConfigError, StoreError) as error:
        if replace and file != "-" and os.path.isfile(file):
            raise ConfigError(
                f"{file} was not replaced, since the new export would lack your accounts and "
                f"lists. To export the model alone, name a new file. {error}"
            ) from error
        extras = []
        notify(f"Only the model is exported, without your accounts and lists. {error}")
    with closing(_open(home, user)) as store, closing(export_model(store, extras)) as lines:
        if file == "-":
            sys.stdout.buffer.writelines(lines)
            sys.stdout.buffer.flush()
            return
        path = os.path.realpath(file)
        if os.path.exists(file):
            if not os.path.isfile(file) or path == os.path.realpath(store.name):
                raise ConfigError(f"An export cannot take the place of {file}. Name a new file.")
            if not replace:
                raise ConfigError(f"{file} exists. Name a new file, or add --replace.")
            check_replaceable(path, store)
        try:
            write_whole(f"{path}.{os.urandom(4).hex()}.draft", path, lines)
            sync_folder(os.path.dirname(path))
        except OSError as error:
            raise StoreError(f"Cannot write {file}: {error.strerror}.") from error
    print(printable(f"Exported the model in {store.name} to {file}."))


def import_(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="An export, gzipped or not, or - for a pipe.")
    ],
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the model that is there.")
    ] = False,
    user: User = None,
    home: Home = None,
) -> None:
    """Restore a model and its accounts from an export, or move the model to another store.

    \b
    Examples:
      spamfilter import model.jsonl
      spamfilter export - | SPAMFILTER_STORE=redis://localhost spamfilter import -
    """
    from spamfilter.accounts.backup import import_accounts, read_records
    from spamfilter.accounts.choice import missing_folders
    from spamfilter.engine.backup import import_model
    from spamfilter.engine.senders.backup import import_lists, read_list_records

    name = "standard input" if file == "-" else file
    try:
        source = open(0 if file == "-" else file, "rb")  # noqa: SIM115
    except OSError as error:
        raise ConfigError(f"Cannot read {name}: {error.strerror}.") from error
    with source, closing(_open(home, user)) as store:
        header, extras = import_model(
            store,
            source,
            name,
            replace=replace,
            check_extras=lambda extras: (read_records(extras), read_list_records(extras)),
        )
    ham, spam = header.messages
    print(printable(f"Imported {ham:,} ham and {spam:,} spam into {store.name}."))
    if senders := import_lists(find_home(home), user, read_list_records(extras)):
        print(f"Restored the lists of senders, with {senders:,} entries.")
    if user:
        return
    for account in import_accounts(find_home(home), read_records(extras), header.model_id):
        print(printable(f"Restored the account {account.name}."))
        # A round makes these two when it first needs them.
        made = account.junk, account.unsure
        if missing := [each for each in missing_folders(account) if each not in made]:
            notify(
                f"There is no {missing[0]} here. If the mail has a new place, name that: "
                "`spamfilter init PATH`. What was waiting will be recognised there."
            )


def _open(home: str | None, user: str | None) -> "Store":
    from spamfilter.config import load_config
    from spamfilter.store import open_store

    home = find_home(home)
    return open_store(home, load_config(home), user)
