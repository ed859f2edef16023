"""All that one audit looks at."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skilljudge.engine.results.audit import Citation, Profile
from skilljudge.errors import Problem
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.suites.names import is_case_folder
from skilljudge.suites.repository.copies import path_of
from skilljudge.suites.subject.answer_key import AnswerKey
from skilljudge.suites.subject.components import Component
from skilljudge.suites.suite import Suite
from skilljudge.workflows.audit.case_under_audit import CaseUnderAudit
from skilljudge.workflows.audit.finding_evals import Evals
from skilljudge.workflows.audit.subject_text import SubjectText
from skilljudge.workflows.audit.texts import SourceFiles


@dataclass
class Scope:
    """The cases, the trigger sets and the subject. With a focus, only the evals that are about it."""

    evals: Evals
    is_overridden: bool = False
    """The user named a subject, which replaces each suite's own."""

    texts: SourceFiles = field(default_factory=SourceFiles)

    def __post_init__(self) -> None:
        self._subjects: dict[Path, SubjectText] = {}
        cases = [case for suite in self.evals.suites for case in suite.cases]
        files = [each.path for each in self.evals.trigger_sets]
        folders = [each.directory for each in self.evals.suites if each.directory and each.directory != each.subject]
        self._key = AnswerKey(Suite(cases), [*files, *folders])

    @cached_property
    def parts(self) -> list["Scope"]:
        """A scope for each plugin or lone skill, so that no rule holds one's evals against another."""
        evals = self.evals
        parts = [evals] if self.is_overridden or evals.focus or not evals.where.is_dir() else evals.by_subject()
        return [self if part is evals else replace(self, evals=part) for part in parts]

    def is_copy(self, part: "Scope") -> bool:
        """Whether all the part's evals, and their subject, repeat others that are audited."""
        paths = {path_of(source) for source in part.evals.sources}
        return bool(paths) and not part.evals.problems and paths <= self.evals.copies.keys()

    @cached_property
    def subject(self) -> SubjectText | None:
        return self.subject_at(self.evals.subject)

    def subject_at(self, folder: Path | None) -> SubjectText | None:
        folder = self.evals.subject if self.is_overridden or folder is None else folder
        if folder is None or not folder.is_dir():
            return None
        subject = self._subjects.setdefault(folder.resolve(), SubjectText(folder, self.texts, self._key.in_subject))
        return subject if subject.offered else None  # With no skill to read, nothing can be proven of it.

    @cached_property
    def under_test(self) -> list[Component]:
        if self.evals.focus:
            return [self.evals.focus]
        return self.subject.own if self.subject else []

    @property
    def profiles(self) -> list[Profile]:
        return [self.subject.profile(each) for each in self.under_test] if self.subject else []

    @cached_property
    def cases(self) -> list[CaseUnderAudit]:
        audited = self.audit_cases(self.evals.suites)
        if not (focus := self.evals.focus):
            return audited
        about = [each for each in audited if _is_about(each, focus)]
        # A "no skill loads" case applies to every skill, but alone does not count as an eval of this one.
        are_general = all(each.is_negative and not each.named for each in about)
        return [] if are_general and not self.trigger_sets else about

    def audit_cases(self, suites: list[Suite]) -> list[CaseUnderAudit]:
        subjects = [self.subject_at(suite.subject) for suite in suites]
        return [
            CaseUnderAudit(case, suite, subject, self.texts)
            for suite, subject in zip(suites, subjects, strict=True)
            for case in suite.cases
        ]

    @cached_property
    def trigger_sets(self) -> list[TriggerSet]:
        focus = self.evals.focus
        return [each for each in self.evals.trigger_sets if not focus or _may_be_about(each, focus)]

    @cached_property
    def problems(self) -> list[Problem]:
        loaded = (problem for source in self.evals.sources for problem in source.problems)
        return [*self.evals.problems, *(problem for problem in loaded if not problem.rule)]

    @cached_property
    def warnings(self) -> list[Problem]:
        """The loaders' warnings. Those of a case that did not load are among its problems, and minor ones can wait."""
        problems = (each for source in self.evals.sources for each in source.problems)
        of_unloaded = [each for each in problems if each.rule not in (None, "load-warning")]
        return [*(warning for source in self.evals.sources for warning in source.warnings), *of_unloaded]

    @property
    def size(self) -> int:
        return len(self.cases) + sum(len(each.queries) for each in self.trigger_sets)

    @property
    def is_all_loaded(self) -> bool:
        return not (self.evals.problems or any(source.problems for source in self.evals.sources))

    @property
    def is_complete(self) -> bool:
        """Whether the whole suite was given and loaded, so that missing coverage is really missing."""
        where = self.evals.where
        is_one_case = is_case_folder(where) or (where.is_file() and is_case_folder(where.parent))
        return bool(self.size) and not is_one_case and self.is_all_loaded

    def case_at(self, path: Path, line: int) -> str | None:
        """The case whose folder holds the file, or whose entry is the last to start above the line."""
        starts = (start for each in (path, *path.parents) for start in reversed(self._case_starts.get(each, ())))
        return next((name for first, name in starts if first <= line), None)

    @cached_property
    def _case_starts(self) -> dict[Path, list[tuple[int, str]]]:
        """For each case's folder or file, the line at which each of its cases starts, and its name."""
        starts: dict[Path, list[tuple[int, str]]] = {}
        for audited in self.cases:
            origin = audited.case.origin
            if audited.is_native and origin.directory:
                starts.setdefault(origin.directory, []).append((0, audited.case.name))
            elif origin.entry:
                starts.setdefault(origin.entry.path, []).append((origin.entry.line, audited.case.name))
        return starts

    def cite_query(self, query: Query, trigger_set: TriggerSet) -> Citation:
        place = query.place
        line = place and place.key_lines.get("query", place.line)
        return self.texts.of(trigger_set.path).cite(line or 1, query.query)

    def cite_subject(self) -> Citation | None:
        return self.subject.cite(self.under_test[0]) if self.subject and self.under_test else None

    def cite_evals(self) -> Citation:
        """For something that the evals lack: where it would go."""
        files = (each.case.origin.entry.path for each in self.cases if each.case.origin.entry and not each.is_native)
        places = [*(each.path for each in self.trigger_sets), *files, *(each.directory for each in self.evals.suites)]
        return Citation(path=str(next(filter(None, places), self.evals.where)), line=1, quote="")


def _is_about(audited: CaseUnderAudit, focus: Component) -> bool:
    """A case that names none of the subject's may be about any of its skills."""
    own = audited.subject.own if audited.subject else []
    candidates = audited.named or [each for each in own if each.kind == "skill"] or own
    return any(each.path.samefile(focus.path) for each in candidates)


def _may_be_about(trigger_set: TriggerSet, focus: Component) -> bool:
    names = {query.skill or trigger_set.skill for query in trigger_set.queries} or {trigger_set.skill}
    return any(name is None or focus.is_named(name) for name in names)
