"""The `json` grader."""

import json
import re
from typing import Any, Literal, Self

from pydantic import JsonValue, SerializerFunctionWrapHandler, model_serializer, model_validator

from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.regex import Flags
from skilljudge.graders.targets.doubts import masked_doubt, require_whole
from skilljudge.graders.targets.evidence import File, read_target
from skilljudge.graders.targets.json_diff import json_equal
from skilljudge.graders.targets.jsonpath import JsonPath, find_values
from skilljudge.graders.targets.near_names import key_warning, names_in
from skilljudge.graders.targets.selection import as_text
from skilljudge.graders.verdict import Verdict, with_warning
from skilljudge.js import Dialect, compile_pattern, stringify
from skilljudge.runs.run import Run
from skilljudge.wording import excerpt, list_names, shortened

_FENCE = re.compile(r"^[ \t]*```.*$", re.MULTILINE)


class Json(Grader):
    """Passes when a value in a JSON reply or file exists, equals something or matches a pattern."""

    type: Literal["json"] = "json"
    target: Literal["reply", "last_message"] | File = "reply"
    """Where the JSON is. In a reply that has exactly one code block, that block is read."""
    field: JsonPath = "$"
    """A JSONPath to the value. If it selects several, one that passes is enough."""
    exists: bool = True
    """False asks for the value to be absent."""
    equals: JsonValue = None
    """What the value must equal. It is checked only if given, so `equals: null` asks for null."""
    matches: str | None = None
    """A pattern that must be found in the value."""
    flags: Flags = ""
    """Letters from `dgimsuvy`, as in JavaScript: `i` ignores case."""
    dialect: Dialect = "javascript"
    """Whether patterns are read as `javascript` or as `python`."""

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if sum([not self.exists, self._has_equals, self.matches is not None]) > 1:
            raise ValueError("give only one of `exists: false`, `equals` and `matches`")
        return self

    @model_serializer(mode="wrap")
    def _without_unset_equals(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = {key: value for key, value in serialize(self).items() if key != "equals"}
        return {**fields, "equals": self.equals} if self._has_equals else fields

    @property
    def _has_equals(self) -> bool:
        return "equals" in self.model_fields_set

    def check(self, run: Run) -> Verdict:
        pattern = None if self.matches is None else compile_pattern(self.matches, self.flags, self.dialect)
        evidence = read_target(self.target, run)
        require_whole(evidence.doubt, f"The JSON in {evidence.label} is not known.")
        text = evidence.values[0].text
        try:
            document = json.loads(
                text if isinstance(self.target, File) else _unfenced(text), parse_constant=_reject_constant
            )
        except ValueError as error:
            return Verdict.of(False, f"No JSON in {evidence.label} ({error}): {excerpt(text)}.{evidence.note}")
        except RecursionError:
            raise GradingError("too_deep", f"The JSON in {evidence.label} is nested too deeply to read.") from None
        values = find_values(self.field, document)
        if self._has_equals or pattern:
            require_whole(masked_doubt(run, map(as_text, values)), f"{self.field} in {evidence.label} is not known.")
        if self._has_equals:
            passed, wanted = any(json_equal(value, self.equals) for value in values), stringify(self.equals)
        elif pattern:
            passed = any(pattern.search(as_text(value)) for value in values)
            wanted = f"a match for /{self.matches}/{self.flags}"
        else:
            passed, wanted = bool(values) == self.exists, "a value" if self.exists else "none"
        found = list_names([shortened(stringify(value)) for value in values]) if values else "absent"
        verdict = Verdict.of(passed, f"{self.field} in {evidence.label} is {found}, expected {wanted}.{evidence.note}")
        if values:
            return verdict
        return with_warning(verdict, key_warning(names_in(self.field), [document], evidence.label, one_schema=False))


def _unfenced(reply: str) -> str:
    """The reply's only code block, if it has exactly one."""
    parts = _FENCE.split(reply)
    return parts[1] if len(parts) == 3 else reply


def _reject_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
