"""`run.json`: what a run folder says about its run."""

from typing import Literal

from skilljudge.models import Record, Text, optional
from skilljudge.runs.run import Arm
from skilljudge.runs.transcript import Ending


class RunRecord(Record):
    """The ending and provenance of one run. Every field is optional."""

    schema_version: Literal[1] = 1
    case: Text | None = optional()
    """The case's real name; folder names are slugs."""
    arm: Arm | None = optional()
    ending: Ending | None = optional()
    ending_detail: Text | None = optional()
    workspace_saved: bool | None = optional()
    """True with no workspace/ means that it was empty, since git drops empty folders."""
