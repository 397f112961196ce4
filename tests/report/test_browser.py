"""The page in Chromium, in frames as wide as a phone and a desktop."""

import json
import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from lxml import html

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
FRAMES = """<!DOCTYPE html><link rel="icon" href="data:,"><output></output>
<iframe src="page.html" width="360"></iframe><iframe src="page.html" width="1280"></iframe>
<script>
onload = () => document.querySelector("output").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page, contentWindow: view}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scripts: page.scripts.length,
    requests: view.performance.getEntriesByType("resource").length,
    plots: [...page.images].map(image => image.naturalWidth && image.width),
    text: page.body.innerText,
  })));
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="chromium is not on PATH")
def test_the_page_in_a_browser(run, labels, tmp_path):
    run("fit", labels, "--report", tmp_path / "page.html")
    (tmp_path / "index.html").write_text(FRAMES)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        command = [BROWSER, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", url]
        try:
            dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
        finally:
            server.shutdown()
    phone, desktop = json.loads(html.fromstring(dom.decode()).findtext(".//output"))
    for view in (phone, desktop):
        assert (view["overflow"], view["scripts"], view["requests"]) == (0, 0, 0)
        assert len(view["plots"]) == 6
        assert min(view["plots"]) >= 300
        assert "class <script>" in view["text"]
        assert "<b>&streets.csv" in view["text"]
        assert view["text"].index("Verdict: replace") < view["text"].index("anchors:")
