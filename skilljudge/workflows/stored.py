"""Opening a result that was saved as JSON."""

import re
from pathlib import Path

from skilljudge.errors import LoadError
from skilljudge.files import StrPath
from skilljudge.workflows.calibration.results import CalibrationResult
from skilljudge.workflows.results import ReplayResult
from skilljudge.workflows.triggering.results import TriggerResult

Result = ReplayResult | CalibrationResult | TriggerResult

RESULT_KINDS: dict[str, type[Result]] = {
    "replay": ReplayResult,
    "run": ReplayResult,
    "calibrate": CalibrationResult,
    "triggers": TriggerResult,
}


def read_result(path: Path) -> Result | None:
    """The result in the file, or None if it holds something else."""
    try:
        with path.open("rb") as file:
            start = file.read(256)
        if b'"schema_version"' not in start and not re.match(rb'\W*"(broken|cases|fixed|graders)"', start):
            return None
        text = start if b'"kind"' in start else path.read_bytes()  # A tool may have sorted the keys.
    except OSError:
        return None
    kind = re.search(rb'"kind":\s*"(%s)"' % "|".join(RESULT_KINDS).encode(), text)
    return RESULT_KINDS[kind[1].decode()].read(path) if kind else None


def load_result(path: StrPath) -> Result:
    """Open a result that `--json` or `--report FILE.json` saved."""
    result = read_result(Path(path))
    if result is None:
        raise LoadError.at(path, "There is no skilljudge result here.", "Save one with --report FILE.json.")
    return result
