"""The offline audit of a 100-case plugin against `show` on it. Run with `python -m tests.benchmarks.audit`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import SKILLJUDGE, measure, median_ratio, paired, report
from tests.support.build import grader_file, write_files

LIMIT = 3
PAIRS = 5
CASES = 100
SKILLS = 10


def prose(topic, lines):
    return "".join(f"{n}. Check entry {n} of the {topic} against its source, and note it.\n" for n in range(lines))


def skill_files(name):
    head = f"---\nname: {name}\ndescription: Reviews the {name} of a project. Use when asked about it.\n---\n"
    body = f"Read references/style.md, ask the checker agent, and write `## Findings`.\n{prose(name, 150)}"
    return {f"skills/{name}/SKILL.md": head + body, f"skills/{name}/references/style.md": prose("style", 200)}


def case_files(number, skill):
    files = {
        "case.yaml": f'schema_version: "1.1"\nname: case-{number}\ncontext:\n  scaffold_script: scaffold.sh\n',
        "prompt.md": f"---\nallowed_tools: [Read, Write, Skill]\n---\nReview release {number} in src/app.py.\n",
        "scaffold.sh": '#!/bin/sh\ncp -r "$(dirname "$0")/fixtures/." .\n',
        "fixtures/src/app.py": "".join(f"def step_{n}():\n    return {n * number}\n" for n in range(60)),
        "graders/fired.md": grader_file(type="tool_used", tool="Skill", input_match=f'"skill":"(kit:)?{skill}"'),
        "graders/heading.md": grader_file(type="regex", pattern=rf"## Findings[\s\S]*release {number}\b"),
        "graders/read.md": grader_file(type="regex", target="trace", pattern=rf"step_{number}\("),
        "graders/saved.md": grader_file(type="file_exists", path=f"reviews/{number}.md"),
        "graders/useful.md": grader_file(f"The reply names the riskiest step of release {number}.", type="llm"),
        "examples/useful.yaml": "pass:\n  - reply: Step 4 is the riskiest.\nfail:\n  - reply: Looks fine.\n",
    }
    return {f"evals/case-{number}/{path}": text for path, text in files.items()}


def write_plugin(root):
    """In a git repository, since the audit asks git about fixtures."""
    skills = [f"topic-{number}" for number in range(SKILLS)]
    agent = f"---\nname: checker\ndescription: Checks a review.\n---\n{prose('review', 60)}"
    write_files({".claude-plugin/plugin.json": '{"name": "kit"}', "agents/checker.md": agent}, root)
    for files in (*map(skill_files, skills), *(case_files(n, skills[n % SKILLS]) for n in range(CASES))):
        write_files(files, root)
    subprocess.run(["git", "init", "--quiet", root], check=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        plugin = str(Path(folder, "kit"))
        write_plugin(plugin)
        audit, show = [*SKILLJUDGE, "audit", plugin], [*SKILLJUDGE, "show", plugin]
        assert json.loads(measure([*audit, "--json"]).stdout)["cases"] == CASES
        assert len(json.loads(measure([*show, "--json"]).stdout)["cases"]) == CASES
        pairs = paired(audit, show, PAIRS)
    report("seconds for audit, at best", min(audited.wall for audited, _ in pairs))
    return 0 if report("audit / show", median_ratio(pairs), LIMIT) else 1


if __name__ == "__main__":
    sys.exit(main())
