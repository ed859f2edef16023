"""What a label keeps of its run, so that it outlives results/: the reply, the row, or a copy of the run."""

import contextlib
import filecmp
import glob
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skilljudge.engine.case_grader import CaseGrader
from skilljudge.errors import LoadError
from skilljudge.graders.base import Grader
from skilljudge.graders.reads import REPLY_TARGETS, targets_of
from skilljudge.graders.targets.doubts import masked_doubt
from skilljudge.graders.targets.evidence import File, Glob
from skilljudge.masking import holds_secret
from skilljudge.models import masked, without_surrogates
from skilljudge.parsing.disk import is_file
from skilljudge.process.temporary import remove_tree, temporary_folder
from skilljudge.runs.run import Run
from skilljudge.runs.storage.exporting import save_run
from skilljudge.runs.storage.saved import TRACE_FILE, load_run
from skilljudge.runs.storage.saving import Outcomes, copy_run
from skilljudge.runs.workspace.manifest import WORKSPACE_FOLDER
from skilljudge.suites.case import Case
from skilljudge.suites.examples.example import Example, LabelFacts
from skilljudge.suites.examples.files import is_examples_file
from skilljudge.suites.examples.identity import IndexedRow, folder_digest
from skilljudge.suites.examples.label_files import LabelFile
from skilljudge.suites.examples.stored_label import StoredLabel
from skilljudge.suites.examples.variations import KeptVariation
from skilljudge.suites.rows.cells import as_json

_OUR_COPY = re.compile(r"(saved|[^/\\]+\.labels)/[^/\\]+-[0-9a-f]{10}")


@dataclass(frozen=True)
class Evidence:
    """The keys of an example that say what the agent did."""

    fields: dict[str, Any]
    copy: Path | None = None
    """A temporary folder with what `run` names."""
    is_masked: bool = False
    is_row: bool = False

    def find_in(self, stored: Sequence[StoredLabel]) -> StoredLabel | None:
        """The example that a grader cannot tell from this one."""
        if self.is_row or not self.fields or not stored:
            return None
        fingerprint = Example.model_validate({"label": "pass", **self.fields}).fingerprint
        same = next((each for each in stored if each.fingerprint == fingerprint), None)
        return same or next(filter(self._is_older_copy, stored), None)

    def _is_older_copy(self, label: StoredLabel) -> bool:
        """An earlier release wrote `run.json` otherwise, and so gave its copy of the same run another name."""
        if self.copy is None or label.run_hash or label.fields.keys() - {"id", *LabelFacts.model_fields} != {"run"}:
            return False
        ours, theirs = self.copy, label.path.parent / label.fields["run"]
        return (
            is_file(theirs / TRACE_FILE)
            and filecmp.cmp(ours / TRACE_FILE, theirs / TRACE_FILE, shallow=False)
            and folder_digest(ours / WORKSPACE_FOLDER) == folder_digest(theirs / WORKSPACE_FOLDER)
        )

    @contextlib.contextmanager
    def kept_beside(self, file: LabelFile, fields: Mapping[str, Any]) -> Iterator[None]:
        """Put the copy in place, and take it away again if the block fails. The caller holds the file's lock."""
        if self.copy is None or fields.get("run") != self.fields["run"]:
            yield
            return
        kept = file.path.parent / self.fields["run"]
        # A copy that no example names may be half made, so it is made again.
        if kept.exists() and _is_named(kept, file.path.parent):
            yield
            return
        draft = kept.with_name(f".{file.path.stem}.partial")
        try:
            for leftover in (draft, kept):
                remove_tree(leftover)
            _copy_tree(self.copy, draft, kept)
            draft.rename(kept)
            yield
        except Exception:  # Not on Ctrl-C, which may come after the example was added.
            remove_tree(kept)
            raise
        finally:
            remove_tree(draft)


def evidence_of_row(row: IndexedRow) -> Evidence:
    """With its metadata, which a Python grader can read."""
    written = row.values | ({"metadata": as_json(row.others)} if row.others else {})
    fields = masked(written)
    is_masked = fields != written
    return Evidence(fields | ({"masked": True} if is_masked else {}), is_masked=is_masked, is_row=True)


def evidence_of_variation(variation: KeptVariation, *, is_row: bool, is_note: bool) -> Evidence:
    """It shares its source's copy of the run, if there is one."""
    fields = {**variation.example, "variation_of": variation.variation_of}
    if is_note and not is_row and "run" in fields:
        fields["run"] = Path("..", fields["run"]).as_posix()  # Notes are kept one folder below the examples.
    return Evidence(fields, is_row=is_row)


