import json
from pathlib import Path

import pytest

import skilljudge as sj


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files, given by relative path, into a fresh current folder. None leaves a file out."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            if content is not None:
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def write_case(write):
    """Writes a valid case, with the given files added or replaced."""

    def write_case(files=(), at="evals/c"):
        valid = {"prompt.md": "Say hi.", "graders/g.md": "---\ntype: regex\npattern: hi\n---\n"}
        write({f"{at}/{name}": content for name, content in {**valid, **dict(files)}.items()})

    return write_case


@pytest.fixture
def load(write):
    """Writes an evals.json with these cases and top-level keys, and loads it."""

    def load(*cases, **top):
        write({"evals.json": json.dumps({"skill_name": "greeter", **top, "evals": cases}, indent=1)})
        return sj.load_suite("evals.json")

    return load
