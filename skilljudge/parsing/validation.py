"""Building a model from what a user wrote, with pydantic's errors put in plain words."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, JsonValue, ValidationError
from pydantic_core import ErrorDetails

from skilljudge.errors import LoadError, Problem
from skilljudge.parsing.yaml_text import Keys

Model = TypeVar("Model", bound=BaseModel)
Blame = Callable[[Keys, str, str], Problem]
"""Makes the Problem, with its file and line, from the keys of a value, a message and a fix."""

_TYPE_NAMES = {
    **dict.fromkeys(["string_type", "path_type"], "text"),
    **dict.fromkeys(["list_type", "tuple_type"], "a list"),
    **dict.fromkeys(["dict_type", "model_type", "model_attributes_type"], "a mapping"),
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
}
_FREE_FORM = (JsonValue, Any, dict[str, Any] | None)
"""The types of fields that hold the user's own data, in which a null is a value like any other."""
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def validate(model: type[Model], data: Mapping[str, Any], make_problem: Blame, folder: Path | None = None) -> Model:
    """The model, or a LoadError with one problem for each mistake. A null never stands for a default.

    `folder` is where the model's relative paths start.
    """
    nulls = list(_null_fields(model, data))
    problems = [make_problem(keys, f"`{dotted(keys)}` has no value.", "Give it one, or remove it.") for keys in nulls]
    try:
        built = model.model_validate(data, context={"folder": folder} if folder else None)
    except ValidationError as error:
        mistakes = _mistakes(error.errors(include_url=False), data)
        problems += [make_problem(*words) for words in _explain(model, mistakes) if words[0] not in nulls]
    if problems:
        raise LoadError(problems)
    return built


def blame_line(path: Path | str = "", line: int | None = None) -> Blame:
    """Puts every problem on one line, whichever key it is about."""
    return lambda keys, message, fix: Problem(str(path), line, message, fix)


def closest(word: object, known: Collection[str]) -> str | None:
    """The known word that was probably meant."""
    import difflib

    return next(iter(difflib.get_close_matches(str(word)[:100].lower(), known, 1, 0.7)), None)


def suggestion(word: object, known: Collection[str]) -> str:
    """The fix for an unknown word."""
    if meant := closest(word, known):
        return f"Did you mean `{meant}`?"
    return f"Use one of: {', '.join(known)}."


def shown(value: object) -> str:
    """A value as a message names it: short, and on one line."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _null_fields(model: type[BaseModel], data: Mapping[str, Any]) -> Iterator[Keys]:
    for key, value in data.items():
        if value is None or isinstance(value, dict):
            field = model.model_fields.get(key)
            if field and field.annotation not in _FREE_FORM:
                yield from _nulls((key,), value)


def _nulls(keys: Keys, value: object) -> Iterator[Keys]:
    if value is None:
        yield keys
    elif isinstance(value, dict):
        yield from ((*keys, key) for key, inner in value.items() if inner is None)


def _mistakes(errors: list[ErrorDetails], data: object) -> dict[Keys, list[ErrorDetails]]:
    """The errors of each value. Where one branch of a union fits a value's shape, the others are dropped."""
    placed = [(_keys_of(error, data), error) for error in errors]
    entered = {keys[:n] for keys, error in placed for n in range(len(keys) + (not _expected_types(error)))}
    mistakes: dict[Keys, list[ErrorDetails]] = {}
    for keys, error in placed:
        if not (_expected_types(error) and keys in entered):
            mistakes.setdefault(keys, []).append(error)
    return mistakes


def _keys_of(error: ErrorDetails, data: Any) -> Keys:
    """The error's location, without the labels that pydantic gives to the branches of a union."""
    keys: list[str | int] = []
    for number, part in enumerate(error["loc"], 1):
        last = number == len(error["loc"])
        if last and error["type"] in ("missing", "extra_forbidden"):
            keys.append(part)
        elif isinstance(data, dict) and part in data:
            # A branch's tag can also be one of its keys, as in `{source: tool, tool: Write}`.
            if last or part != data.get("source") or error["loc"][number - 2] == part:
                keys.append(part)
                data = data[part]
        elif isinstance(data, list) and isinstance(part, int):
            keys.append(part)
            data = data[part]
    return tuple(keys)


