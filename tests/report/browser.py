"""Running a page's script in Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

_DRIVER = """<script>
const saved = [];
URL.createObjectURL = (blob) => (saved.push(blob), "");
HTMLAnchorElement.prototype.click = () => {};
const choose = (control, value) => ((control.value = value), control.dispatchEvent(new Event("change")));
const pick = (selector, within = document) => [...within.querySelectorAll(selector)];
(async () => { STEPS })().catch((error) => ({ error: String(error) })).then((result) => {
  document.body.textContent = `RESULT${JSON.stringify(result)}END`;
});
</script>"""


def drive(path, steps):
    """What the JavaScript `steps` return, on a copy of the page. `saved` holds the files that the page downloads."""
    if not (program := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        pytest.skip("Chromium is not on PATH")
    copy = path.resolve().with_name("driven.html")
    copy.write_text(path.read_text("utf-8").replace("</body>", _DRIVER.replace("STEPS", steps) + "</body>"), "utf-8")
    options = ["--headless", "--no-sandbox", "--virtual-time-budget=3000", f"--user-data-dir={copy.parent / 'profile'}"]
    page = subprocess.run([program, *options, "--dump-dom", copy.as_uri()], capture_output=True, timeout=90, check=True)
    result = json.loads(html.unescape(re.search("RESULT(.*)END", page.stdout.decode(), re.DOTALL)[1]))
    assert "error" not in result, result
    return result
