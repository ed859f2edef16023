"""Loading one case folder."""

import re
from dataclasses import replace
from pathlib import Path

from skilljudge.errors import LoadError, Problem
from skilljudge.parsing.disk import FolderListing, is_file, is_folder, leads_outside, name_of, read_source
from skilljudge.parsing.frontmatter import BLANK, Markdown, read_native_markdown
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import shown, validate
from skilljudge.parsing.yaml_text import Document, Keys, parse_yaml
from skilljudge.suites.case import Case, Origin, SourceLocation
from skilljudge.suites.formats.native.additions import ADDED_KEYS, GRADERS_PENDING, with_surrogates_restored
from skilljudge.suites.formats.native.graders import LocatedGrader, read_graders
from skilljudge.suites.formats.native.keys import CaseKeys
from skilljudge.suites.formats.native.mocks import MockFinder

_MAJOR_VERSION = re.compile(r"\s*(?:-[0-9]|\+?0*[01](?![0-9]))")
_NEARLY_FRONTMATTER = re.compile(r"---[^\r\n]*[\r\n]\s*\w+:")
_UNUSED = {"artifact_publish": (bool, "true or false"), "growthbook_overrides": (dict, "a mapping")}
_ENV_KEY = re.compile(r"EVAL_[A-Z0-9_]*")
_PUT_IT_INSIDE = "Put it in the case's folder, and give its path from there."


def read_case(folder: Path, listing: FolderListing, mocks: MockFinder, log: LoadLog) -> Case | None:
    """The case, or None with all that is wrong with it in `log`, which must start empty."""
    case_yaml, prompt_md = _read_files(folder, listing, log)
    _warn_of_samples(folder, listing, log)
    keys = _merge(folder, case_yaml, prompt_md, log)
    earlier = len(log.warnings)
    graders = read_graders(folder, case_yaml, log)
    is_pending = (case_yaml.value or {}).get(GRADERS_PENDING) is True
    if not graders and not log.problems and not is_pending:
        fix = "Add a file to `graders/`, or a `graders:` list to `case.yaml`."
        # If graders were passed over, that is the cause to report.
        causes = [replace(each, message=f"The case has no grader. {each.message}") for each in log.warnings[earlier:]]
        log.problems += causes or [keys.problem(("graders",), "The case has no grader.", fix)]
        del log.warnings[earlier:]
    _check_context(folder, keys, log)
    _check_grader_files(folder, graders, log)
    fields = {"name": name_of(folder), **keys.values, "graders": [located.grader for located in graders]}
    with log.collecting():
        case = validate(Case, fields, keys.problem)
    if log.problems:
        return None
    places = {str(grader.name): located.place for grader, located in zip(case.graders, graders, strict=True)}
    origin = Origin(folder, _prompt_place(keys, prompt_md), places, folder / "examples")
    return case.model_copy(update={"origin": origin, "mocks": mocks.for_case(folder, case.plugins)})


def _warn_of_samples(folder: Path, listing: FolderListing, log: LoadLog) -> None:
    """Some suites keep labelled answers in `samples/GRADER.json`. A `samples/` of other files is a fixture."""
    files = (folder / "samples").glob("*.json") if "samples" in listing.folders else ()
    if any((folder / "graders" / f"{file.stem}.md").exists() for file in files):
        fix = "To calibrate with them, save each answer as an example in the case's `examples/` folder."
        log.warn(folder / "samples", "skilljudge does not read labelled answers from this folder.", fix)


def _read_files(folder: Path, listing: FolderListing, log: LoadLog) -> tuple[Document, Markdown | None]:
    case_yaml, prompt_md = Document(folder / "case.yaml"), None
    if "case.yaml" in listing.files:
        with log.collecting():
            case_yaml = _read_case_yaml(case_yaml.path, log)
    if "prompt.md" in listing.files:
        with log.collecting():
            prompt_md = read_native_markdown(folder / "prompt.md", log)
    if prompt_md and prompt_md.lost:
        log.warnings.append(prompt_md.lost)
    elif prompt_md and not prompt_md.has_frontmatter and _NEARLY_FRONTMATTER.match(prompt_md.body):
        message = "This looks like frontmatter, but it is read as part of the prompt."
        log.warn(prompt_md.front.path, message, "Make the very first line `---`.", prompt_md.body_line)
    return case_yaml, prompt_md


def _read_case_yaml(path: Path, log: LoadLog) -> Document:
    document = parse_yaml(read_source(path, log), path)
    if not isinstance(document.value, dict | None):
        fix = "Write one `key: value` to a line, with a space after the colon."
        raise LoadError([document.problem((), "The file is not a mapping.", fix)])
    return with_surrogates_restored(document)


