"""A workspace that was not saved, rebuilt from the calls. It proves less than a saved one."""

from pathlib import Path

from skilljudge.errors import GradingError
from skilljudge.models import well_formed
from skilljudge.runs.file_history import FileHistory
from skilljudge.runs.transcript import Transcript
from skilljudge.runs.workspace import UNKNOWN_SEED, Listing, Workspace

_FIX = "No workspace was saved; save it beside the transcript as workspace/."


class RebuiltWorkspace(Workspace):
    """What the calls that write files show. `before` is None if what a scaffold made is not known."""

    note = " (Files rebuilt from the tool calls.)"

    def __init__(self, transcript: Transcript, before: frozenset[str] | None) -> None:
        self._transcript, self._before = transcript, before
        self._history = FileHistory(transcript)
        self._doubt = self._history.doubt and f"{self._history.doubt} {_FIX}"

    def present(self) -> Listing:
        touched = self._history.files
        untouched = {*(self._before or ()), *self._paths_read()} - touched.keys()
        doubt = self._doubt or (f"The scaffold's files are not known. {_FIX}" if self._before is None else None)
        return Listing.of(
            [*untouched, *(path for path, state in touched.items() if state.exists)],
            {path: _may_be_gone(path) for path, state in touched.items() if state.exists is None},
            doubt,
        )

    def created(self) -> Listing:
        paths, unsure = [], {}
        for path, state in self._history.files.items():
            if state.exists is False or path in (self._before or ()):
                continue
            if state.is_new is False and not self._before:
                continue
            if state.exists is None:
                unsure[path] = _may_be_gone(path)
            elif self._before is None and not state.is_new:
                unsure[path] = UNKNOWN_SEED
            else:
                paths.append(path)
        return Listing.of(paths, unsure, self._doubt)

    def copy_to(self, folder: Path) -> None:
        raise GradingError("not_recorded", f"A command needs the real files. {_FIX}")

    def _contents(self, path: str) -> bytes | None:
        state = self._history.files.get(path)
        if state and state.text is not None:
            return well_formed(state.text).encode()
        present = self.present()
        if path in present.paths or path in present.unsure:
            raise GradingError("not_recorded", f"The calls do not show the final contents of {path}. {_FIX}")
        if present.doubt:
            raise GradingError("not_recorded", f"No call wrote {path}. {present.doubt}")
        return None

    def _paths_read(self) -> set[str]:
        reads = (c for c in self._transcript.calls or () if c.tool in ("Read", "read_file") and c.status == "succeeded")
        paths = (self._history.relative(call.argument("file_path", "absolute_path", "path") or "..") for call in reads)
        return {path for path in paths if path}


def _may_be_gone(path: str) -> str:
    return f"The calls do not show whether {path} was still there at the end. {_FIX}"
