"""Base classes for what users write (`Spec`) and what skilljudge stores (`Record`)."""

import functools
import json
import operator
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from skilljudge.errors import LoadError
from skilljudge.files import MEGABYTE, read_text, write_atomically
from skilljudge.masking import MASK, MASKED_NOTICE, holds_secret, mask

MAX_RECORD_BYTES = 1024 * MEGABYTE

_TEXTS_AT_ONCE = 2000
_HOLD_NO_TEXT = frozenset({bool, int, float})

_FIXED_WORDS = frozenset({"kind", "outcome", "verdict", "ending", "cause", "arm", "status"})
"""Fields whose values are skilljudge's own words, which a password could happen to equal."""

SURROGATE = re.compile("[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """The text with lone surrogates, which UTF-8 cannot hold, replaced by U+FFFD."""
    return text if text.isascii() or text.isprintable() else SURROGATE.sub("\ufffd", text)


def portable_path(path: str) -> str:
    """The path with `/` between its names, which every system reads."""
    return without_surrogates(path).replace(os.sep, "/")


Text = Annotated[str, AfterValidator(without_surrogates)]
PathText = Annotated[str, AfterValidator(portable_path)]
Share = Annotated[float, Field(ge=0, le=1)]
Outcome = Literal["pass", "fail", "error", "skipped"]


class Spec(BaseModel):
    """Something a user writes. An unknown key or a value of the wrong type is a mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True, allow_inf_nan=False)


def masked(value: Any) -> Any:
    """A copy of a record, or of a JSON value, with the credentials in its text masked."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: masked(item) for name, item in value if name not in _FIXED_WORDS})
    if isinstance(value, dict):
        return {masked(key): masked(item) for key, item in value.items()}
    return type(value)(map(masked, value)) if type(value) in (list, tuple) else value


class Record(BaseModel):
    """Something skilljudge stores. Keys that a later release adds are ignored."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Load one from a JSON file. Raises LoadError."""
        try:
            # Unlike pydantic's parser, `json` takes the lone surrogates that JavaScript programs write.
            return cls.model_validate(json.loads(read_text(path, MAX_RECORD_BYTES)))
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"])) or "The document"
            newer = key in ("schema_version", "schemaVersion") and isinstance(first["input"], int)
            fix = "It is from a later release: upgrade skilljudge." if newer else "Correct it."
            raise LoadError.at(path, f"`{key}`: {first['msg']}.", fix) from error
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", None)
            raise LoadError.at(path, f"This is not valid JSON ({error}).", "Correct it.", line) from error


_Compacted = TypeVar("_Compacted", bound=Record)
_FIELD_SETS: dict[frozenset[str], set[str]] = {}


def compact(record: _Compacted) -> _Compacted:
    """The same record, in about half the memory.

    pydantic keeps a set of the given fields' names in each. Records are frozen, so equal sets can be one.
    """
    given = record.__pydantic_fields_set__
    object.__setattr__(record, "__pydantic_fields_set__", _FIELD_SETS.setdefault(frozenset(given), given))
    for value in record.__dict__.values():
        for part in value if type(value) is tuple else (value,):
            if Record in type(part).__mro__:  # `isinstance` is slow for pydantic's classes.
                compact(part)
    return record


class CredentialScan:
    """Whether some records hold a credential, or a mask. Each record is read once, however many others hold it."""

    def __init__(self) -> None:
        self.has_secret = self.has_mask = False
        self._seen: dict[int, BaseModel] = {}

    def add(self, record: Record) -> Self:
        for text in self._new_texts(record):
            self.has_secret, self.has_mask = self.has_secret or holds_secret(text), self.has_mask or MASK in text
        return self

    def _new_texts(self, record: Record) -> Iterator[str]:
        """Each distinct text, joined in batches. Most repeat, so that is far less than the record's JSON."""
        texts, seen = set[str](), self._seen
        pending: list[Iterable[Any]] = [[record]]
        while pending:
            for value in filter(None, pending.pop()):
                if (kind := type(value)) is str:
                    texts.add(value)
                elif kind in _HOLD_NO_TEXT:
                    continue
                elif BaseModel in kind.__mro__:  # `isinstance` is slow for pydantic's classes.
                    if id(value) not in seen:
                        seen[id(value)] = value
                        pending.append(value.__dict__.values())
                elif isinstance(value, (list, tuple)):
                    pending.append(value)
                elif isinstance(value, dict):
                    pending += value, value.values()
                elif isinstance(value, str):
                    texts.add(value)
        remaining = iter(texts)
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            yield "\0".join(batch)


class SharedRecord(Record):
    """A document that people pass on. Credentials in it are masked when it is made or read, and a warning says so.

    If its parts have been scanned already, give `model_validate` that `CredentialScan` as the `context`.
    """

    @model_validator(mode="after")
    def _mask_credentials(self, info: ValidationInfo) -> Self:
        scan = (info.context if isinstance(info.context, CredentialScan) else CredentialScan()).add(self)
        if scan.has_secret:
            self.__dict__.update(masked(self).__dict__)
        # Excerpts and cached votes come masked already. A document that was read has said all there is to say.
        is_new = "schema_version" not in self.model_fields_set
        if scan.has_secret or (is_new and scan.has_mask):
            warnings = self.__dict__["warnings"]
            self.__dict__["warnings"] = warnings if MASKED_NOTICE in warnings else (*warnings, MASKED_NOTICE)
        return self


def write_record(path: Path, record: Record) -> None:
    write_atomically(path, record.model_dump_json(indent=2) + "\n")


def optional() -> Any:
    """The default of a field that JSON documents leave out while it is None."""
    return Field(default=None, exclude_if=functools.partial(operator.is_, None))
