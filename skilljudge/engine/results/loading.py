"""Opening a result that was saved as JSON."""

import json
from pathlib import Path

from skilljudge.engine.results.audit import AuditResult
from skilljudge.engine.results.calibration import CalibrationResult
from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.draft import DraftResult
from skilljudge.engine.results.replay import RESULT_FILE, ReplayResult
from skilljudge.engine.results.triggers import TriggerResult
from skilljudge.engine.results.tuning import TuneResult
from skilljudge.errors import LoadError
from skilljudge.files import StrPath, read_text
from skilljudge.models import MAX_RECORD_BYTES
from skilljudge.parsing.disk import is_file

AnyResult = ReplayResult | CalibrationResult | TriggerResult | Comparison | AuditResult | TuneResult | DraftResult

RESULT_KINDS: dict[str, type[AnyResult]] = {
    "replay": ReplayResult,
    "run": ReplayResult,
    "calibrate": CalibrationResult,
    "triggers": TriggerResult,
    "compare": Comparison,
    "audit": AuditResult,
    "tune": TuneResult,
    "draft": DraftResult,
}


def read_result(path: Path) -> AnyResult | None:
    """The result in the file, or None if it holds something else."""
    try:
        text = read_text(path, MAX_RECORD_BYTES) if is_file(path) else ""
        document = json.loads(text) if '"schema_version"' in text else None
    except (LoadError, ValueError, RecursionError):
        return None
    kind = document.get("kind") if isinstance(document, dict) else None
    return RESULT_KINDS[kind].read(path) if isinstance(kind, str) and kind in RESULT_KINDS else None


def load_result(path: StrPath) -> AnyResult:
    """Open a saved result.

    Args:
        path: A file that `--json` or `--report FILE.json` wrote, or a folder of live runs.

    Returns:
        The result, as the class that its command returns.

    Raises:
        LoadError: There is no result there, or it is damaged or from a later release.
    """
    result = read_result(Path(path)) or read_result(Path(path, RESULT_FILE))
    if result is None:
        fix = "Save one with `skilljudge COMMAND --report FILE.json`, or with a result's `save`."
        raise LoadError.at(path, "There is no whole skilljudge result here.", fix)
    return result
