"""Checks for problems that would make runs fail for the wrong reason, made before anything is spent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from skilljudge.errors import UsageError
from skilljudge.parsing.disk import is_file, is_folder, leads_outside
from skilljudge.parsing.load_log import LoadLog
from skilljudge.runs.case_context import Mock
from skilljudge.suites.case import UNREAD_INPUT, Case
from skilljudge.suites.names import is_case_folder
from skilljudge.suites.provenance import GATED_TOOLS
from skilljudge.suites.scaffolds import LACKS_AN_INPUT
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.suites.subject.plugin import read_plugin
from skilljudge.wording import list_names, option
from skilljudge.workflows.run.options import RunOptions

_NO_SERVERS = "`run` starts no real server: add mocks/<server>/<tool>.md to the suite."


def check_options(options: RunOptions) -> None:
    """Raise UsageError for the mistakes that the options' own declarations do not catch."""
    agent, command = options.get("agent"), options.get("agent_command")
    ablation, tools = options.get("ablation"), options.get("allow_tools", ())
    rules = {
        f"{option('agent_command')} is empty.": command is None or any(str(word).strip() for word in command),
        "Give an agent or an agent command, not both.": not (agent and command),
        "A function cannot be told its arm, so it runs with one.": not (agent and ablation == "with-without"),
        f"{option('allow_tools')} takes tools' names.": not any(tool.startswith("-") for tool in tools),
    }
    for message, holds in rules.items():
        if not holds:
            raise UsageError(message)


def obstacles(cases: Sequence[Case], subjects: SubjectLocator, options: RunOptions) -> list[str]:
    """Each thing that the user must grant or repair first, with its fix."""
    names = Counter(case.name for case in subjects.suite.cases)
    shared = sorted({case.name for case in cases if names[case.name] > 1})
    found = [f"Several cases are named {name}, so their runs could not be told apart. Rename one." for name in shared]
    found += [message for case in cases for message in _absent_inputs(case)]
    if options.get("agent"):
        return found
    found += [message for case in cases for message in _missing_files(case)]
    scaffolded = [case.name for case in cases if case.scaffold_script]
    if scaffolded and not options.get("scaffold"):
        fix = f"Pass {option('scaffold', True)}."
        found.append(f"These cases need their scaffold script, which runs as you: {list_names(scaffolded)}. {fix}")
    if options.get("agent_command"):
        return found
    for tool in withheld(options):
        if wanting := [case.name for case in cases if tool in map(_tool_name, case.allowed_tools)]:
            fix = f"Pass {option('allow_tools', [tool])}."
            found.append(f"These cases ask for {tool}, which only you can grant: {list_names(wanting)}. {fix}")
    found += _unserved_tools(cases)
    # A native case may test Claude Code alone. In the other formats, a case is always about a skill.
    others = (case for case in cases if case.origin.directory and not is_case_folder(case.origin.directory))
    if lacking := [case.name for case in others if not subjects.for_case(case)]:
        fix = f"Give it as {option('subject')}."
        found.append(f"No plugin or skill was found for these cases: {list_names(lacking)}. {fix}")
    if not options.get("trust_plugin"):
        fix = f"If you trust it, pass {option('trust_plugin', True)}."
        found.append(f"Running a plugin runs its hooks on this machine, as you. {fix}")
    return found


def unstarted_servers(cases: Sequence[Case], subjects: SubjectLocator) -> list[str]:
    """A warning for each MCP server of a plugin that some case has no mock for."""
    lacking = defaultdict(list)
    for case in cases:
        for plugin in (read_plugin(path, LoadLog()) for path in subjects.for_case(case)):
            for server in sorted(plugin.servers):
                if not _is_mocked(Mock(server, "", plugin.name).full_name, case):
                    lacking[server].append(case.name)
    return [
        f"The MCP server {server} has no mock for {list_names(names)}, so the agent lacks its tools there. "
        f"{_NO_SERVERS}"
        for server, names in lacking.items()
    ]


def _unserved_tools(cases: Sequence[Case]) -> Iterator[str]:
    for case in cases:
        if tools := [tool for tool in case.allowed_tools if tool.startswith("mcp__") and not _is_mocked(tool, case)]:
            yield f"{case.name} asks for {list_names(tools)}, whose server has no mock. {_NO_SERVERS}"


def _is_mocked(tool: str, case: Case) -> bool:
    """Whether that tool's server has any mock. The name may be a glob."""
    server = "__".join(tool.split("__")[:2])
    return any(
        fnmatchcase(mock.full_name, f"{server}__*") or mock.answers(f"{server}__{mock.tool}") for mock in case.mocks
    )


def grants(options: RunOptions) -> list[str]:
    """The rules in `allow_tools`, however they were ordered and separated."""
    rules = {rule for given in options.get("allow_tools", ()) for rule in re.split(r"[,\s]+(?![^(]*\))", given)}
    return sorted(filter(None, rules))


def withheld(options: RunOptions) -> list[str]:
    """The gated tools that the user did not grant."""
    return [tool for tool in GATED_TOOLS if not any(fnmatchcase(tool, _tool_name(rule)) for rule in grants(options))]


def _tool_name(rule: str) -> str:
    return rule.partition("(")[0].strip()


def _missing_files(case: Case) -> Iterator[str]:
    if not case.prompt.strip():
        yield f"{case.name} has no prompt. Give it one."
    own = list(filter(None, [case.history_file, case.scaffold_script, *case.add_dirs]))
    folder = case.origin.directory
    yield from _absent(case, [*own, *case.plugins])
    for path in own if folder and is_case_folder(folder) else ():
        if case.locate(path).exists() and leads_outside(case.locate(Path()), str(path)):
            yield f"{case.name} names {path}, which is outside its folder. Move it there."


def _absent_inputs(case: Case) -> Iterator[str]:
    if UNREAD_INPUT in (*case.input_files, *(grader.name for grader in case.graders)):
        yield f"{case.name} {LACKS_AN_INPUT}"
    else:
        yield from _absent(case, case.input_files.values())


def _absent(case: Case, paths: Iterable[Path]) -> Iterator[str]:
    for path in map(case.locate, paths):
        if not (is_file(path) or is_folder(path)):
            yield f"{case.name} needs {path}, which does not exist. Add it, or choose other cases."
