"""What a suite needs to know of the plugin or skill that it tests."""

import json
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from skilljudge.errors import LoadError
from skilljudge.parsing.disk import is_file, name_of, read_source, self_and_parents
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.case import stays_inside

EVALS = "evals"
_MANIFESTS = (".claude-plugin/plugin.json", "plugin.json")


class Plugin(NamedTuple):
    """A folder with a plugin manifest."""

    directory: Path
    name: str
    evals: Path
    """Where its suite belongs."""
    servers: frozenset[str]
    """The names of its MCP servers."""

    @property
    def name_in_runs(self) -> str:
        """The harness ignores the name in a top-level plugin.json, and names the plugin after its folder."""
        return name_of(self.directory) if manifest_of(self.directory) == self.directory / "plugin.json" else self.name


def manifest_of(folder: Path) -> Path | None:
    """The folder's plugin manifest, if it has one."""
    return next((folder / name for name in _MANIFESTS if is_file(folder / name)), None)


def is_subject(folder: Path) -> bool:
    """Whether the folder is a plugin or a skill."""
    return bool(manifest_of(folder)) or is_file(folder / "SKILL.md")


def enclosing_plugin(folder: Path, log: LoadLog) -> Plugin | None:
    """The nearest plugin at or above the folder."""
    return next((read_plugin(each, log) for each in self_and_parents(folder) if manifest_of(each)), None)


def read_plugin(folder: Path, log: LoadLog) -> Plugin:
    """The plugin in the folder. What cannot be read takes its default, with a warning."""
    path = manifest_of(folder)
    manifest = read_json_object(path, log) if path else {}
    name = manifest.get("name")
    return Plugin(
        directory=folder,
        name=name if name and isinstance(name, str) else name_of(folder),
        evals=folder / (_evals_folder(manifest, path, log) if path else EVALS),
        servers=_servers(folder, manifest.get("mcpServers"), log),
    )


def read_json_object(path: Path, log: LoadLog) -> dict[str, Any]:
    """The object in a JSON file, or an empty one and a warning."""
    try:
        value = json.loads(read_source(path, log))
    except LoadError as error:
        log.warnings += error.problems
    except (ValueError, RecursionError) as error:
        reason, line = getattr(error, "msg", "too large"), getattr(error, "lineno", None)
        log.warn(path, f"This is not valid JSON ({reason}), so it is ignored.", "Correct it.", line)
    else:
        if isinstance(value, dict):
            return value
        log.warn(path, "This is not a JSON object, so it is ignored.", "Write it as `{...}`.", 1)
    return {}


def _evals_folder(manifest: dict[str, Any], path: Path, log: LoadLog) -> str:
    experimental = manifest.get("experimental")
    given = experimental.get("evals", EVALS) if isinstance(experimental, dict) else EVALS
    if isinstance(given, list) and given:
        given = given[0]
    if isinstance(given, str) and PurePosixPath(given).parts and stays_inside(given):
        return given
    message = f"`experimental.evals` is not a folder inside the plugin, so `{EVALS}` is used."
    log.warn(path, message, "Give a relative path without `..`.")
    return EVALS


def _servers(folder: Path, declared: object, log: LoadLog) -> frozenset[str]:
    """The manifest may hold servers, the path of a file of them, or a list of either."""
    names: set[str] = set()
    for entry in [".mcp.json", *(declared if isinstance(declared, list) else [declared])]:
        servers = entry
        if isinstance(entry, str) and entry.endswith(".json") and is_file(folder / entry):
            content = read_json_object(folder / entry, log)
            servers = content.get("mcpServers", content)
        if isinstance(servers, dict):
            names.update(servers)
    return frozenset(names)
