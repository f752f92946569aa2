"""The status page, in headless Chromium."""

import html
import json
import re
import subprocess
from datetime import date

import msgspec
import pytest

from envbuild.evidence import recorded_runs
from envbuild.evidence.results import read_results, record_results
from envbuild.evidence.status_page import Listing, status_page
from envbuild.manifest.target import Name
from envbuild.matrix import catalogue, gpus
from envbuild.matrix.fit import fit
from envbuild.matrix.hosts import parse_host
from envbuild.model.environment import Workaround
from envbuild.workflows.publish import publish
from envbuild.workflows.push import image_to_push
from tests.support.cli import envbuild_json
from tests.support.published import probe_report
from tests.support.rig import tool

OLD, NEW, OTHER = "tf1.15-cu10.0", "torch2.6-cu12.4", "tf2.15-cu12.2"
DAY = date(2027, 1, 2)

HELPERS = """
const type = (gpu, driver) => {
  Object.assign(form.gpu, {value: gpu}); Object.assign(form.driver, {value: driver});
  form.dispatchEvent(new Event("input"));
};
const seen = (selector, within) => all(selector, within).filter((one) => one.checkVisibility());
const marks = () => Object.fromEntries(all("tbody tr").map((row) => [row.dataset.name,
  Object.fromEntries(seen("td", row).map((cell) =>
    [cell.dataset.capability, seen(".mark", cell).map((mark) => mark.ariaLabel).join()]))]));
"""


@pytest.fixture
def browse(tmp_path):
    def value_of(page, expression, query="", width=1400):
        report = f"document.documentElement.dataset.value = JSON.stringify({expression})"
        (path := tmp_path / "page.html").write_text(f"{page}<script>{HELPERS}{report}</script>")
        offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
        options = (
            "--headless",
            "--no-sandbox",
            f"--user-data-dir={tmp_path}/profile",
            f"--window-size={width},900",
        )
        command = [tool("chromium"), *options, *offline, "--dump-dom", f"{path.as_uri()}?{query}"]
        dom = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return json.loads(html.unescape(re.search(r'<html[^>]* data-value="([^"]*)"', dom)[1]))

    return value_of


@pytest.fixture
def page(store, monkeypatch):
    outside = recorded_runs.Run(OTHER, DAY, "H100", "580.65", outside_image=True)
    monkeypatch.setattr(recorded_runs, "runs", lambda: [outside])
    reports = {
        OLD: [probe_report()],
        NEW: [
            probe_report("Tesla T4", "7.5", "550.54"),
            probe_report("A100", "8.0", "550.54", "wrong-numbers"),
        ],
        OTHER: [],
    }
    listings = []
    for number, name in enumerate(reports):
        digest = f"sha256:{number:064}"
        for report in reports[name]:
            record_results(store, digest, name, report)
        listings.append(
            Listing(catalogue.environment(name), digest, 10**9, results=read_results(store, digest))
        )
    return status_page(listings, None, DAY)


def test_the_states_cannot_be_confused(page, browse):
    looks = 'new Set(all(".legend .mark").map((one) => one.textContent)).size'
    marks, distinct = browse(page, f"[marks(), {looks}]")
    assert (marks[OLD]["7.5"], marks[OLD]["8.0"]) == ("Passed on a CPU only", "Does not fit")
    assert [marks[NEW][one] for one in ("7.5", "8.0", "8.6")] == [
        "Passed on a GPU",
        "Failed on a GPU",
        "Fits by the table",
    ]
    assert marks[OTHER]["9.0"] == "Fits by the table"
    assert "the same release, outside the image" in page
    assert distinct == 5


def test_the_filter_on_a_narrow_screen(page, browse):
    state = """[marks(), seen("section").map((one) => one.id), answer.value,
               document.documentElement.scrollWidth <= innerWidth]"""
    marks, cards, answer, no_overflow = browse(page, state, "gpu=nvidia+rtx2070&driver=470.57", width=500)
    assert marks == {
        OLD: {"7.5": "Passed on a CPU only"},
        NEW: {"7.5": "Does not fit"},
        OTHER: {"7.5": "Does not fit"},
    }
    assert (cards, answer, no_overflow) == ([OLD], "1 of 3 fit capability 7.5 with driver 470.57.", True)


def test_the_filter_agrees_with_the_rule(browse):
    environments = list(map(catalogue.environment, catalogue.shipped()))
    page = status_page(list(map(Listing, environments)), None, DAY)
    drivers = "410.47", "410.48", "450", "470.256.02", "525.60.12", "535.104.05", "580.65.06", "595"
    hosts = [(capability, driver) for capability in gpus.capabilities() for driver in drivers]
    shown = 'all("section").filter((one) => !one.hidden).map((one) => one.id)'
    answers = browse(page, f"{json.dumps(hosts)}.map((host) => (show(...host), {shown}))")
    assert answers == [
        [one.name for one in environments if fit(one.libraries, parse_host(*host)).fits] for host in hosts
    ]


def test_typing_nonsense_hides_nothing(page, browse):
    answer, cards = browse(page, '(type("toaster", "12.2"), [answer.value, seen("section").length])')
    assert ("Pick a GPU" in answer, "A driver looks like" in answer, cards) == (True, True, 3)


def test_text_stays_text_and_nothing_comes_from_outside(store, browse):
    markup = '</script><img src="x" onerror="document.title=1">'
    workaround = Workaround(markup, markup, markup)
    environment = msgspec.structs.replace(catalogue.environment(OLD), workarounds=(workaround,))
    record_results(store, digest := f"sha256:{0:064}", OLD, probe_report(markup, "7.5", markup))
    page = status_page([Listing(environment, digest, 1, results=read_results(store, digest))], None, DAY)
    state = """[all("img, link, [src], a:not([href^='#'])").length,
               document.querySelector("section").textContent]"""
    outside, text = browse(page, state)
    assert (outside, text.count(markup)) == (0, 5)


def test_report_reads_a_registry_without_its_layers(built, store, spec, tmp_path, elsewhere):
    record_results(store, built.digest, OLD, probe_report("Tesla T4", "7.5", "535.104.05"))
    publish(image_to_push(Name("speech"), store), spec.repository, tag=OLD)
    spec.seen.clear()
    settings = {"ENVBUILD_HOME": str(elsewhere.root.parent), "ENVBUILD_REGISTRY": spec.repository}
    code, report = envbuild_json("report", OLD, NEW, "-o", tmp_path / "site", env=settings)
    assert (code, [one["digest"] for one in report["environments"]]) == (0, [built.digest, None])
    page = (tmp_path / "site/index.html").read_text()
    assert f"envbuild pull {OLD} --from {spec.repository}" in page
    assert f"envbuild pull {NEW}" not in page
    assert 'data-capability="7.5" data-state="gpu"' in page
    assert not any(built.manifest.layers[0].digest in path for _, path, _ in spec.seen)
