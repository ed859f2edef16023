"""Prices by provider, what a dry run expects, and the limits on images."""

import base64
import json
import struct
import threading

import pytest

import skilljudge as sj
from skilljudge.judges.prices import Prices
from skilljudge.testing import ScriptedJudge
from tests.judges.jobs import write_job
from tests.support.model_server import Reply, verdict

BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com"


@pytest.mark.parametrize(
    ("model", "endpoint", "usd"),
    [
        ("claude-sonnet-5-6", "https://api.anthropic.com", 0.002),
        ("us.anthropic.claude-sonnet-5-6", BEDROCK, 0.0022),
        ("us.anthropic.claude-sonnet-5-6", "http://gateway", 0.0022),
        ("global.anthropic.claude-sonnet-5-6", BEDROCK, 0.002),
        ("claude-sonnet-4-5@20250929", "https://us-east5-aiplatform.googleapis.com/v1", 0.003),
        ("anthropic/claude-sonnet-5.6", "https://openrouter.ai/api/v1", 0.002),
        ("anthropic/claude-sonnet-5.6", "http://gateway", 0.002),
        ("meta-llama/llama-3.3-70b-instruct", "http://localhost:8000/v1", None),
    ],
)
def test_a_model_has_the_price_of_its_provider(model, endpoint, usd):
    assert Prices(model, endpoint=endpoint).cost(1000, 0) == pytest.approx(usd)


def test_openai_bills_more_for_a_cache_write():
    prices = Prices("gpt-5.6-sol")
    assert prices.cost(1000, 0, written=1000) == pytest.approx(1.25 * prices.cost(1000, 0))


def test_a_dry_run_expects_what_a_server_with_a_prompt_cache_then_charges(server, cli):
    cached, lock = set(), threading.Lock()

    def respond(request):
        *exhibits, closing = (block["text"] for block in request.body["messages"][0]["content"])
        prefix = request.body["system"] + "".join(exhibits)
        with lock:
            kind = "cache_read_input_tokens" if prefix in cached else "cache_creation_input_tokens"
            cached.add(prefix)
        usage = {kind: int(len(prefix) / 2.5), "input_tokens": int(len(closing) / 2.5), "output_tokens": 500}
        return Reply(*verdict("pass").blocks, usage=usage)

    server.respond = respond
    job = write_job(runs=2, padding=" and so on" * 10_000)
    estimate = cli(*job, "--dry-run").json["judge"]["estimate"]
    assert estimate["cost_usd"] == pytest.approx(cli(*job).json["judge"]["cost_usd"], rel=0.02)


def png(width, height, size=0):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height) + bytes(9 + size)


def jpeg(width, height):
    return (
        b"\xff\xd8\xff\xe0\0\x10JFIF"
        + bytes(10)
        + b"\xff\xc0\0\x11\x08"
        + struct.pack(">HH", height, width)
        + bytes(12)
    )


def grade_files(images, **options):
    run = sj.Run.from_reply("Done.", files={f"{n}.png": image for n, image in enumerate(images)})
    focus = [{"source": "file", "path": f"{n}.png"} for n in range(len(images))]
    case = sj.Case(name="shots", graders=[sj.Llm(criteria="It is tidy.", focus=focus)])
    return sj.grade(case, run, **options).verdicts[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("images", "limit"),
    [
        ([png(1280, 9000)], "8,000"),
        ([jpeg(8001, 10)], "8,000"),
        ([png(10, 10)] * 20 + [png(2001, 10)], "2,000"),
        ([png(10, 10, size=4 << 20)], "5 MB"),
        ([png(10, 10, size=3 << 20)] * 8, "30 MB"),
    ],
    ids=["tall", "wide", "many", "heavy", "heavy in all"],
)
def test_an_image_that_the_api_would_reject_is_an_error_and_is_not_sent(server, images, limit):
    graded = grade_files(images)
    assert (graded.cause, server.requests) == ("image_too_large", [])
    assert limit in graded.explanation


def test_images_at_the_limits_are_sent(server):
    assert grade_files([png(8000, 8000)] * 20).outcome == grade_files([png(2000, 2000)] * 21).outcome == "pass"


def test_other_judges_are_not_held_to_claudes_limits():
    assert grade_files([png(1280, 9000)], judge=ScriptedJudge()).outcome == "pass"


def test_large_images_take_more_of_the_context(server):
    assert grade_files([png(1000, 1000)] * 5, judge_context=20_000).outcome == "pass"
    assert grade_files([png(2500, 2500)] * 5, judge_context=20_000).cause == "too_long"


def test_a_transcripts_oversized_image_is_a_gap(server):
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(png(1280, 9000)).decode()}
    asked = [{"type": "text", "text": "Describe it."}, {"type": "image", "source": source}]
    run = sj.Run.from_messages([{"role": "user", "content": asked}, {"role": "assistant", "content": "A page."}])
    graded = sj.grade(sj.Case(name="shot", graders=[sj.Llm(criteria="It is right.")]), run).verdicts[0]
    sent = json.dumps(server.requests[0].body)
    assert source["data"] not in sent
    assert "cannot_tell" in sent
    assert "9,000 pixels" in graded.explanation
