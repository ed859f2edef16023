import asyncio

import anthropic
import openai
import pytest

import skilljudge as sj
from tests.judges.jobs import grade
from tests.support.model_server import HttpError

# Each is given all that it needs, so none looks for credentials.
BEDROCK = {"api_key": "own", "aws_region": "us-east-1"}
VERTEX = {"access_token": "own", "region": "us-east5", "project_id": "project"}
CLIENTS = [
    (sj.AnthropicJudge, anthropic.Anthropic, {"auth_token": "own"}),
    (sj.AnthropicJudge, anthropic.AsyncAnthropic, {"auth_token": "own"}),
    (sj.AnthropicJudge, anthropic.AnthropicBedrock, BEDROCK),
    (sj.AnthropicJudge, anthropic.AsyncAnthropicBedrock, BEDROCK),
    (sj.AnthropicJudge, anthropic.AnthropicVertex, VERTEX),
    (sj.AnthropicJudge, anthropic.AsyncAnthropicVertex, VERTEX),
    (sj.OpenAIJudge, openai.OpenAI, {"api_key": "own"}),
    (sj.OpenAIJudge, openai.AsyncOpenAI, {"api_key": "own"}),
]


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "client", "keys"), CLIENTS)
def test_a_users_own_client_serves_many_jobs_without_its_own_retries(server, backend, client, keys):
    judge = backend(client=client(base_url=f"{server.url}/v1", **keys))
    assert [grade(reply, judge=judge).outcome for reply in ("Hello.", "Hi.")] == ["pass", "pass"]
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer own"] * 4
    server.respond = lambda request: HttpError(500)
    assert (grade("Hey.", judge=judge, votes=1).cause, len(server.requests)) == ("server_error", 4 + 8)


@pytest.mark.parametrize(
    ("client", "keys"), [(anthropic.AnthropicBedrock, BEDROCK), (anthropic.AnthropicVertex, VERTEX)]
)
def test_a_cloud_client_has_no_batches(server, client, keys):
    judge = sj.AnthropicJudge(client=client(base_url=server.url, **keys))
    assert grade(judge=judge, batch=True).cause == "no_batches"


def test_both_forms_work_inside_a_running_loop(server):
    async def notebook():
        case = sj.Case(name="greet", graders=[sj.Llm(criteria="It is kind.")])
        judge = sj.AnthropicJudge(client=anthropic.AsyncAnthropic())
        return [(await sj.agrade(case, sj.Run.from_reply("Hi."), judge=judge)).outcome, grade().outcome]

    assert asyncio.run(notebook()) == ["pass", "pass"]


@pytest.mark.parametrize(
    ("judge", "path", "model"),
    [
        (None, "/v1/messages", "claude-sonnet-5-6"),
        ("claude-haiku-5-5", "/v1/messages", "claude-haiku-5-5"),
        ("us.anthropic.claude-haiku-4-5-v1:0", "/v1/messages", "us.anthropic.claude-haiku-4-5-v1:0"),
        ("openai:small:3b", "/v1/chat/completions", "small:3b"),
    ],
)
def test_the_judges_name_chooses_its_backend_and_model(server, judge, path, model):
    grade(judge=judge, votes=1)
    assert [(request.path, request.body["model"]) for request in server.requests] == [(path, model)]


@pytest.mark.parametrize("options", [{"judge": "opnai:gpt-5"}, {"votes": 2}, {"concurrency": 0}, {"max_cost_usd": -1}])
def test_bad_options_are_refused_before_any_call(server, options):
    with pytest.raises(sj.UsageError):
        grade(**options)


@pytest.mark.parametrize("answer", [lambda: 1 / 0, list, lambda: ["pass"], lambda: None])
def test_a_users_judge_that_misbehaves_gives_an_error(answer):
    class Broken(sj.Judge):
        async def vote(self, request, n):
            return answer()

    assert grade(judge=Broken()).cause == "judge_crashed"
