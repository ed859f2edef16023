"""One file for each way to reach a model, chosen by `[BACKEND:]MODEL`."""

import pkgutil
from dataclasses import replace
from typing import Any

from skilljudge.errors import UsageError
from skilljudge.judges.backends.function import FunctionJudge, for_one_engine
from skilljudge.judges.backends.named_model import NamedModelJudge
from skilljudge.judges.base import Judge, JudgeFunction
from skilljudge.judges.model_names import parse_model_name
from skilljudge.judges.options import JudgeSettings
from skilljudge.wording import option

NATIVE_BACKEND = "plugin-eval"

# Dotted names, so that only the chosen backend is imported, and so that it can live in a higher layer.
# Each has the settings that its class takes besides `model`.
BACKENDS = {
    "anthropic": ("skilljudge.judges.backends.anthropic.AnthropicJudge", ["timeout"]),
    "claude-cli": ("skilljudge.claude_code.cli_judge.ClaudeCliJudge", ["timeout"]),
    "openai": ("skilljudge.judges.backends.openai.OpenAIJudge", ["timeout"]),
    NATIVE_BACKEND: ("skilljudge.claude_code.native_judge.NativeJudge", ["concurrency"]),
}


def make_judge(settings: JudgeSettings) -> Judge:
    """The judge that the settings name. No SDK is imported until a vote must be bought."""
    given = settings.judge
    judge = _named_judge(settings) if isinstance(given, str | bool | None) else _custom_judge(given, settings)
    # Offline, the address of the gateway that gave the cached votes is often not set.
    if isinstance(judge, NamedModelJudge) and not settings.offline:
        _require_right_backend(judge, is_backend_implied=settings.judge == judge.model)
    return judge


def judge_for_model(judge: Judge, settings: JudgeSettings, model: str | None) -> Judge:
    """`judge` as it would be with that model. Raises UsageError if it cannot ask that model."""
    if model is None:
        return judge
    backend = judge.name.partition(":")[0]
    if (prefix := model.partition(":")[0]) in BACKENDS:
        raise UsageError(f"A grader's `model` is a model on the chosen backend, so drop `{prefix}:` from {model!r}.")
    if model == judge.model:
        return judge
    other = judge.with_model(model) if settings.has_custom_judge else f"{backend}:{model}"
    return make_judge(replace(settings, judge=other))


def _custom_judge(given: Judge | JudgeFunction, settings: JudgeSettings) -> Judge:
    judge = given if isinstance(given, Judge) else FunctionJudge(given)
    return for_one_engine(judge, settings) if isinstance(judge, FunctionJudge) else judge


def _require_right_backend(judge: NamedModelJudge, is_backend_implied: bool) -> None:
    name = parse_model_name(judge.model)
    api = "openai" if judge.backend == "openai" else "anthropic"
    if name is None or name.backend == api:
        return
    if judge.has_own_server and not (is_backend_implied and name.backend):
        return
    if name.backend:
        fix = f"Use {option('judge', f'{name.backend}:{judge.model}')}. If a gateway serves it"
        fix += f", set {api.upper()}_BASE_URL and use {option('judge', judge.name)}."
    else:
        fix = f"Set OPENAI_BASE_URL to a server that has it, and use {option('judge', f'openai:{judge.model}')}."
    raise UsageError(f"{judge.model} is not a model of the {judge.backend} backend. {fix}")


def _named_judge(settings: JudgeSettings) -> Judge:
    spec = settings.judge if isinstance(settings.judge, str) else "anthropic"
    backend, colon, model = spec.partition(":")
    if backend not in BACKENDS:
        if (colon and "claude-" not in backend and backend != "arn") or not backend:  # Bedrock ids hold colons.
            raise UsageError(f"{backend!r} is not a judge backend. Use one of: {', '.join(BACKENDS)}.")
        backend, model = "anthropic", spec
    dotted_name, takes = BACKENDS[backend]
    given: dict[str, Any] = {"model": model, "timeout": settings.judge_timeout, "concurrency": settings.concurrency}
    judge: Judge = pkgutil.resolve_name(dotted_name)(**{name: given[name] for name in ("model", *takes) if given[name]})
    return judge
