import pytest

from anchorjax.synthetic import write_street_scenes
from tests.cli.conftest import run  # noqa: F401


@pytest.fixture(scope="session")
def labels(tmp_path_factory):
    """Labels whose names are markup, TeX, control characters and another script; one box has no area."""
    path = write_street_scenes(tmp_path_factory.mktemp("labels") / "<b>&streets.csv", images=200)
    text = path.read_text() + "last.jpg,1280,720,car,5,5,5,9\n"
    names = {"car": "<script>", "person": "$\\frac{$", "sign": "行人\x1b[2J", "bus": "long" * 40}
    for old, new in names.items():
        text = text.replace(f",{old},", f",{new},")
    path.write_text(text, encoding="utf-8")
    return path
