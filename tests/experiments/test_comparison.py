import numpy as np
import pytest

from experiments.training import compare, prepare, report, trainer
from experiments.training.report import Arm


def test_the_quick_comparison_runs_resumes_and_reports(tmp_path, capsys, monkeypatch):
    common = ["--quick", "--results", str(tmp_path), "--rules", "darknet"]
    compare.main([*common, "--seeds", "1"])
    assert "generated labels" in capsys.readouterr().out
    assert len(list(tmp_path.glob("runs/*.json"))) == 3

    seeds, train = [], trainer.train
    monkeypatch.setattr(trainer, "train", lambda *job: seeds.append(job[-1]) or train(*job))
    compare.main([*common, "--seeds", "2"])
    assert seeds == [1, 1, 1]
    out = capsys.readouterr().out
    assert "jax 0." in out
    assert all(f"| generated-quick | darknet | {name} | 2 |" in out for name in ("stock", "free", "default"))

    report.main([*common, "--curves", str(tmp_path / "curves.png")])
    assert "Over the better rival" in capsys.readouterr().out
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("script", "words", "message"),
    [
        (compare, ["absent"], "no set 'absent'"),
        (compare, ["--seeds", "0"], "at least 1"),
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


def arm(aps, verdict="keep", gain=0.0):
    choice = {"anchors": aps, "verdict": verdict, "gain": gain}
    return Arm(choice, [{"scores": {"ap": ap}} for ap in aps])


@pytest.mark.parametrize(
    ("verdict", "differences"),
    [("replace", ("+4.0 (2.0)", "+1.0 (2.0)")), ("keep", ("+0.0 (1.0)", "-3.0 (1.0)"))],
)
def test_the_verdict_decides_which_arm_is_followed(verdict, differences):
    arms = {
        "stock": arm([9, 10, 11], verdict, 0.07),
        "autoanchor": arm([13] * 3),
        "default": arm([12, 14, 16]),
    }
    assert list(report.verdict_rows({("a", "b"): arms})) == [("a", "b", "0.070", verdict, *differences)]


def test_gains_in_ap_are_counted_by_the_gain_in_objective():
    arms = {
        "default": arm([9, 10, 11]),
        "same": arm([9, 10, 11]),
        "close": arm([12] * 3, gain=0.01),
        "stock": arm([7] * 3, "replace", 0.2),
        "autoanchor": arm([7] * 3, "replace", 0.2),
        "ample": arm([10] * 3, gain=0.2),
        "free": arm([9.5] * 3, gain=None),
    }
    assert list(report.threshold_rows({("a", "b"): arms})) == [
        ("under 0.05", 1, "-2.0", "-2.0 to -2.0", 0, 1),
        ("over 0.1", 1, "+3.0", "+3.0 to +3.0", 1, 0),
        ("over 0.1, but well matched", 1, "+0.0", "+0.0 to +0.0", 0, 0),
        ("out of range", 1, "+0.5", "+0.5 to +0.5", 0, 0),
    ]
