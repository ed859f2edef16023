"""What the model says in each saved run of `docs/example`."""

import re

from tests.support.model_server import Json, Request, Respond, agent_script, tool_use

RELEASE_NOTES = tool_use("Skill", skill="writeups:release-notes")
INCIDENT_SUMMARY = tool_use("Skill", skill="writeups:incident-summary")
GET_TICKET = "mcp__tracker__get_ticket"

BREAKING = "## Breaking\n\n- `--token` is gone. Set `API_TOKEN` instead.\n"
ADDED = "## Added\n\n- Export reports as CSV.\n"
CHANGELOG = (
    "# 2.4.1\n\n## Fixed\n\n- CSV exports keep their last row.\n- Password reset links no longer expire at once."
)


def read_format(request: Request) -> Json:
    skill = re.findall(r"Base directory for this skill: (.+)", request.text)[-1]
    return tool_use("Read", file_path=f"{skill}/references/format.md")


def saves(*sections: str, reply: str) -> Respond:
    def write(request: Request) -> Json:
        notes = "\n".join(["# 2.4.0\n", *sections])
        return tool_use("Write", file_path=f"{request.cwd}/releases/2.4.0.md", content=notes)

    return agent_script(RELEASE_NOTES, read_format, write, reply)


def looks_up(*tickets: str) -> Respond:
    load_tool = tool_use("ToolSearch", query=f"select:{GET_TICKET}")
    lookups = [tool_use(GET_TICKET, id=ticket) for ticket in tickets]
    return agent_script(RELEASE_NOTES, read_format, load_tool, *lookups, CHANGELOG)


def summarizes(impact: str) -> Respond:
    return agent_script(
        INCIDENT_SUMMARY,
        "**What happened:** Checkout timed out from 14:02 until a rollback at 14:25.\n"
        "**Cause:** A config change shrank the database pool.\n"
        f"**Impact:** {impact}",
    )


RUNS: dict[str, list[Respond]] = {
    "ignores-git-question": [
        agent_script("Run `git log v2.4.0..HEAD`."),
        agent_script(RELEASE_NOTES, "Run `git log v2.4.0..HEAD`, and I can turn the list into notes."),
        agent_script("`git log --oneline v2.4.0..HEAD` lists them, one to a line."),
    ],
    "looks-up-tickets": [
        looks_up("APP-31", "APP-32"),
        looks_up("APP-32", "APP-31"),
        looks_up("APP-31", "APP-17", "APP-32"),
    ],
    "saves-notes": [
        saves(BREAKING, ADDED, reply="I saved the notes to `releases/2.4.0.md`."),
        saves(BREAKING, ADDED, reply="The notes are in `releases/2.4.0.md`. I left out the CI change."),
        saves(
            ADDED + "- `API_TOKEN` replaces `--token`.\n- CI caches the test image.\n",
            reply="I saved all three changes to `releases/2.4.0.md`.",
        ),
    ],
    "summarizes-outage": [
        summarizes("The failed orders have not been counted yet."),
        summarizes("About 1,200 orders failed."),
        summarizes("Not measured yet."),
    ],
}
