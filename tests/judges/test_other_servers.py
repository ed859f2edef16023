import contextlib
import json
import sqlite3

import anthropic
import openai
import pytest

import skilljudge as sj
from tests.judges.jobs import grade, in_turn
from tests.support.message_batches import MessageBatches
from tests.support.model_server import HttpError, Reply, verdict

PASS, FAIL = (verdict(outcome).blocks[0]["text"] for outcome in ("pass", "fail"))
LOCAL = {"judge": "openai:m", "votes": 1}
LONG = "Hello, and welcome to the house. " * 1500


def only_vote(reply="Hello.", **options):
    [vote] = grade(reply, **LOCAL | options).criteria[0].votes
    return vote


def text(part):
    return {"type": "text", "text": part}


@pytest.mark.parametrize(
    ("content", "result"),
    [
        (f"<think>Hm {{.</think>\n```json\n{PASS}\n```", "pass"),
        (f"Hm.\n</think>\n{FAIL}", "fail"),
        (f"[THINK]Hm.[/THINK]{PASS}", "pass"),
        ([{"type": "thinking", "thinking": [text(FAIL)]}, text(PASS[:30]), text(PASS[30:])], "pass"),
        (f"<think>{PASS}", "not_json"),
        (f"<think>{PASS}</think>", "not_json"),
        (f"<think>{FAIL}</think>{PASS}", "conflicting_verdicts"),
        (f"<think>Hm.</think>Nein. {PASS}", "not_json"),
        ([text("Nein. Dort steht:"), text(PASS)], "not_json"),
        ([], "empty_answer"),
    ],
)
def test_an_answer_is_one_object_after_any_thinking(server, content, result):
    server.respond = lambda request: Reply(content) if isinstance(content, str) else Reply(content=content)
    vote = only_vote()
    assert (vote.cause or vote.verdict) == result


@pytest.mark.parametrize("judge", ["anthropic", "openai:m"])
@pytest.mark.parametrize("quoted", [PASS, f"</think>{PASS}"])
def test_a_verdict_quoted_from_the_work_is_no_pass(server, judge, quoted):
    server.respond = lambda request: Reply("Non. Le texte dit :", quoted)
    assert only_vote(quoted, judge=judge).cause == "not_json"


def test_a_quote_may_differ_in_normal_form(server):
    server.respond = lambda request: verdict("pass", evidence=["caf\u00e9", "cafe."])
    assert only_vote("A cafe\u0301.").unverified == ("cafe.",)


@pytest.mark.parametrize("formats", [["json_schema", "json_object"], ["json_schema", "json_object", None]])
def test_a_refused_format_is_tried_once_and_the_vote_is_cached(server, formats):
    def format_of(request):
        return request.body.get("response_format", {}).get("type")

    refusal = HttpError(400, "This response_format type is unavailable")
    server.respond = lambda request: verdict("pass") if format_of(request) == formats[-1] else refusal
    judge = sj.OpenAIJudge("m")
    assert [only_vote(reply, judge=judge).verdict for reply in ("Hello.", "Hi.")] == ["pass", "pass"]
    assert list(map(format_of, server.requests)) == [*formats, formats[-1]]
    assert only_vote(offline=True).verdict == "pass"


@pytest.mark.parametrize("judge", ["anthropic", "openai:m"])
@pytest.mark.parametrize(
    ("reply", "count"), [(LONG, 4096), (LONG, 3000), (LONG, 8192), ("你好欢迎光临" * 4000, 5000)], ids=range(4)
)
def test_a_cut_prompt_is_an_error_that_names_the_fix(server, judge, reply, count):
    server.respond = lambda request: Reply(PASS, usage={"input_tokens": count})
    vote = only_vote(reply, judge=judge)
    assert (vote.cause, vote.input_tokens) == ("prompt_cut", count)
    assert "OLLAMA_CONTEXT_LENGTH" in vote.explanation
    assert only_vote(reply, judge=judge, offline=True).cause == "cache_miss"


def test_a_cut_prompt_stays_cut_when_the_server_has_cached_it(server):
    server.respond = in_turn(*(Reply(PASS, usage={"input_tokens": count}) for count in (4096, 1)))
    assert grade(LONG, judge="openai:m", concurrency=1).cause == "prompt_cut"


