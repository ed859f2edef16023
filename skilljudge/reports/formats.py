"""Reports in files, whose format is chosen by the file's ending."""

import importlib
import os
from collections.abc import Sequence
from pathlib import Path

from skilljudge.engine.results.base import Result
from skilljudge.errors import UsageError
from skilljudge.files import write_atomically
from skilljudge.models import Record, write_record
from skilljudge.reports.overwriting import is_input

# Imported on first use, to keep start-up quick.
_RENDERERS = {".html": "html", ".md": "markdown", ".xml": "junit", ".csv": "spreadsheet"}
_ENDINGS = (".json", *_RENDERERS)


def check_report_path(path: Path, inputs: Sequence[Path] = (), *, may_replace: bool = False) -> None:
    """Refuse a report that could not be written or would replace an input, before anything is paid for."""
    if path.suffix.lower() not in _ENDINGS:
        raise UsageError(f"{path}: the name must end in {', '.join(_ENDINGS)}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"{path}: a file cannot be written there.")
    if not may_replace and is_input(path, inputs):
        raise UsageError(
            f"{path}: this would replace a file that is an input or is not a skilljudge report. "
            "Choose another name, or delete the file first."
        )


def write_report(result: Record, path: Path) -> None:
    name = _RENDERERS.get(path.suffix.lower())
    if name is None:
        write_record(path, result)
    elif isinstance(result, Result):
        write_atomically(path, getattr(importlib.import_module(f"skilljudge.reports.{name}"), f"render_{name}")(result))
    else:
        raise UsageError(f"{path}: this is not a result, so it can be saved only as .json.")
