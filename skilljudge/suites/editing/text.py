"""A text in a user's file that can be replaced."""

import codecs
import hashlib
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from skilljudge.errors import LoadError
from skilljudge.files import MAX_TEXT_BYTES, as_if_written, read_bytes, read_text, write_atomically
from skilljudge.masking import MASK, holds_secret
from skilljudge.models import SURROGATE
from skilljudge.parsing.frontmatter import BLANK, frontmatter_span

Loaded = TypeVar("Loaded")


class UnsafeEditError(Exception):
    """Says why a text cannot be found or replaced. Callers outside this package get a LoadError instead."""


class Slot(NamedTuple):
    """Where a text is written in a file's source."""

    text: str
    replaced: Callable[[str], str]
    """Gives the whole source with another text in this place. Raises UnsafeEditError."""
    is_list: bool = False
    """Whether the file holds a list, which `text` shows as bullets."""


@dataclass(frozen=True)
class EditableText(Generic[Loaded]):
    """A text as its file held it when it was read. `Loaded` is what the file loads as: a grader, or a skill."""

    path: Path
    data: bytes = field(repr=False)
    slot: Slot = field(repr=False)
    load: Callable[[], Loaded] = field(repr=False)
    """Reads the file with the ordinary loader. Raises LoadError."""
    warnings: tuple[str, ...] = ()
    """What else an edit would change."""

    @property
    def text(self) -> str:
        """Trimmed, with LF line ends."""
        return self.slot.text

    @property
    def file_hash(self) -> str:
        return hash_of(self.data)

    def loaded_with(self, text: str) -> Loaded:
        """What the file would load as after `write(text)`. Raises LoadError if it would not load."""
        return self._edit(text)[1]

    def bytes_with(self, text: str) -> bytes:
        """The file as `write(text)` would leave it. Raises LoadError if it would not load."""
        return self._edit(text)[0]

    def write(self, text: str) -> None:
        """Put the text in the file, in one step. Raises LoadError, also if the file has changed since it was read."""
        data = self.bytes_with(text)
        require_unchanged(self.path, self.file_hash)
        require_writable(self.path)
        write_atomically(self.path.resolve(), data, mode=self.path.stat().st_mode)

    def _edit(self, given: str) -> tuple[bytes, Loaded]:
        text, data = tidy(given), self.data
        if text != self.text:
            try:
                _check_writable(text, self.text)
                bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
                data = bom + self.slot.replaced(text).encode()
            except UnsafeEditError as error:
                raise LoadError.at(self.path, str(error)) from None
        with as_if_written(self.path, data):
            return data, self.load()


def editable(
    path: Path, find: Callable[[str], Slot], load: Callable[[], Loaded], warnings: tuple[str, ...] = ()
) -> EditableText[Loaded]:
    """The text that `find` finds in the file's source. Raises LoadError if it could not be replaced safely."""
    data = read_bytes(path, MAX_TEXT_BYTES)
    with as_if_written(path, data):
        source = read_text(path)
    try:
        slot = find(source)
        slot.replaced(f"{slot.text} again")  # So that a text which no edit could replace is refused now.
    except UnsafeEditError as error:
        raise LoadError.at(path, str(error)) from None
    return EditableText(path, data, slot, load, warnings)


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def require_unchanged(path: Path, file_hash: str) -> None:
    """Raises LoadError unless the file still has this hash."""
    if hash_of(read_bytes(path, MAX_TEXT_BYTES)) != file_hash:
        message = "The file has changed since the rewrite was measured, so it was not edited."
        raise LoadError.at(path, message, "Tune it again, or make the edit by hand.")


def require_writable(path: Path) -> None:
    """Replacing a file needs only the right to its folder, so a read-only one must be refused here."""
    if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise LoadError.at(path, "The file is read-only.", "Make it writable.")


def tidy(text: str) -> str:
    """The form in which texts are shown and compared."""
    return text.replace("\r\n", "\n").strip(BLANK)


def line_end_at(source: str, index: int) -> str:
    """How the line at the index ends or, for a last line with no end, the line above."""
    end = source.find("\n", index)
    end = source.rfind("\n") if end < 0 else end
    return "\r\n" if end > 0 and source[end - 1] == "\r" else "\n"


def _check_writable(text: str, original: str) -> None:
    if not text:
        raise UnsafeEditError("The new text is empty.")
    if text.count(MASK) > (0 if holds_secret(original) else original.count(MASK)):
        raise UnsafeEditError(
            f"The new text has {MASK} in place of a credential, and masked text is never written. "
            "Make the edit by hand."
        )
    if "\0" in text or SURROGATE.search(text):
        raise UnsafeEditError("The new text holds a character that a text file cannot hold.")


def body_slot(source: str) -> Slot:
    """All that follows the frontmatter, without the blank space around it."""
    front = frontmatter_span(source)
    rest = source[front[1] + len("---") :] if front else source
    start, end = len(source) - len(rest.lstrip(BLANK)), len(source.rstrip(BLANK))

    def replaced(text: str) -> str:
        edited = source[:start] + text.replace("\n", line_end_at(source, start)) + source[end:]
        if frontmatter_span(edited) != front:
            raise UnsafeEditError("The new text starts with `---`, so it would be read as frontmatter.")
        return edited

    return Slot(tidy(rest), replaced)
