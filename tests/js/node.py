"""Asks Node what JavaScript does."""

import json
import os
import shutil
import subprocess
from functools import cache

import pytest

NODE = shutil.which(os.environ.get("SKILLJUDGE_TEST_NODE", "node"))
needs_node = pytest.mark.skipif(NODE is None, reason="Node is not installed")

# Values of `SKILLJUDGE_FUZZ_SCALE` above 1 make each generated test that many times larger.
SCALE = int(os.environ.get("SKILLJUDGE_FUZZ_SCALE", "1"))
SEED = int(os.environ.get("SKILLJUDGE_FUZZ_SEED", "1"))


def node_map(function, inputs):
    """The result of a JavaScript function for each input."""
    script = f"""
        // Not JSON.parse, which in Node 26 sometimes mistakes one escaped key for another.
        const inputs = eval(require("fs").readFileSync(0, "utf8"));
        process.stdout.write(JSON.stringify(inputs.map({function})));
    """
    done = subprocess.run(
        [NODE, "-e", script],
        input=json.dumps(inputs).encode(),
        stdout=subprocess.PIPE,
        check=True,
        timeout=900,
    )
    return json.loads(done.stdout)


@cache
def node_agrees(claim):
    """Whether a JavaScript expression is true in this version of Node. Unknown syntax makes it false."""
    return node_map("claim => { try { return !!eval(claim) } catch { return false } }", [claim])[0]
