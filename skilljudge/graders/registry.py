"""The grader types that a file can name."""

from collections.abc import Collection

from skilljudge.graders.base import Grader
from skilljudge.graders.baseline import Baseline
from skilljudge.graders.budget import Budget
from skilljudge.graders.command import Command
from skilljudge.graders.file_exists import FileExists
from skilljudge.graders.json_value import Json
from skilljudge.graders.llm import Llm
from skilljudge.graders.regex import Regex
from skilljudge.graders.rubric import Rubric
from skilljudge.graders.skills_unused import SkillsUnused
from skilljudge.graders.subject_used import AgentUsed, SkillUsed
from skilljudge.graders.tool_calls import ToolCalls
from skilljudge.graders.tool_order import ToolOrder
from skilljudge.graders.tool_used import ToolUsed
from skilljudge.graders.unchecked import Unchecked
from skilljudge.graders.whole_run import WholeRunRubric

GRADER_TYPES: dict[str, type[Grader]] = {
    "regex": Regex,
    "tool_used": ToolUsed,
    "tool_order": ToolOrder,
    "file_exists": FileExists,
    "llm": Llm,
    "baseline": Baseline,
    "rubric": Rubric,
    "tool_calls": ToolCalls,
    "skill_used": SkillUsed,
    "agent_used": AgentUsed,
    "skills_unused": SkillsUnused,
    "json": Json,
    "budget": Budget,
    "command": Command,
    "unchecked": Unchecked,
}
BUILT_IN = frozenset([*GRADER_TYPES.values(), WholeRunRubric])


def class_for(name: str, keys: Collection[str]) -> type[Grader]:
    """The class of a grader of this type that has these keys."""
    return WholeRunRubric if name == "rubric" and "whole_run" in keys else GRADER_TYPES[name]
