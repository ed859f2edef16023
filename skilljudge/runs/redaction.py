"""Keeping credentials out of what is saved, since an agent can print its environment."""

import os
import re
from pathlib import Path

from skilljudge.files import MEGABYTE
from skilljudge.runs.workspace import walk_files

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|ACCESS_KEY|SECRET(?:_KEY)?|TOKEN|PASSWORD|BEDROCK)$", re.IGNORECASE)
_ANTHROPIC_KEY = rb"sk-ant-[a-z]+\d\d-[\w-]{40,}"
_SHORTEST_SECRET = 8
_LARGEST_FILE = 256 * MEGABYTE


def redact_folder(folder: Path) -> None:
    """Replace Anthropic keys, and the values of this environment's secrets, in every file."""
    secrets = [os.fsencode(value) for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    known = [re.escape(secret) for secret in sorted(secrets, key=len, reverse=True) if len(secret) >= _SHORTEST_SECRET]
    pattern = re.compile(b"|".join([_ANTHROPIC_KEY, *known]))
    for path in (folder / name for name in walk_files(folder)):
        if not path.is_symlink() and path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            redacted, count = pattern.subn(b"[redacted]", path.read_bytes())
            if count:
                path.chmod(path.stat().st_mode | 0o200)
                path.write_bytes(redacted)
