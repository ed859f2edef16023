"""Runs the examples in the README and the docs, a page at a time, in a folder that holds docs/example.

- `python` blocks are executed in order, against a scripted judge.
- In a `console` block each `$` line is run, and each line after it, except `…`, must be in what it printed.
- A `markdown` block that is a grader file must load.
- A block after `<!-- file: PATH -->` is saved there, and one after `<!-- not run: WHY -->` is left out.
"""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import skilljudge as sj
from tests.support.build import write_case, write_files
from tests.support.docs_judge import judge_like_the_docs
from tests.support.paths import EXAMPLE, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), EXAMPLE / "README.md", ROOT / "rubrics/README.md"]
BLOCK = re.compile(r"^(?:<!-- (file|not run): ([^\n]*?) -->\n+)?(```+)(\w+)\n(.*?)^\3$", re.MULTILINE | re.DOTALL)


def squeezed(text):
    return " ".join(text.split())


def run_console(block, cli):
    for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, *shown = entry.splitlines()
        if command := re.match(r"(?:python -m )?skilljudge (.*)", line):
            printed = cli(*shlex.split(command[1], comments=True))
            output = printed.err + printed.out
            assert printed.code != 2 or shown, output
        else:
            output = subprocess.run(line, shell=True, check=True, capture_output=True, text=True).stdout
        for piece in (piece for expected in shown for piece in expected.split("…")):
            assert squeezed(piece) in squeezed(output), f"$ {line}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_on_a_page_work(page, cli, server):
    shutil.copytree(EXAMPLE, "docs/example")
    server.respond = judge_like_the_docs
    names = {"__name__": "docs"}
    for number, (note, argument, _, language, block) in enumerate(BLOCK.findall(page.read_text(encoding="utf-8"))):
        if note == "file":
            write_files({argument: block})
        elif note == "not run":
            continue
        elif language == "python":
            exec(compile(block, str(page), "exec"), names)
        elif language == "console":
            run_console(block, cli)
        elif language == "markdown" and re.match(r"---\n(.*\n)*?type:", block):
            assert sj.load_suite(write_case(root=f"suite-{number}", shown=block)).cases[0].graders


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_on_a_page_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        linked = Path(page.parent, target) if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (target, anchor)