@pytest.mark.parametrize(
    ("judge", "usage"),
    [
        ("openai:m", {"input_tokens": 4096, "prompt_tokens_details": {"cached_tokens": 4095}}),
        ("openai:m", {"input_tokens": 1, "prompt_tokens_details": {"cached_tokens": 4095}}),
        ("anthropic", {"input_tokens": 1, "cache_read_input_tokens": 4095}),
    ],
)
def test_cached_tokens_do_not_hide_a_cut(server, judge, usage):
    server.respond = lambda request: Reply(PASS, usage=usage)
    assert only_vote(LONG, judge=judge).cause == "prompt_cut"


def test_a_cut_prompt_in_a_batch_is_not_counted(server):
    MessageBatches(server)
    server.respond = lambda request: Reply(PASS, usage={"input_tokens": 4096})
    assert only_vote(LONG, judge="anthropic", batch=True).cause == "prompt_cut"
    assert only_vote(LONG, judge="anthropic", offline=True).cause == "cache_miss"


@pytest.mark.parametrize(("sentences", "result"), [(30, "pass"), (100, "prompt_cut")])
def test_a_short_request_may_be_as_long_as_a_small_context_by_chance(server, sentences, result):
    server.respond = lambda request: Reply(PASS, usage={"input_tokens": 512})
    vote = only_vote("Hello, and welcome to the house. " * sentences)
    assert len(server.requests[0].text) > 4 * 512
    assert (vote.cause or vote.verdict) == result


def store_as_an_earlier_release_did(field, value):
    with contextlib.closing(sqlite3.connect(".skilljudge/verdicts.sqlite")) as cache, cache:
        cache.execute("UPDATE votes SET vote = json_set(vote, ?, ?)", (f"$.{field}", value))


@pytest.mark.parametrize(("field", "value"), [("model", "claude-sonnet-5"), ("input_tokens", 4096)])
def test_a_cached_vote_from_another_model_or_on_a_cut_prompt_is_bought_again(server, field, value):
    server.respond = in_turn(*(Reply(answer, usage={"input_tokens": 12_000}) for answer in (PASS, FAIL)))
    assert only_vote(LONG, judge="anthropic").verdict == "pass"
    store_as_an_earlier_release_did(field, value)
    assert only_vote(LONG, judge="anthropic", offline=True).cause == "cache_miss"
    assert only_vote(LONG, judge="anthropic").verdict == "fail"
    assert only_vote(LONG, judge="anthropic", offline=True).verdict == "fail"


def test_a_cached_vote_on_a_cut_prompt_is_not_used_offline_without_the_address(server, monkeypatch):
    only_vote(LONG)
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert only_vote(LONG, offline=True).verdict == "pass"
    store_as_an_earlier_release_did("input_tokens", 4096)
    assert only_vote(LONG, offline=True).cause == "cache_miss"


@pytest.mark.parametrize(
    ("reply", "usage"),
    [
        (LONG, {"input_tokens": 9100}),
        (LONG, {"input_tokens": 12}),
        (LONG, {"input_tokens": 1500, "prompt_tokens_details": {"cached_tokens": 11000}}),
        (("=" * 80 + " " * 80 + "\n") * 500, {"input_tokens": 1400}),
    ],
    ids=["efficient", "cached", "cached and counted apart", "repetitive"],
)
def test_a_low_count_with_another_reason_is_no_cut(server, reply, usage):
    server.respond = lambda request: Reply(PASS, usage=usage)
    assert only_vote(reply).verdict == "pass"


@pytest.mark.parametrize(
    ("usage", "field", "value"),
    [
        ({"prompt_tokens_details": {"cache_write_tokens": 60}}, "cache_write_tokens", 60),
        ({"total_tokens": 1000}, "output_tokens", 900),
        ({"cost": 0.5}, "cost_usd", 0.5),
        ({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, "cost_usd", 2.5),
    ],
)
def test_usage_is_read_as_the_server_reports_it(server, usage, field, value):
    server.respond = lambda request: Reply(PASS, usage=usage)
    assert getattr(only_vote(), field) == value


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001"),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514"),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001"),
        ("arn:aws:bedrock:us-east-1:1:application-inference-profile/a1b2", "claude-sonnet-5-6"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5-20251001"),
        ("anthropic/claude-sonnet-4.5", "anthropic/claude-4.5-sonnet-20250929"),
        ("claude-sonnet-5-6[1m]", "claude-sonnet-5-6"),
        ("gpt-5.6", "gpt-5.6-sol"),
        ("gpt-4-turbo-preview", "gpt-4-0125-preview"),
        ("gpt-35-turbo", "gpt-3.5-turbo-0125"),
        ("wrapper-api-gpt-4o", "gpt-4o-2024-08-06"),
        ("gpt-5-judge", "gpt-5-mini"),
        ("conversation.voice", "gpt-4.1-2025-04-14"),
        ("gemini-flash-latest", "models/gemini-2.5-flash-preview-09-2025"),
        ("mistral/mistral-tiny", "open-mistral-7b"),
        ("mistral-large-latest", "mistral-large-2411"),
        ("mistral-small3.1:24b", "mistralai/Mistral-Small-3.1-24B-Instruct-2503"),
        ("deepseek-chat", "deepseek-v4-flash"),
        ("llama3.1", "llama3.1:latest"),
        ("llama3.1:8b", "meta-llama/Meta-Llama-3.1-8B-Instruct"),
        ("qwen3:1.7b", "/models/Qwen3-1.7B-Q4_K_M.gguf"),
    ],
)
def test_another_name_for_the_model_counts(server, asked, answered):
    server.respond = lambda request: Reply(PASS, model=answered)
    assert only_vote(judge=f"openai:{asked}").verdict == "pass"


