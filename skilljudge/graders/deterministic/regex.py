"""The `regex` grader."""

import functools
import re
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator

from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.targets.doubts import STAND_IN, count_is_within, masked_doubt, require_whole
from skilljudge.graders.targets.evidence import Evidence, File, Target, TargetValue, read_target
from skilljudge.graders.targets.mock_calls import only_the_subject_is_mocked
from skilljudge.graders.verdict import MatchPosition, Verdict, with_warning
from skilljudge.js import Dialect, Pattern, compile_pattern
from skilljudge.masking import MASK, masked_slice
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.run import Run
from skilljudge.wording import counted, excerpt

MAX_MATCHED_CHARACTERS = 300
_CONTEXT_CHARACTERS = 20


def _known_flags(flags: str) -> str:
    if set(flags) - set("dgimsuvy"):
        raise ValueError("flags are letters from `dgimsuvy`")
    return flags


Flags = Annotated[str, AfterValidator(_known_flags)]


def _known_mode(match: str) -> str:
    if not re.fullmatch(r"contains|not_contains|count:[0-9]{1,18}", match):
        raise ValueError("use `contains`, `not_contains` or `count:N` with no space")
    return match


class Regex(Grader):
    """Passes when the pattern is in the target, is not in it, or is in it an exact number of times."""

    type: Literal["regex"] = "regex"
    pattern: str
    """The regular expression to search for."""
    flags: Flags = ""
    """Letters from `dgimsuvy`, as in JavaScript: `i` ignores case."""
    match: Annotated[str, AfterValidator(_known_mode)] = "contains"
    """`contains`, `not_contains`, or `count:N` for exactly N matches."""
    target: Target = "reply"
    """What is searched: `reply`, `last_message`, `trace`, `files`, `mock_calls`, or a File, Glob or ToolInput."""
    dialect: Dialect = "javascript"
    """Whether patterns are read as `javascript` or as `python`."""

    body_field: ClassVar[str] = "pattern"

    def check(self, run: Run) -> Verdict:
        pattern = compile_pattern(self.pattern, self.flags, self.dialect)
        evidence = read_target(self.target, run)
        if evidence.doubt and isinstance(self.target, str):
            self._require_stable_match(pattern, evidence)
        if run.transcript.gaps and (doubt := masked_doubt(run, (value.content for value in evidence.values))):
            self._require_verdict_despite_masks(pattern, evidence, doubt)
        verdict = self._count(pattern, evidence) if self.match.startswith("count:") else self._search(pattern, evidence)
        if evidence.doubt and verdict.outcome == "pass" and self.target in ("reply", "last_message"):
            # If the final message was lost, the text that matched may be an earlier one.
            require_whole(evidence.doubt, f"{self._shown} matches, but maybe not in the final message.")
        if verdict.warning or not (evidence.warning or "\n" in self.pattern):
            return verdict
        return with_warning(verdict, evidence.warning or self._multiline_warning(verdict))

    def needs_subject(self, setting: CaseContext) -> bool:
        return self.target == "mock_calls" and only_the_subject_is_mocked(setting)

    @property
    def _shown(self) -> str:
        return f"/{self.pattern}/{self.flags}"

    @property
    def _is_native_file_check(self) -> bool:
        return isinstance(self.target, File) and self.dialect == "javascript"

    def _text_of(self, value: TargetValue) -> str:
        return value.native_text if self._is_native_file_check else value.text

    def _not_text_warning(self, value: TargetValue) -> str:
        """A warning that the file is not text. Raises GradingError unless the verdict must match the native one."""
        message = f"{value.label} is not UTF-8 text, so a pattern cannot see its words. Use a `command` grader."
        if not self._is_native_file_check:
            raise GradingError("not_text", message)
        return message

    def _multiline_warning(self, verdict: Verdict) -> str | None:
        forbids = self.match in ("not_contains", "count:0")
        if forbids and verdict.outcome == "pass" and _is_list_of_patterns(self.pattern, self.flags, self.dialect):
            return (
                "The pattern has several lines, which match only together and in that order. "
                "To forbid each, join them with `|`. If the line breaks are meant, write them as `\\n`."
            )
        return None

    def _search(self, pattern: Pattern, evidence: Evidence) -> Verdict:
        wanted = self.match == "contains"
        unreadable: GradingError | None = None
        warning = None
        for value in evidence.values:
            try:
                found = pattern.search(text := self._text_of(value))
                if not found and value.hides_words(text, self.pattern):
                    warning = self._not_text_warning(value)
            except GradingError as error:
                unreadable = error  # A match in another value still decides.
                continue
            if found:
                remark = "" if wanted else f", where {self._shown} must not match"
                matched, position = quote_match(value.label, text, found.start, found.end)
                # A match of only lookaheads or anchors has nothing to quote.
                what = excerpt(matched) if matched else f"a match{f' for {self._shown}' * wanted}"
                return Verdict(
                    outcome="pass" if wanted else "fail",
                    explanation=f"Found {what} in {value.label}{remark}.{evidence.note}",
                    matched=matched,
                    position=position,
                )
        if unreadable:
            raise unreadable
        missed = f"No match for {self._shown} in {evidence.label}"
        require_whole(evidence.doubt, f"{missed}, but there may be more.")
        if wanted and len(evidence.values) == 1 and self.target != "trace":
            missed += f": {excerpt(evidence.values[0].text)}"
        return with_warning(Verdict.of(not wanted, f"{missed}.{evidence.note}"), warning)

    def _count(self, pattern: Pattern, evidence: Evidence) -> Verdict:
        wanted = int(self.match.removeprefix("count:"))
        texts = [self._text_of(value) for value in evidence.values]
        count = sum(map(pattern.count, texts))
        opaque = (
            value for value, text in zip(evidence.values, texts, strict=True) if value.hides_words(text, self.pattern)
        )
        warning = next(map(self._not_text_warning, opaque), None) if count <= wanted else None
        extra = float("inf") if evidence.doubt else 0
        verdict = Verdict.of(
            count_is_within(count, wanted, wanted, extra=extra, doubt=evidence.doubt),
            f"{counted(count, 'match', 'matches')} for {self._shown} in {evidence.label}, "
            f"expected {wanted}.{evidence.note}",
        )
        return with_warning(verdict, warning)

    def _require_verdict_despite_masks(self, pattern: Pattern, evidence: Evidence, doubt: str) -> None:
        """A mask may hide any number of matches, so only those that do not depend on it can decide."""
        texts = [self._text_of(value) for value in evidence.values if not value.hides_words("", "")]
        certain = sum(
            min(pattern.count(text.replace(MASK, other)) for other in (MASK, STAND_IN, "0")) for text in texts
        )
        if certain <= (int(self.match.removeprefix("count:")) if self.match.startswith("count:") else 0):
            require_whole(doubt, f"{self._shown} may match masked text in {evidence.label}.")

    def _require_stable_match(self, pattern: Pattern, evidence: Evidence) -> None:
        """In a list that may lack lines, `^$` or a negative lookahead can match only because they are missing."""
        text = evidence.values[0].text
        padded = "\0\n" + text.replace("\n", "\n\0\n") + "\n\0"
        looks_for_absence = "(?!" in self.pattern or "(?<!" in self.pattern
        if pattern.search(text) and (looks_for_absence or not pattern.search(padded)):
            require_whole(evidence.doubt, f"{self._shown} depends on what {evidence.label} lacks.")


def quote_match(label: str, text: str, start: int, end: int) -> tuple[str, MatchPosition]:
    """The start of a match, and its position. Both are masked, since a match may be only a part of a credential."""
    end = min(end, start + MAX_MATCHED_CHARACTERS)
    first, last = max(start - _CONTEXT_CHARACTERS, 0), end + _CONTEXT_CHARACTERS
    before, matched, after = text[first:start], text[start:end], text[end:last]
    if masked_slice(text, first, last) != text[first:last]:
        before, matched, after = (masked_slice(text, *span) for span in ((first, start), (start, end), (end, last)))
    return matched, MatchPosition(target=label, start=start, end=end, before=before, after=after)


@functools.lru_cache(maxsize=256)
def _is_list_of_patterns(pattern: str, flags: str, dialect: Dialect) -> bool:
    """Whether there are several lines, and each is a pattern by itself."""
    lines = [line for line in pattern.split("\n") if line.strip()]
    if len(lines) < 2 or re.match(r"\(\?[a-z]*x", pattern):  # Verbose mode ignores line breaks.
        return False
    try:
        for line in lines:
            compile_pattern(line, flags, dialect)
    except GradingError:
        return False
    return True
