"""Flags that do nothing beside the other flags that were typed."""

from collections.abc import Iterator, Sequence

from skilljudge.errors import UsageError

_OF_THE_JUDGE = (
    *("--judge", "--votes", "--cache", "--no-cache", "--offline", "--batch"),
    *("--judge-price", "--judge-context", "--judge-timeout"),
)
_OF_ANY_CALL = ("--concurrency", "--max-cost-usd")
_OF_A_PROBE = ("--runs", "--runs-per-query", "--model", "--timeout", "--max-turns", "--out")


def check_typed_flags(command: str, arguments: Sequence[str]) -> list[str]:
    """A warning for each group of idle flags. Raises UsageError where one promises a gate, or that nothing is spent."""
    typed = {word.partition("=")[0] for word in arguments}
    if command in ("replay", "run", "triggers") and "--fail-on" in typed and "--baseline" not in typed:
        raise UsageError("--fail-on gates a comparison, so add --baseline FILE.")
    if command == "triggers" and "--offline" in typed and "--predict" not in typed:
        raise UsageError("--offline is for --predict, and a measurement always runs the agent. Add that, or drop this.")
    return [
        f"{', '.join(idle)} {'does' if len(idle) == 1 else 'do'} nothing {when}."
        for flags, when in _idle(command, typed)
        if (idle := [flag for flag in flags if flag in typed])
    ]


def _idle(command: str, typed: set[str]) -> Iterator[tuple[Sequence[str], str]]:
    if command == "triggers":
        yield (_OF_A_PROBE, "with --predict") if "--predict" in typed else (_OF_THE_JUDGE, "without --predict")
    elif "--no-judge" in typed:
        yield (*_OF_THE_JUDGE, *(() if command == "run" else _OF_ANY_CALL)), "with --no-judge"
    elif command == "audit" and "--judge" not in typed:
        yield (*_OF_THE_JUDGE, *_OF_ANY_CALL, "--dry-run"), "without --judge"
    if "--show-request" in typed:
        yield ("--report", "--baseline"), "with --show-request"
    elif "--dry-run" in typed:
        yield ("--baseline",), "with --dry-run"
