"""One suite's earlier runs, its guides and its pull requests' ledgers.

History only ever helps a run, so trouble with it is a notice and never an error.
"""

from collections.abc import Mapping

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.history.guides import with_guide
from fairtrial.history.journal import Journal
from fairtrial.history.ledger import encoded, merged
from fairtrial.history.store import Read, Store
from fairtrial.history.summary import summarise
from fairtrial.records.folder import parse_record
from fairtrial.records.history import Guides, Ledger, PastRun
from fairtrial.records.run import Run
from fairtrial.records.trial import safe_name
from fairtrial.remedies import Notice, Remedy

STANDS_ALONE = (
    "The ledger is not kept, so each run stands alone: a rerun pays again and may disagree."
)


class History:
    def __init__(self, store: Store, suite: str) -> None:
        self.troubles: list[Notice] = []
        self.store = store
        self.folder = safe_name(suite)
        self.ledger_folder = f"{self.folder}/ledgers"
        self._guides_path = f"{self.folder}/guides.json"
        self._keeps_ledgers = True

    @property
    def notices(self) -> list[str]:
        """The troubles, in the words of the command line."""
        return [trouble.worded("cli") for trouble in self.troubles]

    def recent(self, limit: int | None) -> list[PastRun]:
        """Return the last runs, or with None all of them, oldest first."""
        try:
            return self._journal(self.store.read).recent(limit)
        except ServiceError as error:
            self._notice(f"Earlier runs are left out. {error.cause}", error.remedy)
            return []

    def add(self, run: Run | PastRun) -> None:
        """Add a run to the trend, unless it has no scored trial."""
        past = summarise(run) if isinstance(run, Run) else run
        if not past.results:
            return
        try:
            self.store.commit(
                lambda read: self._journal(read).with_run(past), f"Record run {past.id}"
            )
        except ServiceError as error:
            self._notice(f"This run was not added to the history. {error.cause}", error.remedy)

    def guides(self) -> list[PastRun]:
        """Return the results of the latest comparisons, oldest first."""
        try:
            return (self._read_guides(self.store.read) or Guides()).runs
        except ServiceError as error:
            self._notice(f"Earlier runs are left out. {error.cause}", error.remedy)
            return []

    def ledger(self, key: str) -> Ledger:
        """Return a pull request's trials and bets, whatever the content, marked as reused."""
        try:
            ledger = self._read_ledger(self.store.read, key) or Ledger()
        except ServiceError as error:
            self._stand_alone(f"{STANDS_ALONE} {error.cause}", error.remedy)
            return Ledger()
        for trial in [*ledger.trials, *ledger.search_trials]:
            trial.reused = True
        return ledger

    def save_ledger(self, key: str, ledger: Ledger, guide: PastRun | None = None) -> None:
        """Add to what is stored, so `ledger` need hold only the present content.

        A `guide` for later comparisons is saved in the same write.
        """

        def change(read: Read) -> Mapping[str, bytes]:
            files = {}
            if stored := self._read_ledger(read, key):
                before = encoded(stored)
                if (after := encoded(merged(stored, ledger))) != before:
                    files[self.ledger_path(key)] = after
            guides = self._read_guides(read) if guide and guide.results else None
            if guide and guides and guide not in guides.runs:
                files[self._guides_path] = encoded(with_guide(guides, guide))
            return files

        try:
            if self._keeps_ledgers:
                self.store.commit(change, f"Update the ledger {safe_name(key)}")
        except ServiceError as error:
            self._stand_alone(f"{STANDS_ALONE} {error.cause}", error.remedy)

    def _journal(self, read: Read) -> Journal:
        return Journal(read, self.folder, self._skipped)

    def ledger_path(self, key: str) -> str:
        """Return where a pull request's ledger lies in the store."""
        return f"{self.ledger_folder}/{safe_name(key)}.json"

    def _read_ledger(self, read: Read, key: str) -> Ledger | None:
        """Return the stored ledger, or None if its file must be left alone."""
        path = self.ledger_path(key)
        data = read(path)
        try:
            return Ledger() if data is None else parse_record(Ledger, data, path)
        except ConfigError as error:
            self._skipped(error)
            self._stand_alone(STANDS_ALONE)
            return None

    def _read_guides(self, read: Read) -> Guides | None:
        """Return the stored guides, or None if their file must be left alone."""
        data = read(self._guides_path)
        try:
            return Guides() if data is None else parse_record(Guides, data, self._guides_path)
        except ConfigError as error:
            self._skipped(error)
            return None

    def _stand_alone(self, sentence: str, fix: str | Remedy = "") -> None:
        self._keeps_ledgers = False
        self._notice(sentence, fix)

    def _skipped(self, error: ConfigError) -> None:
        self._notice(f"History file {error.cause} It is skipped and left as it is.", error.remedy)

    def _notice(self, sentence: str, fix: str | Remedy = "") -> None:
        if Notice(sentence, fix) not in self.troubles:
            self.troubles.append(Notice(sentence, fix))
