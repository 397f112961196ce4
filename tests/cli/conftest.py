import pytest
from click.testing import CliRunner

from anchorjax.cli import runtime
from anchorjax.cli.app import app
from anchorjax.synthetic import write_street_scenes


@pytest.fixture(scope="session")
def labels(tmp_path_factory):
    return write_street_scenes(tmp_path_factory.mktemp("labels") / "streets.csv", images=300)


@pytest.fixture
def run(monkeypatch):
    """Run the command in this process, whose JAX settings stay as they are."""
    monkeypatch.setattr(runtime, "start_jax", lambda *_: None)
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
