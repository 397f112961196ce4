import numpy as np

from experiments import paper


def test_the_quick_table_rises_to_the_ceiling(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(paper, "COUNTS", (5,))  # Each further count compiles every program again.
    paper.main(["--quick", "--curve", str(tmp_path / "curve.png")])
    out = capsys.readouterr().out
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in out.splitlines()]
    table = [row for row in rows if len(row) == 4 and row[1] == "5"]
    here = {name: float(score) for name, _, _, score in table}
    assert "generated" in out and not any(published for _, _, published, _ in table)
    assert here["Euclidean clusters"] < here["K-means++"] < here["Refined"] < here["Ceiling"]
    assert [row[0] for row in rows if len(row) == 3][2:] == list(paper.ABLATION)
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_plain_baseline_ends_on_the_means_of_its_clusters():
    wh = np.float32([[10, 10], [10, 10], [13, 16], [200, 100], [220, 120]])
    found = paper.METHODS["IoU clusters"](wh, 2, 0)
    np.testing.assert_allclose(sorted(found.tolist()), [[11, 12], [210, 110]], rtol=0.01)
