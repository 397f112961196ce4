import numpy as np

from experiments import paper


def test_the_quick_table_rises_to_the_ceiling(tmp_path, capsys):
    paper.main(["--quick", "--curve", str(tmp_path / "curve.png")])
    out = capsys.readouterr().out
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in out.splitlines()]
    here = {(row[0], row[1]): float(row[3]) for row in rows if len(row) == 4 and row[1] in ("5", "9")}
    assert "generated" in out and not any(row[2] for row in rows if len(row) == 4 and row[1] in ("5", "9"))
    for k in ("5", "9"):
        assert here["Euclidean clusters", k] < here["K-means++", k] < here["Refined", k] < here["Ceiling", k]
    assert [row[0] for row in rows if len(row) == 5][2:] == list(paper.ABLATION)
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_plain_baseline_ends_on_the_means_of_its_clusters():
    wh = np.float32([[10, 10], [10, 10], [13, 16], [200, 100], [220, 120]])
    found = paper.METHODS["IoU clusters"](wh, 2, 0)
    np.testing.assert_allclose(sorted(found.tolist()), [[11, 12], [210, 110]], rtol=0.01)
