import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.testing import ScriptedJudge
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.paths import ROOT


def spawned(**options):
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), **options)


@pytest.fixture(scope="module")
def dask_client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    folder = str(tmp_path_factory.mktemp("dask"))
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
    with distributed.Client(n_workers=1, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **local) as client:
        client.run(os.chdir, folder)
        yield client


@pytest.fixture(params=["threads", "processes", pytest.param("dask", marks=pytest.mark.slow)])
def executor(request):
    """Worker processes are in another folder."""
    if request.param == "dask":
        pool = request.getfixturevalue("dask_client").get_executor()
    else:
        pool = ThreadPoolExecutor(2) if request.param == "threads" else spawned(initializer=os.chdir, initargs=[ROOT])
    with pool:
        yield pool


@pytest.mark.slow
def test_an_executor_gives_the_same_result_for_relative_paths(executor, example):
    write_case("extra", root="example/evals", new=grader_file(type="file_exists", path="new.md"))
    write_case(
        "extra", root="example/evals", own=grader_file('test -f "$SKILLJUDGE_CASE_DIR/prompt.md"', type="command")
    )
    write_files({f"runs/extra/{n}.jsonl": stream() for n in range(90)})
    write_files({"trace.jsonl": stream(), "workspace/new.md": "", "files-before.json": "[]"}, "runs/extra/kept")
    roots = ["runs", *Path("example/evals/results").iterdir()]
    replay = partial(sj.replay, "example", roots, judge=ScriptedJudge(), allow_commands=True)
    result = replay(executor=executor)
    assert result == replay()
    assert {run.outcome for case in result.cases for run in case.runs} == {"pass", "fail"}


@pytest.mark.slow
def test_a_run_in_memory_keeps_its_relative_workspace(executor):
    write_files({"run/trace.jsonl": stream(), "run/workspace/a.md": ""})
    suite = sj.Suite([sj.Case(name="x", graders=[sj.FileExists(path="a.md")])])
    assert sj.replay(suite, {"x": [sj.load_run("run")]}, executor=executor).outcome == "pass"


@pytest.mark.slow
def test_dask_reads_a_changed_run_again(dask_client):
    suite = write_case(check=grader_file("Hello", type="regex"))
    for reply, outcome in [("Hello", "pass"), ("Bye", "fail")] * 2:
        write_files({"runs/greet/1.jsonl": stream(reply=reply)})
        assert sj.replay(suite, "runs", executor=dask_client.get_executor()).outcome == outcome


class Fatal:
    """A grader that ends the process that unpickles it."""

    def __call__(self, run):
        return True

    def __reduce__(self):
        return os._exit, (1,)


@pytest.mark.slow
@pytest.mark.parametrize(("grader", "reason"), [(lambda run: True, "pickle.*lambda"), (Fatal(), "BrokenProcessPool")])
def test_an_unpicklable_grader_or_a_lost_worker_is_a_clear_error(grader, reason):
    suite = sj.Suite([sj.Case(name="x", graders=[grader])])
    with spawned() as pool, pytest.raises(sj.GradingError, match=reason) as raised:
        sj.replay(suite, {"x": [sj.Run.from_reply("Hi")] * 200}, executor=pool)
    assert raised.value.cause == "executor_failed"


@pytest.mark.slow
def test_a_grader_that_dask_cannot_send_is_a_clear_error(dask_client):
    unpicklable = (number for number in range(3))
    suite = sj.Suite([sj.Case(name="x", graders=[lambda run: bool(unpicklable)])])
    with pytest.raises(sj.GradingError, match="not graded"):
        sj.replay(suite, {"x": [sj.Run.from_reply("Hi")]}, executor=dask_client.get_executor())


@pytest.mark.slow
def test_a_worker_that_dask_keeps_losing_is_a_clear_error(dask_client):
    dask_client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    suite = sj.Suite([sj.Case(name="x", graders=[lambda run: os._exit(1)])])
    with pytest.raises(sj.GradingError, match="KilledWorker"):
        sj.replay(suite, {"x": [sj.Run.from_reply("Hi")]}, executor=dask_client.get_executor())


@pytest.mark.slow
def test_everything_pickles_after_use_and_works_in_a_new_process(example):
    suite = sj.load_suite(example)
    runs = [sj.load_run(trace) for trace in example.rglob("trace.jsonl")]
    assert all(run.trace and run.workspace.created() and run.calls is not None for run in runs)
    judge = ScriptedJudge()
    results = [
        sj.replay(suite, judge=judge),
        sj.calibrate(suite, judge=judge),
        sj.grade(suite.cases[0], runs[0], judge=judge),
    ]
    assert pickle.loads(pickle.dumps([suite, runs, results])) == [suite, runs, results]

    Path("all.pickle").write_bytes(pickle.dumps([suite, runs, results]))
    script = """
import pickle, skilljudge as sj
suite, runs, results = pickle.load(open("all.pickle", "rb"))
for each in [*results, *suite.cases, sj.grade(suite.cases[0], runs[0], judge=False)]:
    print(ascii(each.model_dump_json()))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    expected = [*results, *suite.cases, sj.grade(suite.cases[0], runs[0], judge=False)]
    assert printed.stdout.splitlines() == [ascii(each.model_dump_json()) for each in expected], printed.stderr


def test_an_executor_takes_a_suite_whose_every_case_is_judged():
    suite = sj.Suite([sj.Case(name="x", graders=[sj.Llm(criteria="It greets.")])])
    with ThreadPoolExecutor(1) as pool:
        result = sj.replay(suite, {"x": [sj.Run.from_reply("Hi")]}, judge=ScriptedJudge(), executor=pool)
    assert result.outcome == "pass"
