"""The text of a grader that was built in Python, and so has no file to edit."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from pydantic import ValidationError

from skilljudge.errors import LoadError
from skilljudge.graders.base import Grader
from skilljudge.graders.judged.criteria import marker_of
from skilljudge.graders.judged.rubric import Rubric


@dataclass(frozen=True)
class PythonGraderText:
    """Stands in for an `EditableText`."""

    grader: Grader
    path = file_hash = None
    warnings = ()

    @property
    def text(self) -> str:
        """What its `criteria` argument takes. For a rubric, that is Markdown with the guidance above the bullets."""
        if isinstance(self.grader, Rubric):
            return "\n".join(_markdown(self.grader)).strip()
        return str(dict(self.grader)["criteria"]).strip()

    def loaded_with(self, text: str) -> Grader:
        """Raises LoadError."""
        kept = self.grader.model_fields_set - ({"guidance", "use"} if isinstance(self.grader, Rubric) else set())
        fields = {name: value for name, value in self.grader if name in kept}
        try:
            return type(self.grader).model_validate(fields | {"criteria": text})
        except ValidationError as error:
            raise LoadError.at(self.grader.name, error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _markdown(rubric: Rubric) -> Iterator[str]:
    yield rubric.guidance
    # A file's section lasts until the next one, so the criteria about no file come first.
    criteria = sorted(rubric.checklist(), key=lambda criterion: criterion.section is not None)
    for section, of_file in groupby(criteria, lambda criterion: criterion.section):
        yield f"\n## File: {section}\n" if section else ""
        for criterion in of_file:
            yield f"- {marker_of(criterion)}{criterion.text}".replace("\n", "\n  ")
