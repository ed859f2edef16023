"""The scripted judge behind the docs' examples."""

from tests.support.model_server import verdict


def judge_like_the_docs(request):
    return verdict("pass")
