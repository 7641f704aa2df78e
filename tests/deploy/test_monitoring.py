"""The alerts and the dashboard, against a real Prometheus that scrapes a real daemon."""

import json
import re
import urllib.parse
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from deploy_tools import CHART, run, server
from harness import TIMEOUT, Ballast, Daemon, free_addresses, wait_until
from tables import customers

ALERTS = CHART / "monitoring/alerts.yml"
ALERT_TESTS = Path(__file__).with_name("alerts_test.yml")
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((CHART / "monitoring/dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
VARIABLES = {"$instance": ".+", "$namespace": "team", "$__rate_interval": "5m"}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """One that has seen a job succeed and another fail."""
    folder = tmp_path_factory.mktemp("watched")
    customers().to_csv(folder / "in.csv", index=False)
    with Daemon(folder) as running:
        client = Ballast(folder, folder, running.address)
        client.run("oversample", "in.csv", "-o", "out.csv")
        client.run("oversample", "in.csv", "-o", "out.csv", "--label", "absent", code=2)
        yield running


class Prometheus:
    def __init__(self, address):
        self._address = address

    def get(self, page, **parameters):
        url = f"http://{self._address}/api/v1/{page}?{urllib.parse.urlencode(parameters)}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url, timeout=TIMEOUT) as response:
            return json.load(response)["data"]

    def series(self, query):
        """The labels of each series that a query gives."""
        for name, value in VARIABLES.items():
            query = query.replace(name, value)
        return [one["metric"] for one in self.get("query", query=query)["result"]]

    def has_rates(self):
        with suppress(OSError):
            return self.series("count_over_time(ballast_ready[5m]) > 1")
        return False


@pytest.fixture(scope="module")
def prometheus(daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    targets = [{"targets": [daemon.http], "labels": {"namespace": "team"}}]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "ballast", "static_configs": targets}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    (address,) = free_addresses(1)
    with server(folder, "prometheus", f"--web.listen-address={address}") as is_alive:
        running = Prometheus(address)
        wait_until(lambda: is_alive() and running.has_rates(), "two scrapes", TIMEOUT)
        yield running


def test_every_selector_names_a_metric_and_labels_that_the_daemon_has(prometheus):
    queries = [one["expr"] for one in RULES + TARGETS]
    queries += [variable["query"] for variable in DASHBOARD["templating"]["list"]]
    selectors = set(re.findall(r"\b(?:up|ballast_\w+)\b(?:\{[^}]*\})?", " ".join(queries)))
    assert len(selectors) > 20
    # What a selector leaves out must exist too, or its spelling could be wrong.
    inverted = {one.replace("!=", "=").replace("!~", "=~") for one in selectors}
    assert [one for one in inverted if not prometheus.series(one)] == []


def test_every_panel_has_data_and_the_labels_of_its_legend(prometheus):
    for target in TARGETS:
        found = prometheus.series(target["expr"])
        assert found, target["expr"]
        named = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        assert all(named <= labels.keys() for labels in found), target["expr"]


def test_a_healthy_daemon_raises_no_alert(prometheus):
    loaded = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert [rule["name"] for rule in loaded] == [rule["alert"] for rule in RULES]
    raised = {rule["alert"] for rule in RULES if prometheus.series(rule["expr"])}
    # These two are about the machine that runs the test.
    assert raised <= {"BallastNoGpu", "BallastDiskLow"}


def test_promtool_accepts_the_live_metrics(daemon):
    run("promtool", "check", "metrics", input=daemon.get("/metrics"))


def test_promtool_passes_a_test_of_every_alert():
    assert set(re.findall(r'alertname="(\w+)"', ALERT_TESTS.read_text())) == {
        rule["alert"] for rule in RULES
    }
    run("promtool", "check", "rules", ALERTS)
    run("promtool", "test", "rules", ALERT_TESTS)
