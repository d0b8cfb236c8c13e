"""The `history` command."""

import codecs
import json
import sys
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spamfilter.cli.common import Home, Json, notify
from spamfilter.results import Verdict
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.history.summary import Tally

_SHOWN_ENTRIES = 40
_CHART_COLUMNS = 30
_DATE = ["%Y-%m-%d"]

_REASONS = {
    # Of a verdict.
    "label": "it had that label",
    "allowed": "the sender is allowed",
    "blocked": "the sender is blocked",
    "correspondent": "you have written to the sender",
    # The rules of a round.
    "moved": "you moved it",
    "answered": "you replied to it or flagged it",
    "keyword": "a mail program marked it",
    "found": "it was there when its folder was first followed",
    "filed": "you filed it",
    "kept": "it scored as ham, and you kept it",
    "unrescued": "it was surely spam, and stayed in Junk",
    "thin": "it stayed in its folder while training was thin",
    "restored": "the model lacked it",
    # Of other lessons.
    "named": "you named it",
    "mailbox": "it was in a mailbox that you named",
    "review": "you said so",
    "unblocked": "you said so, though it was blocked",
    "told": "the daemon was told so",
    "verdict": "that was its verdict, and -u was given",
    "withdrawn": "its teacher's lessons were taken back",
    "expired": "the model was at max_messages",
    "undone": "an act was undone",
}


def history(
    since: Annotated[
        datetime | None,
        typer.Option(formats=_DATE, metavar="DATE", help="From this day, such as 2025-03-01."),
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=_DATE, metavar="DATE", help="Through this day.")
    ] = None,
    verdict: Annotated[Verdict | None, typer.Option(help="Only this verdict or label.")] = None,
    sender: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only mail with this in its From.")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only mail with this in its subject.")
    ] = None,
    taught_by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only what this user of a site taught.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=2**62,
            help=f"Only the newest N; 0 is all. Default: {_SHOWN_ENTRIES}, or all with --json.",
        ),
    ] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Count each week's mail, and chart it.")
    ] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Show what was judged, moved and learned, when and why.

    Under each message is its source, a PATH that you can give to `explain`, `train` or `forget`.

    \b
    Examples:
      spamfilter history --verdict spam --since 2025-03-01
      spamfilter history --sender bank.example
      spamfilter history --summary
    """
    if summary and (verdict or sender or subject or taught_by or limit is not None):
        raise typer.BadParameter("--summary counts all mail, so it takes only --since and --until.")

    from spamfilter.accounts.history.reading import Wanted, entries_as_json
    from spamfilter.accounts.history.summary import by_week
    from spamfilter.config import load_config
    from spamfilter.system.home import find_home

    home = find_home(home)
    config = load_config(home)
    start, end = _start_of(since, 0) or 0, _start_of(until, 1)
    if summary:
        lines = _summary_lines(by_week(home, config, start, end), as_json)
    else:
        limit = limit if limit is not None or as_json else _SHOWN_ENTRIES
        wanted = Wanted(start, end, verdict, sender, subject, taught_by, limit)
        pages = entries_as_json(home, config, wanted)
        lines = _as_ascii(pages) if as_json else _entry_lines(pages, limit)
    is_empty = True
    for line in lines:
        is_empty = False
        sys.stdout.write(f"{line}\n")
    if not config.history_days:
        notify("No history is kept, since history_days is 0.")
    elif is_empty and not as_json:
        is_narrowed = since or until or verdict or sender or subject or taught_by
        nothing = "nothing that matches" if is_narrowed else "nothing to show"
        print(printable(f"The history in {home} has {nothing}."))


def _start_of(day: datetime | None, days_later: int) -> float | None:
    try:
        return (day + timedelta(days_later)).timestamp() if day else None
    except (OverflowError, ValueError):
        raise typer.BadParameter(f"{day:%Y-%m-%d} is too far from today.") from None


def _as_ascii(pages: Iterable[str]) -> Iterator[str]:
    """Give JSON's escapes to all else, so that no terminal or charset can get at it."""

    def escape(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        return json.dumps(error.object[error.start : error.end])[1:-1], error.end

    codecs.register_error("json", escape)
    return (page.encode("ascii", "json").decode() for page in pages)


def _entry_lines(pages: Iterable[str], limit: int | None) -> Iterator[str]:
    act, count = None, 0
    for entry in (json.loads(line) for page in pages for line in page.split("\n")):
        if entry["act"] != act:
            yield "\n" * bool(count) + printable(_act_heading(entry))
        act, count = entry["act"], count + 1
        yield f"  {printable(_sentence(entry))}"
        heading = ": ".join(filter(None, (entry["sender"], entry["subject"])))
        yield from (f"    {printable(text)}" for text in (heading, entry["source"]) if text)
    if limit and count >= limit:
        yield f"\nThese are the newest {limit:,}. For all of them, add --limit 0."


def _act_heading(entry: dict[str, Any]) -> str:
    moment = datetime.fromisoformat(entry["time"]).astimezone()
    parts = [f"Act {entry['act']}", f"{moment:%Y-%m-%d %H:%M}", entry["command"]]
    if entry["teacher"]:
        parts.append(f"taught by {entry['teacher']}")
    if entry["user"]:
        parts.append(f"in the model of {entry['user']}")
    return ", ".join(parts) + (" (undone)" if entry["undone"] else "")


def _sentence(entry: dict[str, Any]) -> str:
    verdict, why = entry["verdict"], entry["why"]
    many = f" {entry['count']:,} messages" * (entry["count"] > 1)
    deed = {
        "judged": f"Judged {verdict}",
        "moved": f"Moved to {entry['destination']}" + f" as {verdict}" * (why != "undone"),
        "learned": f"Learned{many} as {entry['standing']} {verdict}",
        "forgot": f"Forgot{many} as {verdict}",
        "allowed": f"Allowed {entry['destination']}",
    }[entry["action"]]
    if why == "score":
        return f"{deed}: its chance of spam was {entry['probability']:.4f}"
    return f"{deed}: {_REASONS.get(why, why)}"


def _summary_lines(weeks: "dict[date, Tally]", as_json: bool) -> Iterator[str]:
    if as_json:
        yield from (json.dumps({"week": str(day), **each._asdict()}) for day, each in weeks.items())
    elif weeks:
        yield "Week of        Mail  Spam caught  Missed  Good rescued"
        scale = _CHART_COLUMNS / max(tally.mail for tally in weeks.values())
        for day, (mail, caught, missed, rescued) in weeks.items():
            parts = {"#": caught, "!": missed, ".": mail - caught - missed}
            bar = "".join(sign * (n and max(round(n * scale), 1)) for sign, n in parts.items())
            yield f"{day}  {mail:7,}  {caught:11,}  {missed:6,}  {rescued:12,}  {bar}".rstrip()
        yield "In the chart, # is spam caught, ! is spam missed, and . is the rest."
