"""What would make runs fail for the wrong reason, found before anything is spent."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from skilljudge.errors import require
from skilljudge.graders.describe import listing
from skilljudge.reading.disk import leads_outside
from skilljudge.suites.case import Case
from skilljudge.workflows.live.answer_key import is_case_folder
from skilljudge.workflows.live.options import RunOptions

GATED_TOOLS = ("Bash", "Write", "Edit", "WebFetch", "WebSearch")
"""The native harness withholds these unless the user grants them."""


def check_options(options: RunOptions) -> None:
    runs, timeout = options.get("runs"), options.get("timeout")
    rules = {
        "--runs is from 1 to 50.": runs is None or runs in range(1, 51),
        "--timeout is from 1 to 3600 seconds.": timeout is None or 0 < timeout <= 3600,
        "--ablation is `none` or `with-without`.": options.get("ablation") in (None, "none", "with-without"),
        "Give an agent or an agent command, not both.": not (options.get("agent") and options.get("agent_command")),
        "A function cannot be told its arm, so it runs with one.": not (
            options.get("agent") and options.get("ablation") == "with-without"
        ),
        "--allow-tools takes tools' names.": not any(tool.startswith("-") for tool in options.get("allow_tools", ())),
    }
    require(rules)


def obstacles(cases: Sequence[Case], options: RunOptions) -> list[str]:
    """Each thing that the user must grant or repair first, with its fix."""
    if options.get("agent"):
        return []
    found = [message for case in cases for message in _missing_files(case)]
    scaffolded = [case.name for case in cases if case.scaffold_script]
    if scaffolded and not options.get("scaffold"):
        found.append(
            f"These cases need their scaffold script, which runs as you: {listing(scaffolded)}. Pass --scaffold."
        )
    if options.get("agent_command"):
        return found
    granted = [
        _tool_name(tool) for grant in options.get("allow_tools", ()) for tool in re.split(r"[,\s]+(?![^(]*\))", grant)
    ]
    for tool in GATED_TOOLS:
        wanting = [case.name for case in cases if tool in map(_tool_name, case.allowed_tools)]
        if wanting and not any(fnmatchcase(tool, grant) for grant in granted):
            found.append(
                f"These cases ask for {tool}, which only you can grant: {listing(wanting)}. Pass --allow-tools {tool}."
            )
    if not options.get("trust_plugin"):
        found.append("Running a plugin runs its hooks on this machine, as you. If you trust it, pass --trust-plugin.")
    return found


def _tool_name(rule: str) -> str:
    return rule.partition("(")[0].strip()


def _missing_files(case: Case) -> Iterator[str]:
    if not case.prompt.strip():
        yield f"{case.name} has no prompt. Give it one."
    own = list(filter(None, [case.history_file, case.scaffold_script, *case.add_dirs]))
    folder = case.origin.directory
    for path in [*own, *case.input_files.values(), *case.plugins]:
        if not case.locate(path).exists():
            yield f"{case.name} needs {case.locate(path)}, which does not exist. Add it, or choose other cases."
        elif path in own and folder and is_case_folder(folder) and leads_outside(folder, str(path)):
            yield f"{case.name} names {path}, which is outside its folder. Move it there."
