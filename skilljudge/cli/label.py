"""Keep saved runs as good or bad examples for graders."""

from pathlib import Path

from skilljudge.cli.exit_codes import PASSED
from skilljudge.cli.parsing import Flags, Parser


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("suite", type=Path, metavar="SUITE", help="an evals folder, a plugin, a skill, one case or a suite file")
    about = "a run folder, a transcript or a results folder (default: the newest)"
    add("runs", type=Path, nargs="?", default=None, metavar="RUN", help=about)
    add("--grader", required=True, action="append", metavar="NAME", help="the grader that it is for; repeatable")
    labels = parser.add_mutually_exclusive_group(required=True)
    labels.add_argument("--pass", dest="label", action="store_const", const="pass", help="the grader should pass it")
    labels.add_argument("--fail", dest="label", action="store_const", const="fail", help="the grader should fail it")
    add("--why", metavar="TEXT", help="the reason, for people; the judge never sees it")
    add("--by", choices=["person", "model"], help="who gave the label (default: unknown)")
    add("--replace", action="store_true", help="change the label that the run has already")
    add("--case", dest="cases", action="append", metavar="GLOB", help="which case, if the path does not say")
    add("--run", action="append", metavar="ID", help="which of the case's runs, as `replay` lists them; repeatable")
    add("--arm", choices=["with", "without"], help="which arm (default: with)")
    add("--json", action="store_true", help="print one JSON document")


def run(flags: Flags) -> int:
    from skilljudge.cli.json_output import print_json
    from skilljudge.cli.output import tell
    from skilljudge.reports.words import one_line
    from skilljudge.workflows.label.label import label

    keys = ("grader", "label", "why", "cases", "run", "arm", "by", "replace")
    kept = label(flags["suite"], flags["runs"], **{key: flags[key] for key in keys if key in flags})
    for warning in kept.warnings:
        tell(f"warning: {warning}")
    if flags.get("json"):
        print_json(kept)
    else:
        print(one_line(f"Searched {kept.searched}."))
        for each in kept.labels:
            state = "Added" if each.added else "Replaced with" if each.replaced else "Already there:"
            example = f"a `{each.label}` example for {each.case} / {each.grader}"
            print(one_line(f"{state} {example}, from run {each.run}, in {each.path}."))
    return PASSED