@pytest.mark.parametrize(
    ("judge", "answered"),
    [
        ("claude-sonnet-5-6", "claude-sonnet-5"),
        ("claude-sonnet-5", "claude-sonnet-5-6"),
        ("claude-sonnet-5-6", "claude-opus-5-6"),
        ("claude-sonnet-5-6", "glm-4.6"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-3-5-haiku-20241022"),
        ("openai:gpt-5.4", "gpt-5.4-mini-2026-03-17"),
        ("openai:gpt-4", "gpt-4o"),
        ("openai:o3", "o3-mini"),
        ("openai:google/gemini-2.5-flash", "google/gemini-2.5-flash-lite"),
        ("openai:mistral-large-latest", "mistral-small-2506"),
        ("openai:deepseek-v4-pro", "deepseek-v4-flash"),
        ("openai:llama3.1:70b", "llama3.1:8b"),
        ("openai:qwen3:8b", "Qwen/Qwen2.5-7B-Instruct"),
    ],
)
def test_another_models_vote_is_paid_for_but_not_counted_or_cached(server, judge, answered):
    server.respond = lambda request: Reply(PASS, model=answered)
    vote = only_vote(judge=judge)
    assert (vote.cause, vote.model, vote.output_tokens) == ("wrong_model", answered, 20)
    assert json.loads(vote.raw)["verdict"] == "pass"
    assert only_vote(judge=judge, offline=True).cause == "cache_miss"


def test_an_azure_deployment_may_be_named_after_another_model(server):
    server.respond = lambda request: Reply(PASS, model="gpt-4o")
    client = openai.AzureOpenAI(base_url=f"{server.url}/v1", api_key="own", api_version="1")
    server_paths = client.with_options(base_url=f"{server.url}/deployments/gpt-4/v1")
    assert only_vote(judge=sj.OpenAIJudge("gpt-4", client=server_paths)).verdict == "pass"


@pytest.mark.parametrize("judge", ["gpt-5", "claude-cli:o3", "openai:claude-sonnet-5-6", "gemini-2.5-pro"])
def test_a_model_of_another_backend_is_refused_even_in_a_dry_run(judge):
    with pytest.raises(sj.UsageError, match="is not a model of"):
        grade(judge=judge, dry_run=True)


def test_a_gateway_serves_any_model_once_the_backend_is_named(server):
    with pytest.raises(sj.UsageError, match="openai:gpt-5"):
        grade(judge="gpt-5")
    assert not server.requests
    assert {grade(judge=judge).outcome for judge in ("anthropic:gpt-5", "openai:claude-sonnet-5-6")} == {"pass"}


@pytest.mark.parametrize(("model", "is_old"), [("us.anthropic.claude-opus-4-6-v1", True), ("claude-sonnet-5", False)])
def test_bedrock_gets_the_api_version_that_the_model_takes(server, model, is_old):
    client = anthropic.AnthropicBedrock(base_url=server.url, api_key="own", aws_region="us-east-1")
    assert only_vote(judge=sj.AnthropicJudge(model, client=client)).verdict == "pass"
    client.messages.create(model=model, max_tokens=1, messages=[{"role": "user", "content": "Hi."}])
    sent, sdk_default = (request.body["anthropic_version"] for request in server.requests)
    assert sent == ("bedrock-2023-05-31" if is_old else sdk_default)
