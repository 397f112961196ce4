import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from experiments.training import compare, policies, prepare, report, trainer
from experiments.training.scores import Found


def test_the_quick_comparison_runs_resumes_and_reports(tmp_path, capsys, monkeypatch):
    trained = []

    def train(data, plan, weights, anchors, seed):
        """Find every object under the first seed, and none under the second."""
        trained.extend((seed, plan.style, one.tobytes()) for one in anchors)
        truth = Found.truth(*data.held_out[1:])
        return [[truth._replace(labels=truth.labels - 9 * seed)] * len(anchors)] * plan.schedule.checkpoints

    monkeypatch.setattr(trainer, "train", train)
    monkeypatch.setattr(compare, "ProcessPoolExecutor", lambda mp_context: ThreadPoolExecutor(1))
    monkeypatch.setattr(policies, "RULES", {"darknet": "yolov3"})
    monkeypatch.setattr(policies, "find_spec", lambda name: None)
    common = ["--quick", "--results", str(tmp_path), "--rules", "darknet"]
    compare.main([*common, "--seeds", "1", "--policies", "stock", "free"])
    assert "generated labels" in capsys.readouterr().out and len(trained) == 2

    compare.main([*common, "--seeds", "2", "--together", "3"])
    assert len(trained) == len(set(trained)) == 8 and {style for _, style, _ in trained} == {"v3"}
    out = capsys.readouterr().out
    for name in ("stock", "free", "default", "from-scratch"):
        assert re.search(rf"\| darknet \| {name} \|[^|]*\| 2 \| \d+ \| 50.0 ± 70.7 \|", out)

    report.main([*common, "--curves", str(tmp_path / "curves.png")])
    assert capsys.readouterr().out in out and "jax 0." in out
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("script", "words", "message"),
    [
        (compare, ["absent"], "no set 'absent'"),
        (compare, ["--seeds", "0"], "above 0"),
        (report, [], "no such runs"),
        (prepare, ["absent.csv"], "absent.csv"),
        (prepare, ["--size", "100"], "multiple of 32"),
    ],
)
def test_bad_input_gets_a_message(script, words, message, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        script.main([*words, "--results", str(tmp_path)])
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("goal", "steps"), [(5, 50), (25, 175), (30, 200), (31, None)])
def test_steps_to_reach_an_ap(goal, steps):
    assert report.steps_to_reach(np.array([0, 100, 200, 300]), np.array([0, 10, 30, 28]), goal) == steps
