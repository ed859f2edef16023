"""Makes a recording small, and free of the machine that it was made on."""

import json
import re
from pathlib import Path

from tests.support.model_server import Json

PLUGIN_NAME = "writeups"
CONVERSATION_ROWS = {"user", "assistant", "system", "attachment"}
DROPPED_KEYS = {"rendered", "capabilities", "terminal_slash_commands", "messaging_socket_path"}


def save_scrubbed(recording: str, destination: Path, places: dict[Path, str], *, session: bool = False) -> None:
    """Writes a stream or a session log, with each path in `places` replaced by its stand-in."""
    for path, stand_in in sorted(places.items(), key=lambda place: -len(str(place[0]))):
        recording = recording.replace(str(path), stand_in).replace(_slug(str(path)), _slug(stand_in))
    rows = [json.loads(line) for line in recording.split("\n") if line]
    if session:
        rows = [row for row in rows if row["type"] in CONVERSATION_ROWS]
    lines = [json.dumps(_trimmed(row), ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows]
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_text("".join(lines), encoding="utf-8", newline="\n")


def _slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _trimmed(row: Json) -> Json:
    row = {key: value for key, value in row.items() if key not in DROPPED_KEYS}
    if row["type"] == "attachment":  # emptied but kept, because the parent chain runs through it
        return row | {"attachment": {"type": row["attachment"]["type"]}}
    if row.get("subtype") == "init":
        ours = {
            key: [name for name in row[key] if name.startswith(f"{PLUGIN_NAME}:")]
            for key in ("skills", "slash_commands")
        }
        return row | ours | {"plugins": [p for p in row["plugins"] if p["name"] == PLUGIN_NAME]}
    return row
