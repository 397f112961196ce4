"""The compile cache and the choice of device, in fresh processes."""

import json
import os
import subprocess
import sys

import pytest


def start(labels, cache, *flags, **variables):
    words = ["fit", labels, "--json", *flags]
    command, environment = (
        [sys.executable, "-m", "anchorjax", *words],
        os.environ | {"XDG_CACHE_HOME": str(cache)} | variables,
    )
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def finish(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    assert "cache" not in errors
    return json.loads(output)


def test_the_cache_survives_company_and_damage(labels, tmp_path):
    first, second = map(finish, [start(labels, tmp_path), start(labels, tmp_path)])
    entries = list(tmp_path.rglob("jit_*-cache"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert finish(start(labels, tmp_path)) == first == second
    assert not list(tmp_path.rglob("jit_*-cache"))
    assert finish(start(labels, tmp_path)) == first
    assert min(entry.stat().st_size for entry in tmp_path.rglob("jit_*-cache")) > 100


def test_an_error_in_the_labels_is_one_message(tmp_path):
    (tmp_path / "cut.json").write_text('{"images": [], "annotations": [{"bbox": [1, 2')
    process = start(tmp_path / "cut.json", tmp_path)
    output, errors = process.communicate()
    assert (process.returncode, output, errors.count("error:")) == (2, "", 1)
    assert "cut.json" in errors


def test_a_cache_that_cannot_be_made_and_a_chosen_device(labels, tmp_path):
    (tmp_path / "home").write_text("a file, which not even root can make a folder in")
    assert finish(start(labels, tmp_path / "home", "--device", "CPU"))["device"] == "cpu"


@pytest.mark.parametrize(("device", "message"), [("abacus", "cpu, gpu or tpu"), ("cpu:99", "no cpu:99")])
def test_a_missing_device_gets_one_message(labels, tmp_path, device, message):
    process = start(labels, tmp_path, "--device", device)
    assert message in process.communicate()[1]
    assert process.returncode == 2


def test_a_platform_that_is_not_there_is_no_verdict(labels, tmp_path):
    process = start(labels, tmp_path, JAX_PLATFORMS="cuda", CUDA_VISIBLE_DEVICES="")
    assert "error: JAX finds no device under JAX_PLATFORMS=cuda" in process.communicate()[1]
    assert process.returncode == 2
