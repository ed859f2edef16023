"""Reading examples from YAML, JSON Lines and CSV."""

import functools
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import events as kinds

from skilljudge.errors import LoadError, Problem
from skilljudge.files import MEGABYTE, read_text
from skilljudge.parsing.disk import is_folder, list_folder
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.rows import NoHeaderError, is_table, read_json_rows, read_table_rows
from skilljudge.parsing.tables import column_name
from skilljudge.parsing.validation import Blame, blame_line, closest, shown, validate
from skilljudge.parsing.yaml_events import events
from skilljudge.parsing.yaml_text import Document, Keys, parse_yaml
from skilljudge.suites.case import SourceLocation
from skilljudge.suites.examples.example import SAMPLE_FACTS, Example, LabelFacts
from skilljudge.suites.rows.cells import CellError, decoded, is_blank, reference_text
from skilljudge.suites.rows.columns import Columns
from skilljudge.suites.rows.row import as_ending

MAX_EXAMPLES_BYTES = 100 * MEGABYTE
SCHEMA_VERSION = 3
"""Version 2 added `messages` and `reference`. Version 3 added `skip`, and the facts about each label."""
YAML_LISTS = ("pass", "fail", "skip")
_STORED_ONLY = ("place", "changed_after_verdict", "blind_label", "edits", *SAMPLE_FACTS)
_COLUMNS = Columns([name for name in Example.model_fields if name not in _STORED_ONLY])
_JSON_KEYS = ("calls", "files", "history")
_NOTES = ("labelled_by", "description")

_Entry = tuple[Any, int, Blame]
"""An example as it was written, its line, and how to point at one of its keys."""


def example_files(folder: Path) -> dict[str, list[Path]]:
    """The files in an examples folder, by the name of their grader."""
    files: dict[str, list[Path]] = {}
    for name in list_folder(folder).files if is_folder(folder) else ():
        if is_examples_file(path := folder / name) and not name.startswith(("._", "~$")):
            files.setdefault(path.stem, []).append(path)
    return files


def unread_files(folder: Path, graders: Collection[str]) -> list[Path]:
    """The files that are named after a grader, in a format that is not read."""
    paths = (folder / name for name in (list_folder(folder).files if is_folder(folder) else ()))
    return [path for path in paths if path.stem in graders and path.suffix.lower() in (".json", ".xlsx", ".txt")]


def is_examples_file(path: Path) -> bool:
    return path.suffix.lower() in _READERS


def read_examples(path: Path, log: LoadLog) -> list[Example]:
    """The examples that load. Problems with the others go in the log."""
    examples = []
    with log.collecting():
        if not is_examples_file(path):
            raise LoadError.at(path, "This is not a file of examples.", f"Give one that ends in {', '.join(_READERS)}.")
        for fields, line, problem_at in _READERS[path.suffix.lower()](path, log):
            with log.collecting():
                place = SourceLocation(path, line)
                examples.append(validate(Example, {**_normalized(fields), "place": place}, problem_at))
    return examples


def _normalized(fields: dict[str, Any]) -> dict[str, Any]:
    label, name = fields.get("label"), fields.get("id")
    return {
        **fields,
        **({"label": label.strip().lower()} if isinstance(label, str) else {}),
        **({"id": str(name)} if isinstance(name, int) else {}),
    }


def check_version(given: object, newest: int, path: Path, line: int) -> None:
    """Raises LoadError unless this release can read the version."""
    if type(given) is not int or given < 1:
        raise LoadError.at(path, f"`schema_version` is {shown(given)}.", f"Make it {newest}, or remove it.", line)
    if given > newest:
        raise LoadError.at(path, f"This is version {given}, from a later release.", "Upgrade skilljudge.", line)


def layout_problems(document: Document, text: str) -> list[Problem]:
    """What is wrong with a YAML file, other than in its examples. Raises LoadError if none of it can be read."""
    if not isinstance(document.value, dict | None):
        raise LoadError([document.problem((), "Examples go under `pass:` and `fail:`.", "Add those two keys.")])
    problems = [*repeated_keys(document.path, text)]
    for key, items in (document.value or {}).items():
        if key == "schema_version":
            check_version(items, SCHEMA_VERSION, document.path, document.line((key,)))
        elif key.lower() not in YAML_LISTS and key not in _NOTES:
            problems.append(document.problem((key,), f"`{key}` is not a label.", "Use `pass` or `fail`."))
        elif key.lower() in YAML_LISTS and not isinstance(items, list | None):
            problems.append(document.problem((key,), f"`{key}` must be a list.", "Start each example with `- `."))
    return problems


def checked_item(label: str, item: object, path: Path, line: int) -> tuple[dict[str, Any], str | None]:
    """The keys of an item in a YAML list, and its example's fingerprint. Raises LoadError."""
    fields = dict(item) if isinstance(item, dict) else {"reply": item}
    if str(fields.pop("label", label)).lower() != label:
        raise LoadError.at(path, f"This example stands under `{label}`.", "Remove its `label`.", line)
    if label == "skip":  # It may keep what it held as an example, or a note's copy of the run.
        facts = {key: value for key, value in fields.items() if key in LabelFacts.model_fields}
        if not validate(LabelFacts, facts, blame_line(path, line)).run_hash:
            message = "`skip` lists the runs that `review` skipped, and this has no `run_hash`."
            raise LoadError.at(path, message, "Move it under `pass` or `fail`, or remove it.", line)
        return fields, None
    return fields, validate(Example, _normalized({**fields, "label": label}), blame_line(path, line)).fingerprint


