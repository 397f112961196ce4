import errno
import os
import stat

import pytest

from anchorjax.base.errors import InputError
from anchorjax.configs.read import read_model
from anchorjax.configs.write import check_writable, write_config
from anchorjax.frameworks.registry import PRESETS
from tests.configs.models import HALVE, by_stride, darknet_reads, head, net, result_for, saved, two_heads

OLD = two_heads()


@pytest.fixture
def cfg(tmp_path):
    path = saved(tmp_path, "my.cfg", OLD)
    path.chmod(0o640)
    return path


@pytest.fixture
def result(cfg):
    return result_for(read_model(cfg))


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_overwrite_keeps_the_old_file_and_the_permissions(cfg, result):
    os.utime(cfg, (1000, 1000))
    written = write_config(result, cfg)
    assert (written.path, written.backup) == (cfg, cfg.with_name("my.cfg.bak"))
    assert darknet_reads(cfg.read_text()) == by_stride(result)
    assert contents(cfg.parent) == {"my.cfg": cfg.read_text(), "my.cfg.bak": OLD}
    assert mode(cfg) == mode(written.backup) == 0o640
    assert cfg.stat().st_mtime > written.backup.stat().st_mtime == 1000
    assert "need training" in written.notes[0]
    changes = [line[:8] for line in written.diff.splitlines()[2:] if not line.startswith("@@")]
    assert changes == ["-anchors", "+anchors"] * 2


def test_no_backup_is_ever_overwritten(cfg, result):
    write_config(result, cfg)
    first = cfg.read_text()
    assert write_config(result, cfg)[1:3] == (None, "")
    write_config(result_for(read_model(cfg), seed=1), cfg)
    assert contents(cfg.parent) == {"my.cfg": cfg.read_text(), "my.cfg.bak": OLD, "my.cfg.bak2": first}


def test_a_new_file_leaves_a_read_only_source_alone(cfg, result):
    cfg.chmod(0o440)
    written = write_config(result, cfg.with_name("new.cfg"))
    assert (written.backup, cfg.read_text(), mode(written.path)) == (None, OLD, 0o640)
    assert darknet_reads(written.path.read_text()) == by_stride(result)


def test_another_config_is_backed_up(cfg, result):
    other = net(HALVE, head(""))
    assert write_config(result, saved(cfg.parent, "other.cfg", other)).backup.read_text() == other


def test_a_link_stays_a_link(cfg, result):
    (link := cfg.with_name("link.cfg")).symlink_to(cfg.name)
    assert write_config(result, link).backup.read_text() == OLD
    assert link.is_symlink()
    assert darknet_reads(cfg.read_text()) == by_stride(result)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("my.cfg", "it is read-only"),
        ("labels.csv", "exists and is not a config"),
        ("new.yaml", "keeps the format"),
        ("absent/new.cfg", "there is no folder"),
        (".", "it is a folder"),
    ],
)
def test_refusals_change_nothing(cfg, result, name, cause):
    cfg.chmod(0o444)
    saved(cfg.parent, "labels.csv", "w,h\n1,2\n")
    with pytest.raises(InputError, match=cause):
        check_writable(result.setting.detector, cfg.parent / name)
    with pytest.raises(InputError, match=cause):
        write_config(result, cfg.parent / name)
    assert contents(cfg.parent) == {"my.cfg": OLD, "labels.csv": "w,h\n1,2\n"}


def test_a_preset_has_no_file(cfg):
    with pytest.raises(InputError, match="yolov3 was not read from a file"):
        check_writable(PRESETS["yolov3"], cfg)


def test_an_edit_made_during_the_fit_is_kept_unless_it_moves_a_head(cfg, result):
    cfg.write_text(OLD + "# Added meanwhile\n")
    assert write_config(result, cfg).path.read_text().endswith("# Added meanwhile\n")
    cfg.write_text(net(HALVE, head("")))
    with pytest.raises(InputError, match="has 1 level, but the strides are 16, 32"):
        write_config(result, cfg)


@pytest.mark.parametrize("name", ["my.cfg", "new.cfg"])
def test_a_write_that_the_system_cuts_short_loses_nothing(cfg, result, name):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match=r"cannot write .*Nothing was changed"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(OLD) // 2, limits[1]))
        try:
            write_config(result, cfg.with_name(name))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(cfg.parent) == {"my.cfg": OLD}


@pytest.mark.parametrize(("call", "successes"), [("fsync", 0), ("fsync", 1), ("utime", 2), ("replace", 0)])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_at_any_step_leaves_the_folder_as_it_was(cfg, result, monkeypatch, call, successes, error):
    steps = iter([getattr(os, call)] * successes)

    def failing(*arguments, **options):
        if step := next(steps, None):
            return step(*arguments, **options)
        raise error

    monkeypatch.setattr(os, call, failing)
    with pytest.raises(InputError if isinstance(error, OSError) else KeyboardInterrupt):
        write_config(result, cfg)
    assert contents(cfg.parent) == {"my.cfg": OLD}


def test_the_diff_cannot_act_on_the_terminal(cfg):
    cfg.write_bytes(OLD.encode().replace(b"344,319", b"344,319 # \x1b[2J \xff"))
    assert r"# \x1b[2J \udcff" in write_config(result_for(read_model(cfg)), cfg).diff
