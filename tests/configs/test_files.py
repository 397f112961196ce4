import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from anchorjax.base.errors import InputError
from anchorjax.configs.read import read_model
from anchorjax.configs.write import check_writable, write_config
from tests.configs.models import SIX, result_for, saved, two_heads, yaml

KINDS = {"my.cfg": two_heads(), "my.yaml": yaml(), "anchors.txt": f"{SIX}\n# A test model\n"}
SAVINGS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "mixed": lambda data: data.replace(b"\n", b"\r\n", 3),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "utf-8": lambda data: data.replace(b"A test", "锚框\u2028🚀".encode()),
    "code page": lambda data: data.replace(b"A test", b"gr\xf6\xdfe \x85\x1b"),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "no last line end": bytes.rstrip,
}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("saving", SAVINGS)
def test_however_a_file_is_saved_it_reads_and_is_rewritten_alike(tmp_path, name, saving):
    model = read_model(saved(tmp_path, name, KINDS[name]))
    clean = write_config(result_for(model), model.config).path.read_bytes()
    assert read_model(saved(tmp_path, name, SAVINGS[saving](KINDS[name].encode()))) == model
    assert write_config(result_for(model), model.config).path.read_bytes() == SAVINGS[saving](clean)


@pytest.mark.parametrize("name", KINDS)
def test_a_backup_is_read_by_its_content(tmp_path, name):
    original, backup = (read_model(saved(tmp_path, name + end, KINDS[name])) for end in ("", ".bak"))
    assert (backup.framework, backup.anchors) == (original.framework, original.anchors)


@pytest.mark.parametrize("name", KINDS)
def test_a_damaged_file_is_rewritten_or_refused_with_a_message(tmp_path, name):
    rng, outcomes = np.random.default_rng(0), set()
    junk = ["", "0", "-1", "1e999", "nan", "[", "]", "[]", "{}", "*a", "&a ", "\n", ",", "=", "#", "9" * 30]
    for _ in range(100):
        words = re.split(r"(\W)", KINDS[name])
        words[rng.integers(len(words))] = junk[rng.integers(len(junk))]
        try:
            result = result_for(read_model(saved(tmp_path, name, "".join(words))))
            again = read_model(write_config(result, tmp_path / name).path)
            outcomes.add(np.array_equal(np.concatenate(again.anchors), result.anchors))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_keras_file_selects_its_network_by_its_count(tmp_path):
    tiny = read_model(saved(tmp_path, "tiny.txt", SIX))
    assert (tiny.strides, tiny.framework, tiny.resize.rule) == ((16, 32), "keras-yolo3", "stretch")
    assert "[1,2,3]" in tiny.notes[0]
    full = read_model(saved(tmp_path, "full.txt", "".join(f"{side} {side + 1}\n" for side in range(1, 10))))
    assert (full.strides, full.anchors[2][2], full.notes) == ((8, 16, 32), (9, 10), ())
    result = result_for(full)
    first_line = write_config(result, full.config).path.read_text().splitlines()[0]
    assert [float(side) for side in first_line.split(",")] == result.anchors.ravel().tolist()
    with pytest.raises(InputError, match="three anchors on each"):
        check_writable(replace(full, counts=(2, 2, 2)), full.config)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("best.pt", b"PK", "holds weights that cannot be read"),
        ("yolov3.weights", b"\0", "holds weights"),
        ("darknet53.conv.74", b"\0", "holds weights"),
        ("yolo11n.pt", b"PK", "no anchor boxes"),
        ("yolov5su.pt", b"PK", "no anchor boxes"),
        ("config.py", b"raise SystemExit", "no anchor boxes"),
        ("obj.data", b"classes=2", "describes a data set"),
        ("my.cfg", b" \n", "is empty"),
        ("my.cfg", b"\x1f\x8b\x08\0\0", "not a text file"),
        ("my.cfg", b"#" * (1 << 20), "limit of 256 KiB"),
        ("five.txt", b"1,2, 3,4, 5,6, 7,8, 9,10", "holds 5 pairs"),
        ("classes.txt", b"cat\ndog", "not a keras-yolo3 anchor file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_files_get_their_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_model(saved(tmp_path, name, content))


def test_what_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_model(tmp_path)
    with pytest.raises(InputError, match=r"cannot read .*absent\.cfg"):
        read_model(tmp_path / "absent.cfg")


def test_a_cfg_needs_neither_jax_nor_yaml(tmp_path):
    script = (
        "import sys, anchorjax.configs.paste\n"
        "assert 'anchorjax.labels' not in sys.modules\n"
        "import anchorjax.configs.write, anchorjax.configs.read as read\n"
        "read.read_model(sys.argv[1])\n"
        "assert not {'jax', 'ruamel.yaml'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, saved(tmp_path, "my.cfg", two_heads())], check=True)
