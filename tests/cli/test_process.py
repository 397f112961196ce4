"""What only a fresh process can show: imports, settings and the compile cache."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from anchorjax.synthetic import write_street_scenes


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    inherited = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    return subprocess.run(command, env=inherited | environment, capture_output=True, text=True, check=True)


def imported(*arguments):
    lines = python("-X", "importtime", *arguments).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.mark.parametrize(
    "words", [["--help"], ["fit", "--help"], ["inspect"], ["inspect", "--report", "page.html"]]
)
def test_help_and_inspect_do_not_import_jax(labels, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modules = imported("-m", "anchorjax", *words, labels)
    assert "click" in modules
    assert "jax" not in modules


def test_the_array_api_needs_no_reader_and_changes_no_setting():
    program = (
        "import jax; before = dict(jax.config.values); import anchorjax as aj; "
        "aj.fit([[10, 20], [30, 40]]); assert jax.config.values.items() >= before.items()"
    )
    modules = imported("-c", program)
    assert "optax" in modules
    assert not modules & {"polars", "lxml", "PIL", "msgspec", "ruamel", "click", "rich", "platformdirs"}


def test_a_fit_imports_nothing_that_it_does_not_use(labels, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    modules = imported("-m", "anchorjax", "fit", labels)
    assert "optax" in modules and not modules & {"jaxtyping", "matplotlib", "jinja2", "lxml", "ruamel"}


def test_another_data_set_fills_the_cache(labels, tmp_path):
    cache, other = tmp_path / "cache", write_street_scenes(tmp_path / "other.csv", images=77, seed=1)
    first = python("-m", "anchorjax", "fit", labels, XDG_CACHE_HOME=str(cache))
    entries = set(cache.rglob("*-cache"))
    python("-m", "anchorjax", "fit", other, "--seed", 4, XDG_CACHE_HOME=str(cache))
    assert entries
    assert set(cache.rglob("*-cache")) == entries
    assert python("-m", "anchorjax", "fit", labels, XDG_CACHE_HOME=str(cache)).stdout == first.stdout


def test_the_version_is_the_installed_one(run):
    assert run("--version").stdout.startswith(f"anchorjax {version('anchorjax')}, jax ")
