"""The commands `export` and `import`."""

import os
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Home, User
from spamfilter.errors import ConfigError, StoreError
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.store.base import Store


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A new file, or - for a pipe.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite FILE.")] = False,
    user: User = None,
    home: Home = None,
) -> None:
    """Back up the model to a portable file. It is safe to run during training.

    \b
    Examples:
      spamfilter export model.jsonl
      spamfilter export - | gzip > model.jsonl.gz
    """
    from spamfilter.engine.backup import export_model
    from spamfilter.mailboxes.durable import write_whole
    from spamfilter.system.disk import sync_folder

    with closing(_open(home, user)) as store, closing(export_model(store)) as lines:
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
    """Restore a model from an export, or move it to another store.

    \b
    Examples:
      spamfilter import model.jsonl
      spamfilter export - | SPAMFILTER_STORE=redis://localhost spamfilter import -
    """
    from spamfilter.engine.backup import import_model

    name = "standard input" if file == "-" else file
    with closing(_open(home, user)) as store, open(0 if file == "-" else file, "rb") as source:
        ham, spam = import_model(store, source, name, replace=replace)[0].messages
    print(printable(f"Imported {ham:,} ham and {spam:,} spam into {store.name}."))


def _open(home: str | None, user: str | None) -> "Store":
    from spamfilter.config import load_config
    from spamfilter.store import open_store
    from spamfilter.system.home import find_home

    home = find_home(home)
    return open_store(home, load_config(home), user)
