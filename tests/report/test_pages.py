import base64
import json
import subprocess
import sys

import pytest
from lxml import etree, html

import anchorjax as aj
from anchorjax.cli import runtime


def read(path):
    page = html.fromstring(path.read_text(encoding="utf-8"))
    assert not page.xpath("//script | //b")
    assert all(url.startswith("data:") for url in page.xpath("//@src | //@href"))
    assert "\x1b" not in page.text_content()
    return page


def plot_texts(page):
    images = [etree.fromstring(base64.b64decode(url.partition(",")[2])) for url in page.xpath("//img/@src")]
    return [[text.text for text in image.iter("{*}text")] for image in images]


def test_fit(run, labels, tmp_path):
    path = tmp_path / "fit.html"
    record = json.loads(run("fit", labels, "--ceiling", "--json", "--report", path).stdout)
    page = read(path)
    assert page.xpath("//h2/text()")[:2] == [f"Verdict: {record['verdict']}", "Text to paste"]
    assert page.xpath("//pre")[0].text.strip() == record["paste"].strip()
    assert len(plot_texts(page)) == 6
    assert any({"<script>", "$\\frac{$", "行人\\x1b[2J"} <= set(texts) for texts in plot_texts(page))
    last = len(labels.read_text(encoding="utf-8").splitlines())
    for shown in (
        record["breakdown"]["worst"][0]["where"],
        f"{labels}, line {last}",
        "Ceiling: no 9 anchors",
    ):
        assert shown in page.text_content()
    reached, stock = record["metrics"]["mean_iou"], record["baseline"]["metrics"]["mean_iou"]
    assert reached < record["in_range"] <= record["free"] <= record["ceiling"] < record["free"] + 0.005
    assert record["gain_won"] == pytest.approx((reached - stock) / (record["ceiling"] - stock))


@pytest.mark.parametrize(
    ("words", "status", "first", "plots"),
    [
        (["check"], 1, "Verdict: replace", 4),
        (["check", "--model", "ssd300"], 1, "Verdict: replace", 4),
        (["inspect"], 0, "1 skipped", 1),
        (["sweep", "-k", "6..9"], 0, "Recommended: -k", 3),
        (["sweep", "--input-sizes", "320,640"], 0, "Recommended: --size", 3),
    ],
)
def test_the_other_commands(run, labels, tmp_path, words, status, first, plots):
    path = tmp_path / "page.HTML"
    path.write_text("<!DOCTYPE html>\n<title>anchorjax fit earlier.csv</title>")
    assert run(*words, labels, "--report", path).exit_code == status
    page = read(path)
    assert first in page.xpath("//h2/text()")[0]
    assert page.xpath("//h2/text()")[-1] == "Label problems"
    assert len(plot_texts(page)) == plots


def test_sweep_says_the_same_in_text_and_json(run, labels):
    text, record = (run("sweep", labels, "-k", "6..9", *more).stdout for more in ([], ["--json"]))
    record = json.loads(record)
    assert [len(trial["anchors"]) for trial in record["trials"]] == [6, 9]
    assert f"Recommended: -k {record['recommended']['k']}" in text
    assert record["reason"][1:] in " ".join(text.split())
    assert all(f"{trial['held_out']:.4f}" in text for trial in record["trials"])


@pytest.mark.parametrize(
    "name", ["labels", "link.html", "model.yaml", "no/page.html", "folder.html", "mine.html"]
)
def test_a_bad_path_is_refused_before_the_work(run, labels, tmp_path, monkeypatch, name):
    monkeypatch.delattr(runtime, "prepared")
    before = labels.read_bytes()
    (tmp_path / "link.html").symlink_to(labels)
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "mine.html").write_text("<!DOCTYPE html><title>My notes on anchorjax</title>")
    result = run("fit", labels, "--report", labels if name == "labels" else tmp_path / name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("error: ")
    assert labels.read_bytes() == before


def test_a_page_that_cannot_be_finished_leaves_the_old_one(run, labels, tmp_path, monkeypatch):
    (tmp_path / "pages").mkdir()
    path = tmp_path / "pages/page.html"
    run("inspect", labels, "--report", path)
    before = path.read_bytes()
    assert path.stat().st_mode == labels.stat().st_mode

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert run("inspect", labels, "--size", 320, "--report", path).exit_code == 2
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_a_grid_model_has_no_ceiling(run, labels):
    result = run("fit", labels, "--model", "retinanet", "--ceiling")
    assert result.exit_code == 2
    assert "--ceiling is for YOLO" in result.stderr


def test_inspect_writes_its_page_without_jax_or_pyplot(labels, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "anchorjax", "inspect", labels]
    log = subprocess.run([*command, "--report", tmp_path / "a.html"], capture_output=True, check=True).stderr
    modules = {line.rpartition(b"|")[2].strip() for line in log.splitlines()}
    assert b"matplotlib" in modules
    assert not modules & {b"jax", b"matplotlib.pyplot"}


def test_results_are_tables_in_a_notebook(labels):
    data = aj.load(labels)
    fitted, swept = aj.fit(data), aj.sweep(data, [6, 9])
    for result in (fitted, fitted.start, aj.check(data), swept.recommended):
        cells = html.fromstring(result._repr_html_()).xpath("//td/text()")
        assert f"{result.metrics.mean_iou:.2%}" in cells
        assert "{:.2f},{:.2f}".format(*result.anchors[-1]) in cells[-1]
    assert len(html.fromstring(swept._repr_html_()).xpath("//tbody/tr")) == 2
