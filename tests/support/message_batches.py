"""Message Batches for the loopback server."""

import json

from tests.support.model_server import ERROR_TYPES, HttpError, Raw, Reply, Request, message_of


class MessageBatches:
    """Answers each row with the server's `respond`, which may also give "expired", "canceled" or None for no row."""

    def __init__(self, server):
        self._server = server
        self.sent = {}  # the rows of each batch, by its id
        self.polls = 0
        self.is_held = False  # while True, no batch ends
        self.intercept = lambda request: None  # may give a response in place of the usual one
        self._results = {}
        server.batches = self

    @property
    def sizes(self):
        return [len(rows) for rows in self.sent.values()]

    def __call__(self, request):
        if response := self.intercept(request):
            return response
        if request.body:
            batch = f"msgbatch_{len(self.sent)}"
            self.sent[batch] = rows = request.body["requests"]
            results = [(row["custom_id"], self._result(request, row["params"])) for row in rows]
            self._results[batch] = [{"custom_id": name, "result": result} for name, result in results if result]
            return self._state(batch, has_ended=False)
        batch, _, part = request.path.removeprefix("/v1/messages/batches/").partition("/")
        if part == "results":  # the API promises no order
            lines = (json.dumps(row) + "\n" for row in reversed(self._results[batch]))
            return Raw("".join(lines), content_type="application/binary")
        self.polls += 1
        return self._state(batch, has_ended=not self.is_held)

    def _result(self, outer, params):
        request = Request("/v1/messages", outer.headers, params, outer.started)
        answer = self._server.respond(request)
        if isinstance(answer, Reply):
            return {"type": "succeeded", "message": message_of(answer, request)}
        if isinstance(answer, HttpError):
            error = {"type": ERROR_TYPES.get(answer.status, "api_error"), "message": answer.message}
            return {"type": "errored", "error": {"type": "error", "error": error}}
        return answer and {"type": answer}

    def _state(self, batch, has_ended):
        state = {
            "id": batch,
            "type": "message_batch",
            "processing_status": "ended" if has_ended else "in_progress",
            "results_url": f"{self._server.url}/v1/messages/batches/{batch}/results" if has_ended else None,
        }
        return Raw(json.dumps(state), content_type="application/json")