@contextlib.contextmanager
def evidence_of_run(run: Run, case: Case, grader: Grader | None, prefix: str, may_copy: bool) -> Iterator[Evidence]:
    """What the grader needs or, with no grader, the whole run. A copy's path is `prefix` and a hash."""
    inline = _inline(run, grader) if grader else None
    if inline or not may_copy:
        yield Evidence(inline or {})
        return
    with temporary_folder() as scratch:
        copy = scratch / "run"
        if grader:
            _copy_for(grader, run, case, copy)
        else:
            _copy(run, copy, with_files=True, verdicts=_outcomes(case))
        is_masked = bool(load_run(copy).transcript.gaps.reason("masked"))
        fields = {"run": f"{prefix}-{folder_digest(copy)[:10]}"}
        own = {} if case.origin.examples else {"prompt": run.setting.prompt, "reference": run.reference}
        yield Evidence(fields | masked({key: text for key, text in own.items() if text}), copy, is_masked)


def discard_unused_copy(label: StoredLabel) -> None:
    """Remove the copy that was made for a label, unless an example still names it."""
    name, folder = label.fields.get("run"), label.path.parent
    if isinstance(name, str) and _OUR_COPY.fullmatch(name) and not _is_named(folder / name, folder):
        remove_tree(folder / name)
        with contextlib.suppress(OSError):
            (folder / name).parent.rmdir()


def _is_named(copy: Path, folder: Path) -> bool:
    """Whether a file of examples in the folder mentions the copy."""
    owner = copy.parent.name
    files = folder.iterdir() if owner == "saved" else [folder / f"{owner}.jsonl"]
    digest = copy.name.rpartition("-")[2].encode()  # The rest of the name may be written with escapes.
    name = copy.name.encode() if copy.name.isascii() and copy.name.isprintable() else digest
    return any(name in file.read_bytes() for file in files if is_examples_file(file) and is_file(file))


def _inline(run: Run, grader: Grader) -> dict[str, str] | None:
    """The reply alone, if that is all that the grader gets from the transcript."""
    texts = {
        run.reply if t == "reply" else run.transcript.last_message if t in REPLY_TARGETS else None
        for t in targets_of(grader)
    }
    text = texts.pop() if len(texts) == 1 else None
    if text is None or text != without_surrogates(text):  # YAML cannot hold half of a surrogate pair.
        return None
    if holds_secret(text) or masked_doubt(run, [text]):  # Only a run folder can record that it was masked.
        return None
    # A transcript that holds the user's turns also gives the judge its history.
    return {"reply": text} if run.transcript.prompt is None else None


def _copy_for(grader: Grader, run: Run, case: Case, copy: Path) -> None:
    from skilljudge.workflows.calibrate.calibrate import calibrate

    names_files = any(target == "files" or isinstance(target, File | Glob) for target in targets_of(grader))
    reads_files = names_files or grader.type == "command"
    _copy(run, copy, with_files=reads_files, verdicts=_outcomes(case.model_copy(update={"graders": (grader,)})))
    # Refuses a run that lacks what the grader reads, which would otherwise stop every later calibration.
    calibrate(
        case, [Example(label="pass", run=copy, id=run.source)], graders=[glob.escape(grader.name or "")], judge=False
    )


def _copy(run: Run, copy: Path, *, with_files: bool, verdicts: Outcomes) -> None:
    if run.source and is_file(Path(run.source)):
        copy_run(run, copy, with_files=with_files, verdicts=verdicts)
    else:  # One of several runs in a log has no file of its own.
        save_run(run, copy)


def _outcomes(case: Case) -> Outcomes:
    def outcomes(folder: Path) -> dict[str, str]:
        verdicts = CaseGrader(case).grade_without_judge(load_run(folder)).verdicts
        by_name = {verdict.grader: verdict.outcome for verdict in verdicts}
        return {grader.fingerprint: by_name[grader.name] for grader in case.graders if grader.name in by_name}

    return outcomes


def _copy_tree(source: Path, draft: Path, kept: Path) -> None:
    def copy_file(old: str, new: str) -> None:
        try:
            shutil.copy2(old, new)
        except OSError as error:  # `copytree` would list every file that failed, under its temporary name.
            raise LoadError.at(kept, f"Cannot copy the run here: {error.strerror}.") from error

    shutil.copytree(source, draft, symlinks=True, copy_function=copy_file)