def _expected_types(error: ErrorDetails) -> list[str]:
    """What the value should have been, if the error is that it is something else."""
    if error["type"] == "literal_error":
        return [f"`{word}`" for word in _choices(error["ctx"]["expected"])]
    return [_TYPE_NAMES[error["type"]]] if error["type"] in _TYPE_NAMES else []


def _choices(listed: str) -> list[str]:
    return re.findall(r"'([^']*)'", listed) or [listed]


def _explain(model: type[BaseModel], mistakes: dict[Keys, list[ErrorDetails]]) -> Iterator[tuple[Keys, str, str]]:
    unknown = {
        keys: _known_keys(model, keys, errors[0])
        for keys, errors in mistakes.items()
        if errors[0]["type"] == "extra_forbidden"
    }
    misspelt = {(*keys[:-1], closest(keys[-1], known)) for keys, known in unknown.items()}
    for keys, errors in mistakes.items():
        if keys in unknown:
            yield keys, f"`{dotted(keys)}` is not a known key.", suggestion(keys[-1], unknown[keys])
        elif _expected_types(errors[0]):
            yield keys, *_wrong_type(dotted(keys), errors)
        elif errors[0]["type"] != "missing":
            yield keys, *_wrong_value(dotted(keys), errors[0])
        elif keys not in misspelt:
            in_body = keys == (getattr(model, "body_field", None),)
            yield keys, f"`{dotted(keys)}` is missing.", "Add it, as a key or as the body." if in_body else "Add it."


def _known_keys(model: type[BaseModel], keys: Keys, error: ErrorDetails) -> list[str]:
    models = [model]
    for key in keys[:-1]:
        fields = [each.model_fields[key] for each in models if isinstance(key, str) and key in each.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    tagged = [
        each
        for each in models
        if "source" in each.model_fields and each.model_fields["source"].default in error["loc"][:-1]
    ]
    return list(dict.fromkeys(name for each in tagged or models for name in each.model_fields))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _wrong_type(name: str, errors: list[ErrorDetails]) -> tuple[str, str]:
    value = errors[0]["input"]
    expected = list(dict.fromkeys(shape for error in errors for shape in _expected_types(error)))
    wanted = " or ".join(filter(None, [", ".join(expected[:-1]), expected[-1]]))
    return f"`{name}` must be {wanted}, not {shown(value)}.", _type_fix(value, expected)


def _type_fix(value: object, expected: list[str]) -> str:
    if "text" in expected:
        return "Put it in single quotes."
    if isinstance(value, str):
        if meant := closest(value, [shape.strip("`") for shape in expected if shape.startswith("`")]):
            return f"Did you mean `{meant}`?"
        if expected == ["a list"]:
            return "Write it as `[first, second]`."
        if expected[0].endswith("number"):
            return "Write it in digits, without quotes."
    return "Change it to one of those." if len(expected) > 1 else f"Change it to {expected[0]}."


def _wrong_value(name: str, error: ErrorDetails) -> tuple[str, str]:
    context, value = error.get("ctx", {}), error["input"]
    subject = f"`{name}`" if name else "This"
    if error["type"] == "union_tag_invalid":
        tag, known = context["tag"], _choices(context["expected_tags"])
        return f"{subject} cannot have the {_tag_key(error)} {shown(tag)}.", suggestion(tag, known)
    if error["type"] == "union_tag_not_found":
        return f"{subject} has no {_tag_key(error)}.", "Add it."
    if bound := next((key for key in _BOUNDS if key in context), None):
        return f"{subject} cannot be {shown(value)}.", f"Make it {_BOUNDS[bound]} {context[bound]:g}."
    if context.get("min_length") == 1:
        return f"{subject} is empty.", "Give it a value."
    reason = str(context.get("error", error["msg"])).replace("Input should", "it must").rstrip(".")
    return f"{subject} is not valid.", f"{reason[:1].upper()}{reason[1:]}{'' if reason.endswith('?') else '.'}"


def _tag_key(error: ErrorDetails) -> str:
    return f"`{_choices(error['ctx']['discriminator'])[0]}`"


def dotted(keys: Keys) -> str:
    """Such as `calls[0].tool`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")
