"""Runs other projects' programs, and renders the chart."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from harness import TIMEOUT

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "deploy/chart"
IMAGE = {"image": {"repository": "registry.example/ballast"}}
# Values that turn on each object that is off by default.
EVERYTHING = {
    "monitoring": {
        "serviceMonitor": True,
        "prometheusRule": True,
        "dashboard": True,
        "labels": {"release": "watchers"},
    },
    "networkPolicy": {
        "enabled": True,
        "scrapers": [{"namespaceSelector": {"matchLabels": {"team": "watchers"}}}],
        "egress": [{"ports": [{"port": 443}]}],
    },
}


def need(*tools):
    if absent := [tool for tool in tools if shutil.which(tool) is None]:
        pytest.skip(f"needs {' and '.join(absent)}")


def run(*command, succeeds=True, timeout=TIMEOUT, **options):
    """Its standard output or, if it is meant to fail, its standard error."""
    need(command[0])
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    assert (result.returncode == 0) == succeeds, result.stdout[-20_000:] + result.stderr[-20_000:]
    return result.stdout if succeeds else result.stderr


@contextmanager
def server(folder, *command):
    """Runs it for the length of the block. Yields a check that it has not ended."""
    need(command[0])
    log = folder / f"{command[0]}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)

    def is_alive():
        assert process.poll() is None, log.read_text()[-20_000:]
        return True

    try:
        yield is_alive
    finally:
        process.kill()
        process.wait()


def helm(*arguments, values, kubeconfig=os.devnull, **options):
    """Never reaches the user's own cluster."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
    variables = kept | {"KUBECONFIG": str(kubeconfig)}
    given = json.dumps(IMAGE | values)
    return run("helm", *arguments, CHART, "--values=-", input=given, env=variables, **options)


def render(release="ballast", **values):
    """The chart's objects, by kind and name."""
    text = helm("template", release, "--namespace=team", values=values)
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text) if one}
