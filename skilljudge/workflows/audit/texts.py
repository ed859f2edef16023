"""The text of files, for searching and citing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from skilljudge.engine.results.audit import Citation
from skilljudge.errors import SkillJudgeError
from skilljudge.files import MEGABYTE, read_bytes
from skilljudge.masking import mask
from skilljudge.parsing.disk import is_file, is_folder
from skilljudge.runs.file_types import is_binary
from skilljudge.suites.subject.trees import Hidden, tree
from skilljudge.wording import whole_words

MAX_FILES = 2000
"""The most that are read of one subject, or of one case's fixtures."""
MAX_BYTES = MEGABYTE
_QUOTE_LIMIT = 240


def normalized(text: str) -> str:
    """The text without letter case, extra spaces, quotation marks and Markdown marks, for loose comparison."""
    return " ".join(re.sub(r"[*_`#\"'“”‘’]", "", text.casefold()).split())


@dataclass(frozen=True)
class SourceFile:
    """One file. It is empty if it is missing, binary or very large."""

    path: Path
    text: str
    _searched: dict[str, bool] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def normalized(self) -> str:
        return normalized(self.text)

    @cached_property
    def absolute(self) -> str:
        """Its path as an agent would give it to a tool."""
        return self.path.absolute().as_posix()

    @cached_property
    def casefolded(self) -> "SourceFile":
        return SourceFile(self.path, self.text.casefold())

    def matches(self, pattern: str) -> bool:
        """Whether the pattern is found. Cached, since every case searches its subject for the same patterns."""
        if pattern not in self._searched:
            self._searched[pattern] = re.search(pattern, self.text) is not None
        return self._searched[pattern]

    def line(self, number: int) -> str:
        lines = self.text.split("\n", number)
        return lines[number - 1] if number <= len(lines) else ""

    def cite(self, line: int | None = 1, quote: str | None = None) -> Citation:
        """That line, quoted whole unless a quote is given."""
        line = line or 1
        whole = mask(quote or self.line(line)).strip()
        kept = whole_words(whole, _QUOTE_LIMIT)
        return Citation(path=str(self.path), line=line, quote=kept, is_cut=kept != whole or None)

    def cite_at(self, index: int) -> Citation:
        return self.cite(self.text.count("\n", 0, index) + 1)

    def nearest_line(self, passage: str) -> int | None:
        """The line that has the passage, or else the most of its words, if that is at least half."""
        if found := self.find(passage):
            return found.line
        if not (words := set(re.findall(r"\w{4,}", passage.casefold()))):
            return None
        shared = [sum(word in line for word in words) for line in self.casefolded.text.split("\n")]
        return shared.index(max(shared)) + 1 if 2 * max(shared) >= len(words) else None

    def find(self, passage: str) -> Citation | None:
        """Where the passage is, letter for letter apart from white space."""
        words = passage.split()
        found = words and max(words, key=len) in self.text and re.search(r"\s+".join(map(re.escape, words)), self.text)
        return self.cite(self.text.count("\n", 0, found.start()) + 1, found[0]) if found else None


class SourceFiles:
    """Reads each file once."""

    def __init__(self) -> None:
        self._read: dict[Path, SourceFile] = {}
        self._listed: dict[tuple[Path, Hidden], list[SourceFile]] = {}
        self._real: dict[Path, Path] = {}

    def of(self, path: Path) -> SourceFile:
        if path not in self._read:
            try:
                data = read_bytes(path, MAX_BYTES)
            except (SkillJudgeError, ValueError):
                data = b""
            text = "" if is_binary(data) else data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            self._read[path] = SourceFile(path, text)
        return self._read[path]

    def real(self, path: Path) -> Path:
        """The path with links followed."""
        if path not in self._real:
            self._real[path] = path.resolve()
        return self._real[path]

    def in_folder(self, root: Path, hidden: Hidden = lambda path: False) -> list[SourceFile]:
        """`under`, for a folder that many cases or skills may share."""
        if (root, hidden) not in self._listed:
            self._listed[root, hidden] = self.under(root, hidden)
        return self._listed[root, hidden]

    def under(self, root: Path, hidden: Hidden = lambda path: False) -> list[SourceFile]:
        """The file, or the files in the folder. Links that lead outside are skipped, as the text may go to a judge."""
        if not is_folder(root):
            return [self.of(root)] if is_file(root) else []
        real = root.resolve()

        def is_hidden(path: Path) -> bool:
            return hidden(path) or (path.is_symlink() and not path.resolve().is_relative_to(real))

        return [self.of(path) for path in islice(_files(root, is_hidden), MAX_FILES)]


def _files(root: Path, hidden: Hidden) -> Iterator[Path]:
    try:
        yield from (path for path in tree(root, hidden) if path.is_file())
    except (SkillJudgeError, OSError, RuntimeError):
        return


def first_with(passage: str, texts: Iterable[SourceFile]) -> Citation | None:
    return next(filter(None, (text.find(passage) for text in texts)), None)
