"""A hash of the code of a Python grader, so that `compare` notices an edit.

It is taken from the syntax tree, so comments, docstrings, layout and the Python version play no part. It covers the
constants and helpers that the code uses from its own file, and a closure's values, except those that it changes.
"""

import ast
import contextlib
import functools
import hashlib
import inspect
import linecache
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType, MethodType

from pydantic import BaseModel

_IGNORED_AST_FIELDS = {"ctx", "kind", "type_comment", "returns", "annotation"}
_MUTATOR = re.compile("add|append|clear|discard|extend|insert|pop|popitem|remove|setdefault|update")
_WRAPPERS = (functools.partial, MethodType, staticmethod, classmethod, property, functools.cached_property)


def code_hash(grader: BaseModel) -> str:
    """`ast:HASH`, or `py3.N:HASH` if some source is not available, as at the interactive prompt."""
    seen: dict[int, object] = {}
    try:
        text = _describe(grader, seen)
    except Exception:  # Users' objects can raise anything when looked at, and the result must still be saved.
        return "unreadable:"
    has_bytecode = any(isinstance(value, CodeType) for value in seen.values())
    method = f"py3.{sys.version_info.minor}" if has_bytecode else "ast"
    return f"{method}:{_short_hash(text)}"


@functools.lru_cache(maxsize=256)
def source_hash(source: bytes, function: str) -> str:
    """`ast:HASH` of a file, without the functions, constants and imports that this function does not lead to."""
    statements = ast.parse(source).body
    defined: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        for name in _only_defines(statement):
            defined.setdefault(name, []).append(statement)
    always_run = [statement for statement in statements if not _only_defines(statement)]
    first_names = [function, *(name for statement in always_run for name in _names(statement))]
    kept = {*always_run, *_reachable(defined, first_names, _names)}
    return f"ast:{_short_hash(_dump([statement for statement in statements if statement in kept]))}"


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def _describe(value: object, seen: dict[int, object]) -> str:
    """A text for the value that is the same in every process."""
    if value is None or isinstance(value, str | bytes | int | float):
        return repr(value)
    if id(value) in seen:
        return "seen"
    if not isinstance(value, tuple | frozenset | re.Pattern):  # Python may or may not share equal ones.
        seen[id(value)] = value
    parts = [_describe(part, seen) for part in _parts(value)]
    return f"({','.join(sorted(parts) if isinstance(value, set | frozenset) else parts)})"


def _parts(value: object) -> Iterable[object]:
    match value:
        case list() | tuple() | set() | frozenset():
            return value
        case dict():
            return value.items()
        case re.Pattern():
            return value.pattern, value.flags
        case CodeType():
            return value.co_code, value.co_names, value.co_consts
        case FunctionType():
            return _function_parts(value)
        case type():
            return _class_members(value)
        case _ if isinstance(value, _WRAPPERS):
            return [getattr(value, name, None) for name in ("func", "args", "keywords", "__func__", "__self__", "fget")]
        case _ if wrapped := inspect.getattr_static(value, "__wrapped__", None):
            return [wrapped]
        case BaseModel():
            ours = [base for base in type(value).__mro__ if issubclass(base, BaseModel) and not _is_user_code(base)]
            built_in = {name for base in ours for name in base.model_fields} - {"function"}  # Hashed as settings.
            return _instance_parts(value, type(value).model_fields.keys() - built_in)
        case _ if callable(value) and _is_user_code(type(value)):
            names = [field.name for field in fields(value)] if is_dataclass(value) else getattr(value, "__dict__", ())
            return _instance_parts(value, names)
    return ()


def _class_members(cls: type) -> Iterator[tuple[str, object]]:
    """The methods and constants that the user wrote."""
    for base in filter(_is_user_code, cls.__mro__):
        for name, member in sorted(vars(base).items()):
            is_code = isinstance(member, (FunctionType, *_WRAPPERS)) and (name == "__call__" or name[:2] != "__")
            if is_code or (isinstance(member, str | int | float | tuple) and not name.startswith("_")):
                yield name, member


def _instance_parts(instance: object, names: Iterable[str]) -> list[object]:
    """The object's class and attributes, except those that its methods change."""
    methods = [member for _, member in _class_members(type(instance)) if isinstance(member, FunctionType)]
    state = _changed_names(node for method in methods for _, node in _definitions(method.__code__))
    return [type(instance), *((name, getattr(instance, name, None)) for name in sorted(names) if name not in state)]


