"""The package as users get it: built, and run outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from anchorjax.synthetic import write_street_scenes


def test_the_wheel_runs_the_demo_and_writes_a_report(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert "anchorjax/py.typed" in wheel.namelist()
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }

    def python(*words):
        command = [sys.executable, *words]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True
        ).stdout

    assert str(tmp_path) in python("-c", "import anchorjax; print(anchorjax.__file__)")
    assert "# P3/8" in python("-m", "anchorjax", "demo")
    python(
        "-m",
        "anchorjax",
        "fit",
        write_street_scenes(tmp_path / "labels.csv", images=50),
        "--report",
        "page.html",
    )
    assert "<html" in (tmp_path / "page.html").read_text()
