"""The `python` grader: a function in one of the suite's own files."""

import ast
import functools
import itertools
import symtable
import sys
import threading
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Literal, Self

from pydantic import PrivateAttr, ValidationInfo, model_validator

from skilljudge.errors import GradingError, LoadError
from skilljudge.files import MEGABYTE, read_bytes
from skilljudge.graders.base import Grader
from skilljudge.graders.code_hash import source_hash
from skilljudge.graders.returned import Returned
from skilljudge.models import Share
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.validation import suggestion
from skilljudge.runs.run import Run

_MAX_SOURCE_BYTES = MEGABYTE


@dataclass(frozen=True)
class _Source:
    """The file as it was when the suite was loaded. This text is both hashed and run, so the two cannot differ."""

    path: Path = field(compare=False)
    text: bytes = field(repr=False)


class PythonFile(Grader):
    """Calls a function in a Python file. The file is read when the suite loads, and run only when a run is graded."""

    type: Literal["python"] = "python"
    file: str
    """The Python file, relative to the file that names it."""
    function: str
    """The function's name. It takes a Run, and returns a bool, a number from 0 to 1 or a Verdict."""
    threshold: Share = 1
    """The least number that passes."""

    runs_a_program: ClassVar[bool] = True
    _source: _Source = PrivateAttr()

    @model_validator(mode="after")
    def _read_the_file(self, info: ValidationInfo) -> Self:
        folder = Path((info.context or {}).get("folder", "")).absolute()
        path = _locate(self.file.replace("\\", "/"), folder)
        try:
            self._source = _Source(path, read_bytes(path, _MAX_SOURCE_BYTES))
            names = _top_level_names(self._source.text)
        except LoadError as error:
            raise ValueError(f"`file` names {self.file}. {error.problems[0].message}") from error
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            line = f" on line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
            why = getattr(error, "msg", error)
            raise ValueError(f"`file` names {self.file}, which is not valid Python{line}: {why}") from error
        if self.function not in names and "*" not in names:
            hint = suggestion(self.function, names) if names else "Define it."
            raise ValueError(f"`function` names {self.function!r}, which {self.file} does not define. {hint}")
        return self

    @property
    def path(self) -> Path:
        """Where the file was read from."""
        return self._source.path

    @property
    def fingerprint(self) -> str:
        """Moving the file changes no verdict, so its name is left out."""
        settings = super(PythonFile, self.model_copy(update={"file": ""})).fingerprint
        return f"{settings}+{source_hash(self._source.text, self.function)}"

    def check(self, run: Run) -> Returned:
        with _IMPORTING:
            module = _imported(self.path, self._source.text)
        if isinstance(module, str):
            raise GradingError("grader_crashed", module)
        function = getattr(module, self.function, None)
        if not callable(function) or isinstance(function, type):
            raise GradingError("grader_crashed", f"`{self.function}` in {self.file} is not a function.")
        returned: Returned = function(run)
        return returned


@functools.lru_cache(maxsize=64)
def _top_level_names(source: bytes) -> list[str]:
    """The names that the file defines or imports, with `*` for a star import. Raises SyntaxError."""
    tree = ast.parse(source)
    symbols = symtable.symtable(source, "<file>", "exec").get_symbols()  # type: ignore[arg-type]
    names = [symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()]
    has_star = any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree))
    return [*names, "*"] if has_star else names


def _locate(file: str, folder: Path) -> Path:
    if is_file(folder / file):
        return (folder / file).resolve()
    name = Path(file).name
    nearby = (up + name for up in ("", "../", "../../", "../../../") if is_file(folder / (up + name)))
    meant = next(nearby, None)
    hint = f"Did you mean `{meant}`?" if meant else "Give its path from this file's folder."
    raise ValueError(f"`file` names {file}, and there is no such file. {hint}")


_IMPORTING = threading.RLock()
_MODULE_NUMBERS = itertools.count(1)


@functools.cache
def _imported(path: Path, text: bytes) -> ModuleType | str:
    """The module, or why importing it failed. Either way, the file runs once."""
    # Each has a name of its own, since two cases may both have a checks.py. Dataclasses look in `sys.modules`.
    module = ModuleType(f"_skilljudge_suite_file_{next(_MODULE_NUMBERS)}")
    vars(module).update(__file__=str(path), print=_print_to_stderr)
    sys.modules[module.__name__] = module
    try:
        exec(compile(text, path, "exec", dont_inherit=True, optimize=0), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        return _describe_failure(error, path)
    return module


def _describe_failure(error: BaseException, path: Path) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    message = f"Importing {path.name} raised {type(error).__name__}{f' on line {lines[-1]}' if lines else ''}: {error}."
    if isinstance(error, ModuleNotFoundError) and is_file(path.parent / f"{error.name}.py"):
        return f"{message} Its folder is not on the import path: move that code into it, or into an installed package."
    return message


def _print_to_stderr(*values: object, file: Any = None, **options: Any) -> None:
    """Standard output may be a JSON document."""
    print(*values, file=file or sys.stderr, **options)
