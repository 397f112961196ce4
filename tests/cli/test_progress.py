import sys
import time

from anchorjax.report.progress import progress


def test_quick_work_is_silent(capsys):
    with progress("Reading"):
        pass
    assert capsys.readouterr() == ("", "")


def test_long_work_shows_on_standard_error(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    seen, deadline = "", time.monotonic() + 30
    with progress("Reading"):
        while "Reading..." not in seen and time.monotonic() < deadline:
            time.sleep(0.1)
            seen += capsys.readouterr().err
    assert "Reading..." in seen
