"""Which MCP tools are mocked for a case: `mocks/<server>/<tool>.md`, in its folder or an enclosing one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from skilljudge.errors import LoadError
from skilljudge.models import Spec
from skilljudge.runs.setting import Mock
from skilljudge.suites.disk import is_folder, list_folder, upwards
from skilljudge.suites.findings import Findings
from skilljudge.suites.frontmatter import Markdown, read_markdown
from skilljudge.suites.native.layout import Layout
from skilljudge.suites.plugin import Plugin, read_json_object, read_plugin
from skilljudge.suites.validation import validate

_SERVER_FILE = "_server.md"


class _MockKeys(Spec):
    type: Literal["fixed", "agent"] = "fixed"
    expect: dict[str, Any] | None = None
    error: bool = False
    abort_when: str | None = None
    tools: list[str] | None = None


class MockFinder:
    """Reads each `mocks/` folder of a suite once. Whatever is wrong there is a warning."""

    def __init__(self, layout: Layout, findings: Findings) -> None:
        self._layout = layout
        self._findings = findings
        self._tools: dict[Path, list[tuple[str, str]]] = {}

    def of(self, case: Path, plugin_paths: Sequence[Path]) -> tuple[Mock, ...]:
        """The mocks of the case in this folder, which may name its own plugins."""
        chain = upwards(case)
        tools = {tool for folder in chain[: chain.index(self._layout.root) + 1] for tool in self._in(folder)}
        plugins = self._plugins(case, plugin_paths) if tools else []
        return tuple(
            Mock(server, tool, next((plugin.name for plugin in plugins if server in plugin.servers), None))
            for server, tool in sorted(tools)
        )

    def _plugins(self, case: Path, paths: Sequence[Path]) -> list[Plugin]:
        if paths:
            return [read_plugin(case / path, self._findings) for path in paths]
        return [self._layout.plugin] if self._layout.plugin else []

    def _in(self, folder: Path) -> list[tuple[str, str]]:
        if folder not in self._tools:
            found = Findings()
            tools = self._tools[folder] = []
            if is_folder(folder / "mocks"):
                with found.collecting():
                    tools += _read_mocks(folder / "mocks", found)
            self._findings.warnings += found.problems + found.warnings
        return self._tools[folder]


def _read_mocks(folder: Path, findings: Findings) -> Iterator[tuple[str, str]]:
    listing = list_folder(folder)
    for name in listing.files:
        if name.endswith(".md") and name.lower() != "readme.md":
            fix = f"Move it to `mocks/<server>/{name}`."
            findings.warn(folder / name, "This mocks nothing, because it is in no server's folder.", fix)
    for server in listing.folders:
        if not server.startswith("."):
            with findings.collecting():
                yield from ((server, tool) for tool in _read_server(folder / server, findings))


def _read_server(folder: Path, findings: Findings) -> Iterator[str]:
    for name in list_folder(folder).files:
        if name == "_tools.json":
            read_json_object(folder / name, findings)
        elif name.endswith(".md"):
            # A faulty file still counts, or calls to its tool would pass for calls that were never made.
            if name != _SERVER_FILE:
                yield name.removesuffix(".md")
            with findings.collecting():
                file = read_markdown(folder / name, findings)
                if name == _SERVER_FILE and isinstance(tools := file.fields.get("tools"), list):
                    yield from (tool for tool in tools if isinstance(tool, str))
                _check(file)
        elif name.lower().endswith(".md"):
            findings.warn(folder / name, "This is not read as a mock.", "End its name in `.md`.")


def _check(file: Markdown) -> None:
    keys = validate(_MockKeys, file.fields, file.front.problem)
    for_a_server = file.front.path.name == _SERVER_FILE
    rules = [
        ("tools", for_a_server and not keys.tools, "`_server.md` names no tool.", "Add `tools: [a, b]`."),
        ("tools", not for_a_server and keys.tools, "`tools` is only for `_server.md`.", "Remove it."),
        (
            "abort_when",
            keys.type == "fixed" and keys.abort_when,
            "`abort_when` needs `type: agent`.",
            "Add that.",
        ),
    ]
    if problems := [
        file.front.problem((key,), message, fix) for key, broken, message, fix in rules if broken
    ]:
        raise LoadError(problems)