def _read_yaml(path: Path, log: LoadLog) -> Iterator[_Entry]:
    text = read_text(path, MAX_EXAMPLES_BYTES)
    document = parse_yaml(text, path)
    log.problems += layout_problems(document, text)
    for key, items in (document.value or {}).items():
        for index, item in enumerate(items if key.lower() in YAML_LISTS and isinstance(items, list) else ()):
            if key.lower() != "skip":
                yield _yaml_entry(document, key, index, item, log)
                continue
            with log.collecting():
                checked_item("skip", item, path, document.line((key, index)))


def _yaml_entry(document: Document, label: str, index: int, item: object, log: LoadLog) -> _Entry:
    def problem_at(keys: Keys, message: str, fix: str) -> Problem:
        return document.problem((label, index, *keys), message, fix)

    fields = item if isinstance(item, dict) else {"reply": item}
    if str(fields.get("label", label)).lower() != label.lower():
        log.problems.append(problem_at(("label",), f"This example stands under `{label}`.", "Remove its `label`."))
    return {**fields, "label": label}, document.line((label, index)), problem_at


def repeated_keys(path: Path, text: str) -> Iterator[Problem]:
    """The parser keeps only the last of each, so a second `pass:` or a forgotten dash would lose examples."""
    open_nodes: list[list[Any]] = [[]]
    for event in events(text):
        if isinstance(event, kinds.CollectionEndEvent):
            children = open_nodes.pop()
            seen = set()
            for key in children[::2] if isinstance(event, kinds.MappingEndEvent) else ():
                if isinstance(key, kinds.ScalarEvent) and key.value != "<<":
                    if key.value in seen:
                        fix = "Merge the two." if len(open_nodes) == 1 else "Start each example with `- `."
                        yield Problem(str(path), key.start_mark.line + 1, f"`{key.value}` is given twice.", fix)
                    seen.add(key.value)
        elif isinstance(event, kinds.NodeEvent):
            open_nodes[-1].append(event)
            if isinstance(event, kinds.CollectionStartEvent):
                open_nodes.append([])


def _read_rows(path: Path, log: LoadLog) -> Iterator[_Entry]:
    is_csv = is_table(path)
    rows = read_table_rows(path, _is_header, log.warnings.append) if is_csv else read_json_rows(path)
    try:
        for line, values, problem in rows:
            if problem:
                log.problems.append(problem)
                continue
            try:
                known, others = _COLUMNS.split(values)
                fields = _filled_cells(known) if is_csv else {k: v for k, v in known.items() if v is not None}
                fields = _as_in_a_row(fields)
            except CellError as error:
                log.problems.append(Problem(str(path), line, *error.args))
                continue
            _warn_of_typos(others, known, path, log)
            yield fields, line, blame_line(path, line)
    except NoHeaderError as error:
        raise LoadError.at(path, "No row names the columns.", "Add a header with `reply` and `label`.", 1) from error


def _is_header(names: Collection[str]) -> bool:
    return "label" in names and any(name in names for name in ("reply", "run", "messages"))


def _filled_cells(cells: dict[str, str]) -> dict[str, Any]:
    """An empty reply is an example like any other, unless the row has a run or messages."""
    filled = {name: decoded(name, cell) if name in _JSON_KEYS else cell for name, cell in cells.items() if cell.strip()}
    if "reply" in cells and "run" not in filled and "messages" not in filled:
        filled["reply"] = cells["reply"]
    return filled


def _as_in_a_row(fields: dict[str, Any]) -> dict[str, Any]:
    """The columns that `grade` has too are read as it reads them. An `ending` counts only beside `messages`."""
    reference, ending, messages = (fields.pop(name, None) for name in ("reference", "ending", "messages"))
    # Data sets have long had such a column, with names in it.
    if (labeller := str(fields.pop("labelled_by", "")).strip().lower()) in ("person", "model"):
        fields["labelled_by"] = labeller
    for link in ("run_hash", "variation_of"):
        fields[link] = None if is_blank(fields.get(link)) else str(fields[link]).strip()
    if not is_blank(reference):
        fields["reference"] = reference_text(reference)
    if messages:
        fields |= {"messages": decoded("messages", messages), "ending": as_ending(ending) if ending else None}
    return {name: value for name, value in fields.items() if value is not None}


def _warn_of_typos(others: Collection[str], known: Collection[str], path: Path, log: LoadLog) -> None:
    """Data sets have extra columns. Those are ignored, with a warning if one looks like a typo."""
    for name in map(column_name, others):
        if (meant := _meant(name)) and meant not in known:
            log.warn(path, f"The column {shown(name)} is ignored.", f"Did you mean `{meant}`?")


@functools.lru_cache(maxsize=256)
def _meant(name: str) -> str | None:
    return closest(name, ["prompt", "criterion", "history", "reference"])


_READERS: dict[str, Callable[[Path, LoadLog], Iterator[_Entry]]] = {
    ".yaml": _read_yaml,
    ".yml": _read_yaml,
    ".jsonl": _read_rows,
    ".csv": _read_rows,
    ".tsv": _read_rows,
}
