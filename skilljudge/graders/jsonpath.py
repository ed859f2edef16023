"""JSONPath, through jsonpath-ng."""

import functools
import threading
from typing import Annotated, Any

from pydantic import AfterValidator

from skilljudge.errors import GradingError

_PARSING = threading.Lock()


@functools.lru_cache(maxsize=1024)
def _parse(path: str) -> Any:
    from jsonpath_ng.exceptions import JSONPathError
    from jsonpath_ng.ext import parse

    try:
        with _PARSING:
            return parse(path)
    except JSONPathError as error:
        raise ValueError(f"{path!r} is not a JSONPath such as '$.content' ({error})") from error


def _valid(path: str) -> str:
    _parse(path)
    return path


JsonPath = Annotated[str, AfterValidator(_valid)]


def find(path: str, document: Any) -> list[Any]:
    """The values that the path selects."""
    try:
        return [match.value for match in _parse(path).find(document)]
    except (TypeError, KeyError, IndexError) as error:
        raise GradingError("invalid_path", f"{path} does not fit the shape of the JSON: {error!r}") from error
