"""Finding a judged grader's text, in whichever file holds it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from skilljudge.errors import LoadError, UsageError
from skilljudge.graders.base import Grader
from skilljudge.graders.judged.rubric_files import SHIPPED, find_rubric
from skilljudge.parsing.disk import read_source
from skilljudge.parsing.frontmatter import read_markdown
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.yaml_text import parse_yaml
from skilljudge.suites.case import Case
from skilljudge.suites.editing.expectations import expectations_slot
from skilljudge.suites.editing.text import EditableText, Slot, body_slot, editable
from skilljudge.suites.editing.yaml_values import CRITERIA, frontmatter_slot, yaml_slot
from skilljudge.suites.formats.native.additions import EXTRA_GRADERS
from skilljudge.suites.formats.native.graders import read_lone_grader
from skilljudge.suites.formats.recognition import format_of
from skilljudge.suites.formats.skill_creator.checks import OWN_RUBRIC
from skilljudge.suites.loading import load_suite

_Found = tuple[Path, Callable[[str], Slot], tuple[str, ...]]
"""A file, how to find the text in it, and warnings."""


def grader_text(case: Case, name: str) -> EditableText[Grader]:
    """The criteria of the case's judged grader.

    Raises UsageError if no file holds them, and LoadError if they could not be replaced safely.
    """
    grader = next((each for each in case.graders if each.name == name), None)
    if grader is None or name not in case.origin.graders:
        raise UsageError(f"The grader `{name}` was not loaded from a file, so there is no text to edit.")
    if not grader.asks_a_judge or grader.body_field != CRITERIA:
        raise UsageError(f"`{name}` is a `{grader.type}` grader, which has no criteria for a judge to read.")
    path, find, warnings = _locate(case, name)
    if path.resolve().parent == SHIPPED.resolve():
        message = f"`{path.stem}` is a rubric that comes with skilljudge, so it is not edited."
        raise LoadError.at(path, message, f"Copy it to `rubrics/{path.name}` in your project, and tune the copy.")
    if _load(case, name).fingerprint != grader.fingerprint:
        raise UsageError(f"The grader `{name}` is no longer the one that {path} holds. Load it again.")
    return editable(path, find, lambda: _load(case, name), warnings)


def is_grader_file(path: Path) -> bool:
    """Whether the file declares one grader, and not a case or a suite. `using` takes a file of any name."""
    return path.name != "case.yaml" and format_of(path) not in ("skill-creator", "skillwalker")


def _load(case: Case, name: str) -> Grader:
    path = case.origin.graders[name].path
    if is_grader_file(path):
        return read_lone_grader(path).grader.model_copy(update={"name": name})
    graders = (grader for each in load_suite(path).cases if each.name == case.name for grader in each.graders)
    if found := next((grader for grader in graders if grader.name == name), None):
        return found
    raise LoadError.at(path, f"The case `{case.name}` has no grader `{name}` any more.", "Load the suite again.")


def _locate(case: Case, name: str) -> _Found:
    path = case.origin.graders[name].path
    if case.origin.entry:
        return _in_json_suite(case, name)
    if is_grader_file(path):
        file = read_markdown(path, LoadLog())
        if file.body or file.fields.get(CRITERIA):
            return path, _markdown_finder(path), _only_its_own(file.fields)
        return _in_used_rubric(file.fields["use"], path)
    document = parse_yaml(read_source(path, LoadLog()), path).value
    for key in ("graders", EXTRA_GRADERS):
        for index, entry in enumerate(document[key] if isinstance(document.get(key), list) else ()):
            if entry.get("name") == name and entry.get(CRITERIA):
                return path, partial(yaml_slot, keys=(key, index, CRITERIA)), _only_its_own(entry)
            if entry.get("name") == name:
                return _in_used_rubric(entry["use"], path)
    raise LoadError.at(path, f"No grader here has `name: {name}`.", "Give the grader that name.")


def _markdown_finder(path: Path) -> Callable[[str], Slot]:
    if CRITERIA in read_markdown(path, LoadLog()).fields:
        return lambda source: frontmatter_slot(source, CRITERIA)
    return body_slot


def _only_its_own(fields: dict[str, object]) -> tuple[str, ...]:
    if "use" not in fields:
        return ()
    return (f"Only the grader's own criteria are rewritten, and not those of `use: {fields['use']}`.",)


def _in_used_rubric(use: str, user: Path) -> _Found:
    path = find_rubric(use, user.parent)
    return path, _markdown_finder(path), (f"The criteria are in {path.as_posix()}, which other graders may `use` too.",)


def _in_json_suite(case: Case, name: str) -> _Found:
    suite_path, path = case.origin.graders[name].path, case.origin.criteria[name][0].path
    cases = load_suite(suite_path).cases
    if path == suite_path:
        entry = case.origin.entry
        is_shared = entry and any(place.line < entry.line for place in case.origin.criteria[name])
        if name != OWN_RUBRIC or is_shared:
            raise UsageError(f"The criteria of `{name}` are not all written in the case. Edit them in {path} by hand.")
        position = next((index for index, each in enumerate(cases) if each.name == case.name), 0)
        return path, lambda source: expectations_slot(source, position), ()
    users = [each.name for each in cases if any(places[0].path == path for places in each.origin.criteria.values())]
    shared = f"{len(users)} tests use {path.as_posix()}, and the rewrite is measured only on `{case.name}`."
    return path, body_slot, (shared,) if len(users) > 1 else ()
