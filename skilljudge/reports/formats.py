"""Reports in files, whose format is chosen by the file's ending."""

import os
from collections.abc import Callable
from pathlib import Path

from skilljudge.errors import UsageError
from skilljudge.files import write_atomically
from skilljudge.models import Record

_RENDERERS: dict[str, Callable[[Record], str]] = {
    ".json": lambda result: result.model_dump_json(indent=2) + "\n",
}


def check_report_path(path: Path) -> None:
    """Refuse a report that could not be written, before anything is paid for."""
    if path.suffix.lower() not in _RENDERERS:
        raise UsageError(f"--report {path}: the name must end in {', '.join(_RENDERERS)}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"--report {path}: a file cannot be written there.")


def write_report(result: Record, path: Path) -> None:
    write_atomically(path, _RENDERERS[path.suffix.lower()](result))
