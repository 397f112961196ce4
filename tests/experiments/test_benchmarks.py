"""The benchmarks run, at their smallest. Nothing here depends on how long they take."""

import pytest

from experiments import benchmark, scale, tiled_benchmark


def rows(capsys):
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines[1:]]


@pytest.fixture(autouse=True)
def no_peers(monkeypatch):
    monkeypatch.setattr("experiments.rivals.keep_peers_offline", lambda: None)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)


def test_our_clusters_beat_the_plain_scripts(capsys):
    benchmark.main([])
    mean_iou = {row[1]: float(row[2]) for row in rows(capsys)}
    assert mean_iou["anchorjax, iou"] > max(mean_iou["IoU k-means"], mean_iou["IoU k-medians"])


def test_fitted_generators_beat_stock(capsys, monkeypatch):
    monkeypatch.setattr(tiled_benchmark, "MODELS", ["retinanet"])
    tiled_benchmark.main(["--patience", "1"])
    ((_, _, stock, fitted, *_),) = rows(capsys)
    assert float(fitted.split()[0]) > float(stock.split()[0])


def test_a_million_boxes(capsys):
    scale.main(["arrays", "--millions", "1"])
    assert [row[0] for row in rows(capsys)] == ["1 million"]
