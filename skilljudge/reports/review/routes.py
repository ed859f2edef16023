"""What the page can ask of the server. It names a run by its place in the review, and never by a path."""

import json
import threading
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError
from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, Conflict, HTTPException, NotFound, UnsupportedMediaType
from werkzeug.routing import Map, Rule
from werkzeug.utils import redirect

from skilljudge.errors import SkillJudgeError, UsageError
from skilljudge.reports.html.templates import shared_style
from skilljudge.reports.review import rendering
from skilljudge.reports.words import printable
from skilljudge.suites.examples.stored_label import Answer
from skilljudge.workflows.review.session import ReviewSession
from skilljudge.workflows.review.views import ReviewItem, RunNote

MAX_REQUEST_BYTES = 1_000_000
_MAX_BATCH = 40
_BATCH_SECONDS = 0.2
"""Runs are sent ahead of need, but never so many that the first of them is noticeably late."""
_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}
_URLS = Map(
    [
        Rule("/", endpoint="page", methods=["GET"]),
        Rule("/static/<name>", endpoint="static", methods=["GET"]),
        Rule("/progress", endpoint="progress", methods=["GET"]),
        Rule("/notes", endpoint="notes", methods=["GET"]),
        Rule("/unanswered", endpoint="unanswered", methods=["GET"]),
        Rule("/runs/<int:index>", endpoint="run", methods=["GET"]),
        Rule("/runs/<int:index>/onward", endpoint="onward", methods=["GET"]),
        Rule("/runs/<int:index>/answer", endpoint="answer", methods=["POST"]),
        Rule("/runs/<int:index>/note", endpoint="note", methods=["POST"]),
        Rule("/runs/<int:index>/skip", endpoint="skip", methods=["POST"]),
        Rule("/runs/<int:index>/undo", endpoint="undo", methods=["POST"]),
    ],
    merge_slashes=False,
)


class _Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tab: str
    """Each tab undoes only its own changes."""
    overwrite: bool = False
    """Save it even if what is saved is not what the tab last saw."""


class _NewAnswer(_Change):
    grader: str
    answer: Answer
    why: str | None = None
    """None keeps the reason that the same answer already has."""
    previous: Answer | None = None


class _NewNote(_Change):
    note: RunNote
    previous: RunNote | None = None


class Routes:
    """Answers the requests that the server has let through."""

    def __init__(self, session: ReviewSession) -> None:
        self._session = session
        self._writing = threading.Lock()

    def close(self) -> None:
        """Wait for a save that is under way, and start no other."""
        self._writing.acquire()

    def respond(self, request: Request, path: str) -> Response:
        if not path:
            return redirect(f"{request.path}/")
        request.max_content_length = MAX_REQUEST_BYTES
        try:
            name, arguments = _URLS.bind("").match(path, request.method)
            handler: Callable[..., object] = getattr(self, f"_{name}")
            if request.method != "POST":
                return _as_response(handler(**arguments))
            if not request.is_json:
                raise UnsupportedMediaType("Send JSON.")
            body = request.get_data()
            with self._writing:
                return _as_response(handler(body, **arguments))
        except HTTPException as error:
            return Response(printable(error.description or error.name), error.code)
        except (UsageError, ValidationError) as error:
            return Response(printable(str(error)), 400)
        except (SkillJudgeError, OSError) as error:
            return Response(printable(str(error)), 500)

    def _page(self) -> Response:
        return Response(rendering.page(self._session), mimetype="text/html")

    def _static(self, name: str) -> Response:
        if name == "shared.css":
            return Response(shared_style(), mimetype="text/css")
        for path in _STATIC.iterdir():
            if path.name == name and path.suffix in _MEDIA_TYPES:
                return Response(path.read_bytes(), mimetype=_MEDIA_TYPES[path.suffix])
        raise NotFound

    def _progress(self) -> object:
        return {"progress": rendering.progress(self._session)}

    def _notes(self) -> object:
        return {"html": rendering.notes(self._session.notes())}

    def _unanswered(self) -> object:
        return {"index": self._session.next_unanswered()}

    def _run(self, index: int) -> object:
        return self._with_progress(self._session.item(index))

    def _onward(self, index: int) -> object:
        """This run and the unanswered ones after it."""
        deadline = None
        runs: dict[int, object] = {}
        following: int | None = index
        while following is not None and following not in runs and len(runs) < _MAX_BATCH:
            try:
                item = self._session.item(following)
            except SkillJudgeError:
                if not runs:
                    raise
                break  # The page is told when it gets to that run.
            following = self._session.next_unanswered(item.index)
            runs[item.index] = rendering.run(self._session, item, following)
            deadline = deadline or time.monotonic() + _BATCH_SECONDS  # The first run also pays for imports.
            if time.monotonic() > deadline:
                break
        return {"runs": list(runs.values())}

    def _answer(self, body: bytes, index: int) -> object:
        new = _NewAnswer.model_validate_json(body)
        saved = next((each for each in self._session.item(index).questions if each.grader == new.grader), None)
        if saved is None:
            raise BadRequest(f"This run has no grader named {new.grader}.")
        if saved.answer not in (None, "skip", new.previous, new.answer) and not new.overwrite:
            raise Conflict(f"It was labelled {saved.answer} meanwhile, in another tab or in the file.")
        return self._with_progress(self._session.answer(index, new.grader, new.answer, new.why, tab=new.tab))

    def _note(self, body: bytes, index: int) -> object:
        new = _NewNote.model_validate_json(body)
        saved = self._session.item(index).note
        if saved and saved not in (new.previous, new.note) and not new.overwrite:
            theirs = " ".join(filter(None, (saved.mark and f"[{saved.mark}]", saved.text)))
            raise Conflict(f"The note was changed meanwhile, in another tab or in the file, to: {theirs}")
        return self._with_progress(self._session.note(index, new.note.mark, new.note.text, tab=new.tab))

    def _skip(self, body: bytes, index: int) -> object:
        return self._with_progress(self._session.skip(index, tab=_Change.model_validate_json(body).tab))

    def _undo(self, body: bytes, index: int) -> object:
        self._session.undo(index, tab=_Change.model_validate_json(body).tab)
        return self._run(index)

    def _with_progress(self, item: ReviewItem) -> object:
        run = rendering.run(self._session, item, self._session.next_unanswered(item.index))
        return {"run": run, "progress": rendering.progress(self._session)}


def _as_response(value: object) -> Response:
    return value if isinstance(value, Response) else Response(json.dumps(value), mimetype="application/json")
