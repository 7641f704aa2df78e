"""Opens a page in headless Chromium, and says what it made of it."""

import json
import re
import shutil
import subprocess
from html import unescape

import pytest
from harness import TIMEOUT

# A report runs no script, so another page holds it in a frame and looks inside.
VIEWER = """<!doctype html><meta charset="utf-8"><pre id="found"></pre>
<iframe src="%s" width="1100" height="800" onload="
  const page = this.contentDocument;
  const all = selector => [...page.querySelectorAll(selector)];
  const size = node => ['width', 'height'].map(side => node.getBoundingClientRect()[side]);
  document.getElementById('found').textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    tags: [...new Set(all('*').map(node => node.localName))],
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    marks: all('polyline, path[stroke-linecap]').map(size),
    shades: all('.heat td').map(cell => [cell.innerText, getComputedStyle(cell).backgroundColor]),
  });"></iframe>"""


def render(path, scratch):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs Chromium, which conda-forge lacks")
    viewer = scratch / "viewer.html"
    viewer.write_text(VIEWER % path.as_uri())
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    flags += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
    flags += [f"--user-data-dir={scratch / 'profile'}", "--dump-dom", viewer.as_uri()]
    shown = subprocess.run(
        [chromium, *flags], capture_output=True, text=True, timeout=TIMEOUT, check=True
    )
    return json.loads(unescape(re.search(r'<pre id="found">(.*?)</pre>', shown.stdout, re.S)[1]))
