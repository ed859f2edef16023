"""One thing to ask a judge, before it is put into a model's words."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Passage(NamedTuple):
    """A piece of a prompt section. Only tool results and arguments may be shortened to fit a model."""

    text: str
    kind: Literal["text", "tool result", "tool argument"] = "text"


class Image(NamedTuple):
    media_type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class PromptSection:
    """Something that the judge is shown."""

    label: str
    passages: tuple[Passage, ...] = ()
    image: Image | None = None
    focus: str = ""
    """The kind of target that it came from, for a judge that must be told."""
    path: str = ""
    """The file that it is, if it is one."""
    gaps: tuple[str, ...] = ()
    """What it is known to lack. The judge is told, and may then answer that it cannot tell."""
    may_be_left_out: bool = False
    """For an image that no focus names: if the judge cannot take it, it becomes a gap and not an error."""

    @classmethod
    def from_text(cls, label: str, text: str) -> "PromptSection":
        return cls(label, (Passage(text),))

    of = from_text  # Its name in version 0.1.

    @property
    def text(self) -> str:
        return "".join(passage.text for passage in self.passages)


@dataclass(frozen=True, slots=True)
class Question:
    """Whether the work meets one criterion."""

    criterion: str
    work: tuple[PromptSection, ...]
    """What is graded."""
    background: tuple[PromptSection, ...] = ()
    """The task, the history and the reference answer."""
    guidance: str = ""
    """What a rubric says about all of its criteria."""
    allows_partial: bool = False
    as_written: str | None = None
    """The criterion exactly as its author wrote it, if the native harness's judge could be asked it."""
    brief: str | None = None
    """What the judge's job is, if it is not to grade an agent's work."""
    choices: tuple[str, ...] = ()
    """If there are any, the judge also picks one. The criterion says what they mean."""
    heading: str | None = None
    """The headings and lead-in that the criterion is listed under."""
    is_penalty: bool = False
    """The criterion names a fault, and `pass` says that the work has it. The rubric then reverses the vote."""
    own_work: tuple[PromptSection, ...] = ()
    """More work, as text, for this question alone. It follows the prefix that questions share and that is cached."""

    @property
    def gaps(self) -> tuple[str, ...]:
        """What its sections are known to lack."""
        return tuple(dict.fromkeys(gap for section in (*self.work, *self.background) for gap in section.gaps))
