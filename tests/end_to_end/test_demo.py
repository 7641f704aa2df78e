"""What `./dev demo` shows a new user."""

import re
import subprocess
from pathlib import Path

from harness import TIMEOUT, environment

DEMO = Path(__file__).resolve().parents[2] / "tools/demo.sh"


def test_balancing_raises_the_minoritys_recall(tmp_path):
    output = subprocess.check_output(
        [DEMO, tmp_path], env=environment(), text=True, timeout=TIMEOUT
    )
    before, after = re.search(r"fraud +(\S+)% +(\S+)%\n", output.split("== Recall")[1]).groups()
    assert float(after) > float(before) + 20
    # The script's own count agrees with each summary of `ballast predict`.
    assert re.findall(r"fraud +\d+ +\d+ +(\S+)% ", output) == [before, after]