def _function_parts(function: FunctionType) -> Iterator[object]:
    code, is_users = function.__code__, _is_user_code(function)
    found = _definitions(code) if is_users else []
    for _, node in found:
        yield _dump([node, *_globals_used(node, code)])
    if is_users and not found:
        yield code
    state = _changed_names(statement for statement, _ in found)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The cell is empty.
            if name not in state and (is_users or isinstance(cell.cell_contents, FunctionType)):
                yield cell.cell_contents
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    yield tuple(value for value in defaults if not isinstance(value, list | dict | set))


def _is_user_code(thing: type | FunctionType) -> bool:
    """False for skilljudge, pydantic and the standard library, whose upgrades are no edit of the grader."""
    # A decorator may have given a function another's `__module__`.
    module = str(thing.__globals__.get("__name__")) if isinstance(thing, FunctionType) else thing.__module__
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        file = getattr(sys.modules.get(module), "__file__", None)
        return bool(file) and not str(file).startswith(sysconfig.get_path("stdlib"))
    return package not in ("skilljudge", "pydantic")


def _statements_in_file(code: CodeType) -> list[ast.stmt]:
    return _parse("".join(linecache.getlines(code.co_filename)))


@functools.lru_cache(maxsize=32)
def _parse(source: str) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def _definitions(code: CodeType) -> list[tuple[ast.stmt, ast.AST]]:
    """The code's definition, after the top-level statement that holds it. Lambdas on one line count together."""
    line = code.co_firstlineno
    holders = [top for top in _statements_in_file(code) if _first_line(top) <= line <= (top.end_lineno or 0)]
    return [
        (top, node)
        for top in holders
        for node in ast.walk(top)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        and (_first_line(node), getattr(node, "name", "<lambda>")) == (line, code.co_name)
    ]


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _globals_used(node: ast.AST, code: CodeType) -> list[ast.stmt]:
    """The top-level constants, functions and classes that the node uses, and those that they use in turn."""
    defined: dict[str, list[ast.stmt]] = {}
    for statement in _statements_in_file(code):
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            defined.setdefault(statement.name, []).append(statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                for name in _names(target, ast.Store):
                    defined.setdefault(name, []).append(statement)
    return _reachable(defined, [name for name in _free_names(node) if name not in code.co_freevars], _free_names)


def _only_defines(statement: ast.stmt) -> list[str]:
    """The names that the statement binds. Empty if it may change something else, as `LIMITS["words"] = 5` does."""
    match statement:
        case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]):
            return [statement.name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Import() | ast.ImportFrom() if statement.names[0].name != "*":
            return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    return []


def _reachable(
    defined: dict[str, list[ast.stmt]], pending: list[str], names_used: Callable[[ast.AST], Iterable[str]]
) -> list[ast.stmt]:
    """The statements that define the pending names, and those that define what they use in turn."""
    used = []
    for name in pending:
        for statement in defined.pop(name, ()):
            used.append(statement)
            pending += names_used(statement)
    return used


def _names(node: ast.AST, use: type[ast.expr_context] = ast.Load) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, use)}


def _free_names(node: ast.AST) -> list[str]:
    arguments = {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
    return sorted(_names(node) - _names(node, ast.Store) - arguments)


def _changed_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables and attributes that the code changes, such as a counter or a list of the runs seen."""
    changed: list[ast.expr] = []
    for part in (part for node in nodes for part in ast.walk(node)):
        if isinstance(part, ast.Nonlocal):
            changed += map(ast.Name, part.names)
        elif isinstance(part, ast.Attribute) and _MUTATOR.fullmatch(part.attr):
            changed.append(part.value)
        elif isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
            changed.append(part if isinstance(part, ast.Attribute) else part.value)
    return {getattr(part, "id", None) or getattr(part, "attr", "") for part in changed}


def _dump(node: object) -> str:
    """Like `ast.dump`, without docstrings or what differs between Python versions: empty fields and empty text."""
    match node:
        case list():
            return f"[{','.join(filter(None, map(_dump, node)))}]"
        case ast.Expr(value=ast.Constant()):
            return ""
        case ast.Constant():
            return ascii(node.value)
        case ast.JoinedStr():
            return f"f{_dump([part for part in node.values if not isinstance(part, ast.Constant) or part.value])}"
        case ast.AST():
            kept = {key: value for key, value in ast.iter_fields(node) if value and key not in _IGNORED_AST_FIELDS}
            return f"{type(node).__name__}({','.join(f'{key}={_dump(value)}' for key, value in kept.items())})"
    return repr(node)