def _merge(folder: Path, case_yaml: Document, prompt_md: Markdown | None, log: LoadLog) -> CaseKeys:
    both_were_read = not log.problems
    keys = CaseKeys(prompt_md.front if prompt_md and case_yaml.value is None else case_yaml)
    if case_yaml.value is not None:
        keys.add_case_yaml(case_yaml, log)
    if prompt_md:
        keys.add_prompt_md(prompt_md, log)
    if both_were_read and isinstance(prompt := keys.values.get("prompt", ""), str) and not prompt.strip(BLANK):
        fix = "Write it in the body of `prompt.md`, or as `execution.prompt` in `case.yaml`."
        log.problems.append(keys.problem(("prompt",), "The case has no prompt.", fix))
    if both_were_read and case_yaml.value is not None:
        for key, example in (("schema_version", '"1.1"'), ("name", name_of(folder))):
            if key not in keys.values:
                log.problems.append(keys.problem((), f"`{key}` is missing.", f"Add `{key}: {example}`."))
    _check_and_drop_unused_keys(keys, log)
    return keys


def _check_and_drop_unused_keys(keys: CaseKeys, log: LoadLog) -> None:
    for key in ADDED_KEYS:
        keys.values.pop(key, None)
    version = keys.values.pop("schema_version", "1")
    if not (isinstance(version, str) and _MAJOR_VERSION.match(version)):
        message = f"`schema_version` cannot be {shown(version)}."
        log.problems.append(keys.problem(("schema_version",), message, 'Write "1.1", with the quotes.'))
    for key, (kind, words) in _UNUSED.items():
        if not isinstance(value := keys.values.pop(key, kind()), kind):
            message = f"`{key}` must be {words}, not {shown(value)}."
            log.problems.append(keys.problem((key,), message, "Change it, or remove it."))


def _prompt_place(keys: CaseKeys, prompt_md: Markdown | None) -> SourceLocation:
    document, section = keys.places["prompt"]
    line = prompt_md.body_line if prompt_md and prompt_md.body else document.line((*section, "prompt"))
    key_lines = {key: document.line((*at, key)) for key, (other, at) in keys.places.items() if other is document}
    return SourceLocation(document.path, line, {**key_lines, "prompt": line})


def _check_context(folder: Path, keys: CaseKeys, log: LoadLog) -> None:
    """Log the paths and variables that would make each run fail. The native harness finds most only in a run."""
    for key in ("history_file", "scaffold_script"):
        given = keys.values.get(key)
        if given == "":
            del keys.values[key]
        elif isinstance(given, str) and "\n" in given:
            log.warnings.append(_missing(keys, (key,), "holds the text of a file, where its path belongs"))
        elif isinstance(given, str) and (reason := _why_unusable(folder, given, "file")):
            log.warnings.append(_missing(keys, (key,), reason))
    for index, given in _texts(keys.values.get("add_dirs")):
        if reason := _why_unusable(folder, given, "folder"):
            log.warnings.append(_missing(keys, ("add_dirs", index), reason))
    for index, given in _texts(keys.values.get("plugins")):
        if not is_folder(folder / given):
            message = f"`plugins` names {shown(given)}, which is no folder."
            log.problems.append(keys.problem(("plugins", index), message, "Give its path from the case."))
    files = keys.values.get("input_files")
    for name, given in files.items() if isinstance(files, dict) else ():
        if (
            isinstance(given, str)
            and _why_unusable(folder, given, "folder")
            and (reason := _why_unusable(folder, given, "file"))
        ):
            # A file outside the folder stops the case from loading, or a run would hand it to the agent.
            found = log.problems if leads_outside(folder, given) else log.warnings
            found.append(_missing(keys, ("input_files", name), reason))
    env = keys.values.get("env")
    for name in env if isinstance(env, dict) else ():
        if not _ENV_KEY.fullmatch(name):
            message, fix = f"`env` cannot set `{name}`, so each run fails.", "Use a name like `EVAL_MY_NAME`."
            log.warnings.append(keys.problem(("env", name), message, fix).under("bad-setup"))


def _check_grader_files(folder: Path, graders: list[LocatedGrader], log: LoadLog) -> None:
    """Warn of a baseline that cannot be read."""
    for grader, place, _ in graders:
        given = getattr(grader, "baseline_file", None)
        if isinstance(given, str) and (reason := _why_unusable(folder, given, "file")):
            line = place.key_lines["baseline_file"]
            log.warn(place.path, f"`baseline_file` {reason}.", _PUT_IT_INSIDE, line, rule="missing-file")


def _missing(keys: CaseKeys, at: Keys, reason: str) -> Problem:
    return keys.problem(at, f"`{at[0]}` {reason}.", _PUT_IT_INSIDE).under("missing-file")


def _why_unusable(folder: Path, given: str, kind: str) -> str | None:
    if leads_outside(folder, given):
        return f"names {shown(given)}, which is outside the case's folder"
    if not (is_file if kind == "file" else is_folder)(folder / given):
        return f"names {shown(given)}, and there is no such {kind}"
    return None


def _texts(value: object) -> list[tuple[int, str]]:
    """The text items of a list. Validation reports any other value."""
    items = enumerate(value) if isinstance(value, list) else ()
    return [(index, item) for index, item in items if isinstance(item, str)]
