"""A suite as tests: one for the saved runs of each case, and one for the examples of each grader."""

import glob
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from skilljudge.engine.engine import Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.results.calibration import CalibrationResult
from skilljudge.engine.results.replay import ReplayResult
from skilljudge.errors import GradingError, LoadError, SkillJudgeError
from skilljudge.files import relative_path
from skilljudge.judges.options import JudgeOptions
from skilljudge.parsing.load_log import LoadLog
from skilljudge.pytest_plugin.options import chosen_suites, grading_options, paths
from skilljudge.reports.words import one_line, printable
from skilljudge.suites.suite import Suite
from skilljudge.testing import assert_passes, explain
from skilljudge.workflows.calibrate.calibrate import calibrate
from skilljudge.workflows.calibrate.graders_under_test import GraderUnderTest, find_graders
from skilljudge.workflows.calibrate.options import CalibrateOptions
from skilljudge.workflows.replay.options import ReplayOptions
from skilljudge.workflows.replay.replay import Replay, Runs, read_suite_and_runs

Grading = Callable[[], ReplayResult | CalibrationResult]

_OURS = ("skilljudge", "collected")


class Collection:
    """The hooks of a session in which a suite was named."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._resources = ExitStack()
        self._outcomes: set[str] = set()

    @cached_property
    def options(self) -> dict[str, Any]:
        return grading_options(self._config)

    @cached_property
    def engine(self) -> Engine:
        """The one engine of this process. The workers of pytest-xdist get equal shares of the cost limit."""
        options = {name: value for name, value in self.options.items() if name in JudgeOptions.__annotations__}
        if options.get("max_cost_usd"):
            options["max_cost_usd"] /= getattr(self._config, "workerinput", {}).get("workercount", 1)
        return self._resources.enter_context(Engine(**options))

    def options_beside_engine(self, known: type) -> dict[str, Any]:
        names = known.__annotations__.keys() - JudgeOptions.__annotations__.keys()
        return {name: value for name, value in self.options.items() if name in names}

    def pytest_unconfigure(self) -> None:
        self._resources.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            for path in chosen_suites(self._config):
                name = relative_path(path, self._config.rootpath).as_posix()
                name = path.name if name == "." else name
                report.result.append(
                    SuiteTests.from_parent(collector, name=name, nodeid=name, path=path, collection=self)
                )
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if _OURS in map(tuple, report.user_properties) and (report.when == "call" or not report.passed):
            self._outcomes.add(report.outcome)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._outcomes == {"skipped"} and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._outcomes == {"skipped"}:
            terminalreporter.write_line("skilljudge: nothing was graded, so this is not a pass.", red=True)


class SuiteTests(pytest.Collector):
    """Finds the runs and reads the examples, and grades nothing."""

    def __init__(self, *, collection: Collection, **node: Any) -> None:
        super().__init__(**node)
        self._collection = collection

    def collect(self) -> list[pytest.Item]:
        only = self.config.getoption("skilljudge_only")
        roots = paths(self.config.invocation_params.dir, self.config.getoption("skilljudge_runs") or [])
        try:
            suite, runs = read_suite_and_runs(self.path, roots or None)
            if suite.problems:
                raise LoadError(suite.problems)
            _warn(self, suite.warnings)
            suite = replace(suite, warnings=())
            tests = [
                *(self._runs(suite, runs) if only != "examples" else ()),
                *(self._examples(suite) if only != "runs" else ()),
            ]
        except SkillJudgeError as error:
            raise self.CollectError(printable(str(error))) from error
        if not tests:
            raise self.CollectError(f"{self.name} has no {only or 'cases'} to test.")
        return tests

    def _runs(self, suite: Suite, runs: Runs | None) -> Iterator[pytest.Item]:
        start = partial(
            start_job, self._collection.engine, self._collection.options_beside_engine(ReplayOptions), ReplayOptions
        )
        found = Replay.prepare(suite, runs, start().options)
        _warn(self, found.warnings)
        for index, case in enumerate(found.suite.cases):
            yield self._test(f"runs[{case.name}]", partial(_replay_case, found, index, start))

    def _examples(self, suite: Suite) -> Iterator[pytest.Item]:
        findings = LoadLog()
        subjects = find_graders(suite, None, {}, findings)
        findings.raise_problems()
        _warn(self, findings.warnings)
        for subject in subjects:
            if subject.examples:
                name = f"examples[{subject.case.name}/{subject.grader.name}]"
                yield self._test(name, partial(_calibrate_grader, subject, self._collection))

    def _test(self, name: str, grading: Grading) -> pytest.Item:
        return GradedTest.from_parent(self, name=one_line(name), grading=grading)


class GradedTest(pytest.Item):
    """Grades in its setup, so that whatever goes wrong there is an error and not a failure."""

    def __init__(self, *, grading: Grading, **node: Any) -> None:
        super().__init__(**node)
        self._grading = grading
        self.add_marker("skilljudge")
        self.user_properties.append(_OURS)

    def setup(self) -> None:
        result = self._grading()
        _warn(self, result.warnings)
        self._graded = result.cases[0] if isinstance(result, ReplayResult) else result.graders[0]
        if self._graded.outcome == "skipped":
            pytest.skip("Its graders are turned off, or it has no runs and that is allowed.")
        if self._graded.outcome == "error":
            raise GradingError("not_graded", explain(self._graded))

    def runtest(self) -> None:
        assert_passes(self._graded)

    def _repr_failure_py(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # `repr_failure` is not asked about an error in setup. A traceback would bury the verdicts.
        if isinstance(excinfo.value, AssertionError | SkillJudgeError):
            return printable(str(excinfo.value))
        return super()._repr_failure_py(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _replay_case(found: Replay, index: int, start: Callable[[], Job]) -> ReplayResult:
    suite = replace(found.suite, cases=[found.suite.cases[index]])
    with start() as job:
        return replace(found, suite=suite, runs_by_case=[found.runs_by_case[index]], warnings=[]).grade(job)


def _calibrate_grader(subject: GraderUnderTest, collection: Collection) -> CalibrationResult:
    options = collection.options_beside_engine(CalibrateOptions)
    options["graders"] = [glob.escape(subject.grader.name or "")]
    return calibrate(subject.case, subject.examples, engine=collection.engine, **options)


def _warn(node: pytest.Item | pytest.Collector, warnings: Iterable[object]) -> None:
    for warning in warnings:
        node.warn(pytest.PytestWarning(one_line(str(warning))))
