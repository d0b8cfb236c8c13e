"""Find the entry that speaks for a message, and the verdict that follows from it."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from spamfilter.config import Config
from spamfilter.engine.senders.addresses import entries_covering, read_senders
from spamfilter.engine.senders.files import SERVERS_NAME, ListFile, TextFile
from spamfilter.engine.senders.proof import prove
from spamfilter.results import Match, Result, Verdict

if TYPE_CHECKING:
    from spamfilter.message.fields import Fields


class Lists:
    """The lists that hold for the site, or for one of its users. They follow their files."""

    def __init__(self, home: str, user: str | None = None, site: "Lists | None" = None) -> None:
        self._own = ListFile(home, "allowed", user), ListFile(home, "blocked", user)
        # The first rank with an entry for the sender decides. The owner's correspondents are
        # nothing to a site's other users.
        lower = site._own if site else (ListFile(home, "correspondent"),)
        self._ranks: list[Sequence[ListFile]] = [self._own, lower]
        self._servers: TextFile = (
            site._servers if site else TextFile(os.path.join(home, SERVERS_NAME))
        )
        self._trusted: Collection[str] = ()

    def refresh(self, config: Config) -> bool:
        """Take in any change to the files, and say whether there is an entry at all."""
        sizes = [len(file.refresh()) for rank in self._ranks for file in rank]
        if any(sizes):
            self._trusted = self.trusted_servers(config)
        return any(sizes)

    def blocks_anyone(self) -> bool:
        return any(f.refresh() for rank in self._ranks for f in rank if f.name == "blocked")

    def trusted_servers(self, config: Config) -> Collection[str]:
        named = config.trusted_servers
        return self._servers.refresh() if named is None else named

    def version(self, config: Config) -> str:
        """Return a text that changes whenever a ruling may, and is empty while the lists are."""
        if not self.refresh(config):
            return ""
        return ascii([sorted(self._trusted), *(f.version for rank in self._ranks for f in rank)])

    def overrule(
        self, batch: Sequence["Fields"], results: list[Result], config: Config
    ) -> list[Result]:
        """Give the results again, each with the verdict that the lists call for."""
        if self.refresh(config):
            for place, (fields, result) in enumerate(zip(batch, results, strict=True)):
                if match := self._find(fields):
                    verdict = _verdict(match, result.verdict)
                    overruled = None if verdict == result.verdict else result.verdict
                    results[place] = result._replace(
                        verdict=verdict, match=match, overruled=overruled
                    )
        return results

    def _find(self, fields: "Fields") -> Match | None:
        """An entry that would allow a known forgery is returned only if there is no other."""
        addresses, sole = read_senders(fields.from_headers)
        forged = None
        for address in addresses:
            for file, entry in self._covering(address):
                if file.name == "blocked":
                    return Match(file.name, entry, "none")
                if sole and not forged:
                    match = Match(file.name, entry, prove(address, fields.reports, self._trusted))
                    if match.proof != "fail":
                        return match
                    forged = match
        return forged

    def _covering(self, address: str) -> Iterator[tuple[ListFile, str]]:
        entries = list(entries_covering(address))
        for rank in self._ranks:
            for entry in entries:
                for file in rank:
                    if entry in file.entries:
                        yield file, entry


def _verdict(match: Match, by_score: Verdict) -> Verdict:
    if match.list == "blocked":
        return "spam"
    if match.proof == "pass":
        return "ham"
    return "unsure" if (match.proof, by_score) == ("none", "spam") else by_score
