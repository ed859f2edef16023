"""Grade what AI agents did, replay saved runs, and test the graders themselves."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skilljudge.errors import GradingError, LoadError, SkillJudgeError, UsageError
    from skilljudge.graders.base import Grader
    from skilljudge.graders.baseline import Baseline
    from skilljudge.graders.budget import Budget
    from skilljudge.graders.command import Command
    from skilljudge.graders.criteria import Criterion
    from skilljudge.graders.file_exists import FileExists
    from skilljudge.graders.json_value import Json
    from skilljudge.graders.llm import Llm
    from skilljudge.graders.regex import Regex
    from skilljudge.graders.rubric import Rubric
    from skilljudge.graders.subject_used import AgentUsed, SkillUsed
    from skilljudge.graders.targets import File, Glob, ToolInput
    from skilljudge.graders.tool_calls import ToolCalls
    from skilljudge.graders.tool_order import ToolOrder
    from skilljudge.graders.tool_used import ToolUsed
    from skilljudge.graders.verdict import Verdict
    from skilljudge.judges.backends.anthropic import AnthropicJudge
    from skilljudge.judges.backends.openai import OpenAIJudge
    from skilljudge.judges.base import Judge
    from skilljudge.judges.request import JudgeRequest
    from skilljudge.judges.vote import Vote
    from skilljudge.runs.run import Run
    from skilljudge.runs.saved import load_run
    from skilljudge.suites.case import Case
    from skilljudge.suites.example import Example
    from skilljudge.suites.loading import load_suite
    from skilljudge.suites.saving import save_suite
    from skilljudge.suites.suite import Suite
    from skilljudge.suites.triggers import load_triggers
    from skilljudge.workflows.audit.audit import aaudit, audit
    from skilljudge.workflows.audit.results import AuditResult
    from skilljudge.workflows.calibration.calibrate import acalibrate, calibrate
    from skilljudge.workflows.calibration.results import CalibrationResult
    from skilljudge.workflows.comparison.compare import compare
    from skilljudge.workflows.comparison.results import Comparison
    from skilljudge.workflows.live.run import arun, run
    from skilljudge.workflows.replay import agrade, areplay, grade, replay
    from skilljudge.workflows.results import ReplayResult, RunResult
    from skilljudge.workflows.stored import load_result
    from skilljudge.workflows.triggering.results import TriggerResult
    from skilljudge.workflows.triggering.triggers import atriggers, triggers

__version__ = "0.1.0"

__all__ = [
    "AgentUsed",
    "AnthropicJudge",
    "AuditResult",
    "Baseline",
    "Budget",
    "CalibrationResult",
    "Case",
    "Command",
    "Comparison",
    "Criterion",
    "Example",
    "File",
    "FileExists",
    "Glob",
    "Grader",
    "GradingError",
    "Json",
    "Judge",
    "JudgeRequest",
    "Llm",
    "LoadError",
    "OpenAIJudge",
    "Regex",
    "ReplayResult",
    "Rubric",
    "Run",
    "RunResult",
    "SkillJudgeError",
    "SkillUsed",
    "Suite",
    "ToolCalls",
    "ToolInput",
    "ToolOrder",
    "ToolUsed",
    "TriggerResult",
    "UsageError",
    "Verdict",
    "Vote",
    "aaudit",
    "acalibrate",
    "agrade",
    "areplay",
    "arun",
    "atriggers",
    "audit",
    "calibrate",
    "compare",
    "grade",
    "load_result",
    "load_run",
    "load_suite",
    "load_triggers",
    "replay",
    "run",
    "save_suite",
    "triggers",
]

# Each name is imported on first use, so that `--help` and the pytest plugin start at once.
_HOMES = {
    "errors": ["GradingError", "LoadError", "SkillJudgeError", "UsageError"],
    "graders.base": ["Grader"],
    "graders.baseline": ["Baseline"],
    "graders.budget": ["Budget"],
    "graders.command": ["Command"],
    "graders.criteria": ["Criterion"],
    "graders.file_exists": ["FileExists"],
    "graders.json_value": ["Json"],
    "graders.llm": ["Llm"],
    "graders.regex": ["Regex"],
    "graders.rubric": ["Rubric"],
    "graders.subject_used": ["AgentUsed", "SkillUsed"],
    "graders.targets": ["File", "Glob", "ToolInput"],
    "graders.tool_calls": ["ToolCalls"],
    "graders.tool_order": ["ToolOrder"],
    "graders.tool_used": ["ToolUsed"],
    "graders.verdict": ["Verdict"],
    "judges.backends.anthropic": ["AnthropicJudge"],
    "judges.backends.openai": ["OpenAIJudge"],
    "judges.base": ["Judge"],
    "judges.request": ["JudgeRequest"],
    "judges.vote": ["Vote"],
    "runs.run": ["Run"],
    "runs.saved": ["load_run"],
    "suites.case": ["Case"],
    "suites.example": ["Example"],
    "suites.loading": ["load_suite"],
    "suites.saving": ["save_suite"],
    "suites.suite": ["Suite"],
    "suites.triggers": ["load_triggers"],
    "workflows.audit.audit": ["aaudit", "audit"],
    "workflows.audit.results": ["AuditResult"],
    "workflows.calibration.calibrate": ["acalibrate", "calibrate"],
    "workflows.calibration.results": ["CalibrationResult"],
    "workflows.comparison.compare": ["compare"],
    "workflows.comparison.results": ["Comparison"],
    "workflows.live.run": ["arun", "run"],
    "workflows.replay": ["agrade", "areplay", "grade", "replay"],
    "workflows.results": ["ReplayResult", "RunResult"],
    "workflows.stored": ["load_result"],
    "workflows.triggering.results": ["TriggerResult"],
    "workflows.triggering.triggers": ["atriggers", "triggers"],
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(importlib.import_module(f"skilljudge.{module}"), name)
                return value
        raise AttributeError(f"module 'skilljudge' has no attribute {name!r}")

    def __dir__():
        return __all__
