"""Read runs in a local page, and label them for their graders."""

import contextlib
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from skilljudge.cli.exit_codes import PASSED
from skilljudge.cli.grade import COLUMN_FLAG, USING_HELP, renamed_columns
from skilljudge.cli.parsing import Flags, Parser
from skilljudge.options import options_for
from skilljudge.wording import counted, list_names
from skilljudge.workflows.review.options import ReviewOptions

if TYPE_CHECKING:
    from skilljudge.workflows.review.entry import Material
    from skilljudge.workflows.review.summary import ReviewSummary
    from skilljudge.workflows.review.views import ListedNote


def add_arguments(parser: Parser) -> None:
    parser.epilog = "Exit codes: 0 the review ended, as it does with Ctrl-C; 2 bad usage or unloadable input."
    add = parser.add_argument
    about = "a suite and its runs (default: the newest), a saved result, or rows"
    add("paths", type=Path, nargs="+", metavar="PATH", help=about)
    add("--using", dest="graders", type=Path, action="append", metavar="GRADERS", help=f"for rows: {USING_HELP}")
    add("--notes", action="store_true", help="only list the notes")
    add("--port", type=int, metavar="N", help="the port to listen on (default: a free one)")
    add("--no-browser", action="store_true", help="only print the address")
    parser.add_options(ReviewOptions, columns=COLUMN_FLAG, offline=None, dry_run=None)
    add("--json", action="store_true", help="at the end, print one JSON document, and all else to stderr")


def run(flags: Flags) -> int:
    options = options_for(ReviewOptions, flags | {"columns": renamed_columns(flags)})
    return (_list_notes if flags.get("notes") else _review)(flags, options)


def _list_notes(flags: Flags, options: ReviewOptions) -> int:
    from skilljudge.cli.json_output import print_json
    from skilljudge.workflows.review.review import list_notes
    from skilljudge.workflows.review.summary import NoteList

    notes = list_notes(flags["paths"], flags.get("graders", ()), **options)
    if flags.get("json"):
        print_json(NoteList(notes=tuple(notes)))
    else:
        print("\n".join(_note_lines(notes)))
    return PASSED


def _review(flags: Flags, options: ReviewOptions) -> int:
    from skilljudge.cli.json_output import print_json
    from skilljudge.cli.output import tell
    from skilljudge.cli.progress import showing_progress
    from skilljudge.reports.outlines.summary import corrected_sentences
    from skilljudge.reports.review import serve
    from skilljudge.reports.words import judging, one_line
    from skilljudge.workflows.review.review import open_review
    from skilljudge.workflows.review.summary import ReviewSummary

    def say(line: str) -> None:
        print(one_line(line), file=sys.stderr if flags.get("json") else sys.stdout, flush=True)

    def announce(address: str) -> None:
        runs = f"a random sample of {session.sample}" if session.sample else counted(len(session), "run")
        say(f"Reviewing {session.title}: {runs}.")
        say(f"Open {address}")
        say("Each answer is saved at once. Press Ctrl-C here when you have finished.")

    with showing_progress() as progress:
        options["progress"] = progress
        review = open_review(flags["paths"], flags.get("graders", ()), **options)
    session, told = review.session, len(review.session.warnings)
    for warning in session.warnings:
        tell(f"warning: {warning}")
    if options.get("buy_votes") and review.judge.name:
        say(judging(review.judge))
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C is how a review ends.
        serve(session, flags.get("port", 0), not flags.get("no_browser"), announce)
    summary = ReviewSummary.from_review(review)
    for warning in summary.warnings[told:]:
        tell(f"warning: {warning}")
    rates = corrected_sentences(summary.corrected, summary.labels_not_counted)
    for line in ("", *_what_was_saved(summary), *rates, *_what_to_run(summary, review.material, flags)):
        say(line)
    if flags.get("json"):
        print_json(summary)
    return PASSED


def _what_was_saved(summary: "ReviewSummary") -> Iterator[str]:
    counts = {"label": summary.saved.labels, "skip": summary.saved.skips, "note": summary.saved.notes}
    saved = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    yield f"Saved {saved}, in {_place_of(summary.saved.files)}." if saved else "Nothing new was saved."
    yield f"{summary.runs_done} of {counted(summary.runs, 'run')} done."
    for each in summary.agreement:
        wrong = [
            counted(each.false_passes, "false pass", "false passes") * bool(each.false_passes),
            counted(each.false_fails, "false fail") * bool(each.false_fails),
        ]
        detail = f": {', '.join(filter(None, wrong))}" if any(wrong) else ""
        yield f"{each.grader} agrees with {each.agreed} of {counted(each.compared, 'label')}{detail}."


def _place_of(files: Sequence[str]) -> str:
    """The file, or else the folders that hold them."""
    folders = dict.fromkeys(file.rpartition("/")[0].removesuffix("/notes") or file for file in files)
    return files[0] if len(files) == 1 else list_names([*folders], 3)


def _what_to_run(summary: "ReviewSummary", material: "Material", flags: Flags) -> Iterator[str]:
    using = [word for grader in flags.get("graders", ()) for word in ("--using", grader)]
    columns = [word for pair in flags.get("columns", ()) for word in ("--column", "=".join(pair))]
    if summary.runs_done < summary.runs:
        yield "To go on where you stopped, repeat the command."
    if summary.labelled and material.suite:
        yield f"To check the graders against the labels: {_command('calibrate', material.suite)}"
    elif summary.labelled:
        # A result does not say where its graders are.
        is_known = all(all(entry.graders.values()) for entry in material.entries)
        for rows in material.homes[:3]:
            command = _command("calibrate", rows, *(using if is_known else ("--using", "GRADERS")))
            yield f"To check the graders against the labels: {command}"
    if summary.notes:
        yield f"To read the notes: {_command('review', *flags['paths'], *using, *columns, '--notes')}"
    if summary.notes and material.suite and not any(entry.graders for entry in material.entries):
        yield f"To have a model draft a rubric from them: {_command('tune', material.suite, '--draft')}"


def _command(*words: object) -> str:
    return shlex.join(["skilljudge", *map(str, words)])


def _note_lines(notes: Sequence["ListedNote"]) -> Iterator[str]:
    from skilljudge.reports.words import one_line, printable

    for case, own in groupby(notes, lambda note: note.case):
        yield one_line(case)
        for note in own:
            heading = f"{note.mark or 'note':<4}  run {one_line(note.run)}"
            text = printable(note.text).replace("\n", "\n        ")
            yield f"  {heading}: {text}" if text else f"  {heading}"
        yield ""
    marks = Counter(note.mark for note in notes)
    yield (
        f"{counted(len(notes), 'note')}: {marks['good']} good, {marks['bad']} bad." if notes else "There are no notes."
    )
