"""An isolated `claude -p` that has the subject's skills and agents under their real names, and none of its code."""

import json
from dataclasses import dataclass
from pathlib import Path

from skilljudge.claude_code import child_environment, has_key
from skilljudge.files import write_atomically
from skilljudge.reading.disk import name_of
from skilljudge.reading.findings import Findings
from skilljudge.suites.components import SKILL_FILE, Component, components_of, plugin_root
from skilljudge.suites.plugin import manifest_of, read_json_object
from skilljudge.workflows.live.trees import Hidden, copy_tree
from skilljudge.workflows.triggering.firing import Watched

NEEDED_FLAGS = ("--plugin-dir", "--setting-sources", "--strict-mcp-config", "--no-session-persistence", "--tools")
# With no tool that writes or runs anything, and no hooks or servers, the subject needs no trust.
_TOOLS = "Read,Glob,Grep,Skill,Agent"
_SETTINGS = json.dumps({"disableAllHooks": True, "disableSkillShellExecution": True})
_MANIFEST_KEYS = ("name", "version", "description", "skills", "commands", "agents")


@dataclass(frozen=True)
class Sandbox:
    """One copy of the subject, shared by all runs, which cannot change it."""

    folder: Path
    is_plugin: bool
    files: dict[Path, Path]
    """For each component's file, its copy."""

    @classmethod
    def make(cls, folder: Path, subject: Path, hidden: Hidden) -> "Sandbox":
        (folder / "workspace").mkdir()
        root = plugin_root(subject)
        files = {}
        for component in components_of(subject):
            source = component.path.parent if component.path.name == SKILL_FILE else component.path
            if root and ".." not in (relative := source.relative_to(root)).parts:
                copy = folder / "plugin" / relative
            elif root:
                continue  # Claude Code does not load what is outside its plugin.
            else:
                kind = "agents" if component.kind == "agent" else "skills" if source.is_dir() else "commands"
                copy = folder / "workspace/.claude" / kind / name_of(source)
            # A skill at a plugin's root would bring the plugin's programs with it.
            copy_tree(*((component.path, copy / SKILL_FILE) if source == root else (source, copy)), hidden)
            files[component.path] = copy / SKILL_FILE if source.is_dir() else copy
        if root and (manifest := manifest_of(root)):
            kept = {
                key: value for key, value in read_json_object(manifest, Findings()).items() if key in _MANIFEST_KEYS
            }
            write_atomically(folder / "plugin/.claude-plugin/plugin.json", json.dumps({"name": name_of(root), **kept}))
        return cls(folder, root is not None, files)

    @property
    def workspace(self) -> Path:
        return self.folder / "workspace"

    def watching(self, component: Component) -> Watched:
        return Watched(component, self.files.get(component.path, component.path))

    def command(self, claude: str, model: str | None, max_turns: int) -> list[str]:
        """The query goes on standard input."""
        plugin = self.folder / "plugin"
        return [
            *(claude, "-p", "--output-format", "stream-json", "--verbose", "--max-turns", str(max_turns)),
            *(
                "--permission-mode",
                "dontAsk",
                "--settings",
                _SETTINGS,
                "--strict-mcp-config",
                "--no-session-persistence",
            ),
            *(
                ("--setting-sources", "", "--plugin-dir", str(plugin))
                if self.is_plugin
                else ("--setting-sources", "project")
            ),
            *([f"--model={model}"] if model else []),
            *("--tools", _TOOLS, "--allowedTools", "Skill", "Agent", f"Read(/{plugin.as_posix()}/**)"),
        ]

    def environment(self, private: Path) -> dict[str, str]:
        """A stored login lives in the user's own configuration folder, so only a key allows a private one."""
        own = {"CLAUDE_CONFIG_DIR": str(private)} if has_key() else {}
        quiet = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}
        return child_environment() | quiet | own | {"PWD": str(self.workspace)}
