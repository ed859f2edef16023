"""Whether saved runs were made from the suite as it is now, going by the hashes in their records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from skilljudge.engine.validity.check import Provenance
from skilljudge.errors import UsageError
from skilljudge.runs.storage.record import RunRecord
from skilljudge.suites.case import Case
from skilljudge.suites.provenance import GATED_TOOLS, case_hash, fixtures_hash, prompt_hash, settings_hash
from skilljudge.suites.subject.answer_key import AnswerKey
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.suites.suite import Suite
from skilljudge.wording import counted, list_names

_OTHER_SUBJECT = "a different version of the skill or plugin"
_OTHER_SETTINGS = "different settings (model, turn limit, tools, system prompt or env)"


class Freshness:
    """Checks the runs of a suite. `outputs` are the folders that jobs write to, which are no part of the subject."""

    def __init__(self, suite: Suite, subject: Path | None, outputs: Sequence[Path]) -> None:
        self._suite = suite
        self._subjects = SubjectLocator(suite, subject, AnswerKey(suite, outputs))
        self._stale: Counter[tuple[str, str]] = Counter()

    def check(self, case: Case, records: Sequence[RunRecord | None]) -> list[Provenance | None]:
        """For each record, what its run was made from that the case no longer has."""
        try:
            fixtures = fixtures_hash(case, self._suite) if any(r and r.fixtures_hash for r in records) else None
        except (OSError, UsageError):
            fixtures = "unreadable"
        found = [tuple(self._changes(case, record, fixtures)) if record else () for record in records]
        self._stale.update((case.name, change) for changes in found for change in changes)
        return [
            Provenance(changes, bool(record.prompt_hash)) if record else None
            for record, changes in zip(records, found, strict=True)
        ]

    @property
    def warnings(self) -> list[str]:
        """One for each case and change. The subject is shared, so all its cases get one together."""
        of_subject = {name: count for (name, change), count in self._stale.items() if change == _OTHER_SUBJECT}
        rows = [(name, count, change) for (name, change), count in self._stale.items() if change != _OTHER_SUBJECT]
        if of_subject:
            rows.append((list_names(list(of_subject)), sum(of_subject.values()), _OTHER_SUBJECT))
        return [
            f"{names}: {counted(count, 'run was', 'runs were')} made from {change}. Run the case again."
            for names, count, change in rows
        ]

    def _changes(self, case: Case, record: RunRecord, fixtures: str | None) -> Iterator[str]:
        if record.prompt_hash not in (None, prompt_hash(case)):
            yield "a different prompt"
        if record.fixtures_hash not in (None, fixtures):
            yield "different fixtures"
        if change := _changed_settings(case, record):
            yield change
        # The `without` arm never had the subject, so a change to it leaves that arm fresh.
        if record.subject_hash and record.arm != "without" and not self._has_subject(case, record):
            yield _OTHER_SUBJECT

    def _has_subject(self, case: Case, record: RunRecord) -> bool:
        """A suite that was copied away from its subject has nothing to compare with."""
        paths = self._subjects.for_case(case)
        try:
            return not paths or self._subjects.matches(paths, record)
        except (OSError, UsageError):
            return False


def _changed_settings(case: Case, record: RunRecord) -> str | None:
    if record.settings_hash:
        return None if record.settings_hash == settings_hash(case) else _OTHER_SETTINGS
    # Older records hash the settings together with the agent's command or grants, which they do not keep.
    if not record.case_hash or record.agent not in ("claude", "function"):
        return None
    if any(case_hash(case, grants, record.prompt_hash) == record.case_hash for grants in _likely_grants(case)):
        return None
    return _OTHER_SETTINGS + (", or with other tools granted than the case lists" if record.agent == "claude" else "")


def _likely_grants(case: Case) -> Iterator[list[str]]:
    own = {rule for rule in case.allowed_tools if "(" in rule}
    for size in range(len(GATED_TOOLS) + 1):
        for tools in combinations(GATED_TOOLS, size):
            yield from (sorted({*tools, *more}) for more in ((), own, case.allowed_tools))
