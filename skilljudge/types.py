"""The types that options, results and runs are made of, for use in annotations."""

from skilljudge.engine.options import GradeOptions as GradeOptions, Progress as Progress
from skilljudge.engine.results.about import About as About
from skilljudge.engine.results.audit import (
    Citation as Citation,
    Finding as Finding,
    Profile as Profile,
    Repeat as Repeat,
    Severity as Severity,
)
from skilljudge.engine.results.base import Result as Result
from skilljudge.engine.results.calibration import (
    Change as Change,
    CriterionCount as CriterionCount,
    ExampleResult as ExampleResult,
    GraderCalibration as GraderCalibration,
    JudgeComparison as JudgeComparison,
    LabellerCounts as LabellerCounts,
    Separation as Separation,
    Strictness as Strictness,
    ThresholdRow as ThresholdRow,
    VariationResult as VariationResult,
    Variations as Variations,
)
from skilljudge.engine.results.changes import (
    Against as Against,
    NotCompared as NotCompared,
    VerdictChange as VerdictChange,
)
from skilljudge.engine.results.comparison import (
    Counts as Counts,
    CreditChange as CreditChange,
    Difference as Difference,
    Flip as Flip,
    Shift as Shift,
)
from skilljudge.engine.results.corrected import CorrectedRate as CorrectedRate
from skilljudge.engine.results.draft import DraftCriterion as DraftCriterion, DraftNote as DraftNote
from skilljudge.engine.results.new_failures import NewFailures as NewFailures, Suspect as Suspect
from skilljudge.engine.results.preference import (
    OrderVerdict as OrderVerdict,
    PairedRun as PairedRun,
    PairResult as PairResult,
    Preference as Preference,
)
from skilljudge.engine.results.rates import Rate as Rate, Reliability as Reliability
from skilljudge.engine.results.replay import CaseResult as CaseResult, PlannedRuns as PlannedRuns
from skilljudge.engine.results.summary import GroupSummary as GroupSummary, Summary as Summary
from skilljudge.engine.results.triggers import (
    Probe as Probe,
    QueryResult as QueryResult,
    SkillUnderTest as SkillUnderTest,
)
from skilljudge.engine.results.tuning import (
    AgentTally as AgentTally,
    ChangedExample as ChangedExample,
    HeldOutScore as HeldOutScore,
    TuneRound as TuneRound,
    WorkingScore as WorkingScore,
)
from skilljudge.errors import Problem as Problem
from skilljudge.graders.deterministic.expected_calls import ExpectedCall as ExpectedCall
from skilljudge.graders.verdict import CriterionVerdict as CriterionVerdict, MatchPosition as MatchPosition
from skilljudge.judges.options import JudgeOptions as JudgeOptions
from skilljudge.judges.tally import Estimate as Estimate, JudgeTally as JudgeTally
from skilljudge.models import Outcome as Outcome
from skilljudge.runs.run import Arm as Arm
from skilljudge.runs.transcript import (
    Call as Call,
    Ending as Ending,
    Gap as Gap,
    InlineImage as InlineImage,
    Message as Message,
    Transcript as Transcript,
    Usage as Usage,
)
from skilljudge.suites.examples.edits import TextEdit as TextEdit
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet as TriggerSet
from skilljudge.workflows.audit.options import AuditOptions as AuditOptions
from skilljudge.workflows.calibrate.options import CalibrateOptions as CalibrateOptions
from skilljudge.workflows.compare.options import CompareOptions as CompareOptions
from skilljudge.workflows.grade.options import RowOptions as RowOptions
from skilljudge.workflows.replay.options import ReplayOptions as ReplayOptions
from skilljudge.workflows.run.options import Agent as Agent, RunOptions as RunOptions
from skilljudge.workflows.triggers.options import TriggerOptions as TriggerOptions
from skilljudge.workflows.tune.options import DraftOptions as DraftOptions, TuneOptions as TuneOptions
