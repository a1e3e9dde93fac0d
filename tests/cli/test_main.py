import errno
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import pandas as pd
import pytest

import harken
from harken.cli.main import run
from harken.cli.parser import VERBS, build_parser
from harken.cli.progress import ProgressLine
from harken.core.errors import InputError

FIND = ["find", "rec", "--examples", "five.csv"]
SCORE = ["score", "hits.csv", "--truth", "truth.csv"]


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hits.csv").write_text("file,start_s,end_s,label,score\na.wav,0,1,观鸟,0.9\na.wav,5,6,观鸟,0.8\n", "utf-8")
    Path("truth.csv").write_text("file,start_s,end_s,label\na.wav,0,1,观鸟\n", "utf-8")


@pytest.fixture
def replace_find(monkeypatch):
    return lambda function: monkeypatch.setitem(vars(harken), "find", function)


def some_hits(*_, **__):
    row = {"file": "[bold]a.wav", "start_s": 1.5, "end_s": 2.0, "label": "\x1b[2Jx", "low_hz": float("nan")}
    hits = pd.DataFrame([row] * 12).assign(score=0.9)
    problems = [{"file": "b.wav", "reason": "The file is empty."}]
    hits.attrs = {"set": "x", "recordings": 3, "hours": 0.5, "problems": problems, "notes": [], "written": ["hits.csv"]}
    return hits


def python(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, *arguments], text=True, timeout=60, **options)


def test_help_loads_no_numerical_library():
    result = python("-X", "importtime", "-m", "harken", "--help")

    assert result.returncode == 0
    assert "Find every sound" in result.stdout
    assert "harken.cli.parser" in result.stderr
    assert not re.search("numpy|pandas|numba", result.stderr)


@pytest.mark.parametrize("arguments", [[], ["find", "rec"], [*FIND, "--top", "0"], [*FIND, "--out", ""], ["fnd"]])
def test_wrong_usage_exits_with_2(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(arguments)

    assert "usage:" in capsys.readouterr().err


def test_options_reach_find(replace_find):
    calls = []
    replace_find(lambda audio, progress, **options: calls.append((audio, options)) or some_hits())

    run([*FIND, *["--examples=b.wav", "--label=x", "--label=y", "--top=5", "--out=o.txt", "--format=raven"]])
    run([*FIND, *["--report=r.html", "--collection=c", "--workers=3", "--seed=7"]])

    unset = dict.fromkeys(["label", "top", "out", "format", "report", "collection", "workers"]) | {"seed": 0}
    unset |= dict.fromkeys(
        ["where", "metadata", "timezone", "date_order", "scheduler", "method", "settings", "encoder"]
    )
    first = {"label": ["x", "y"], "top": 5, "out": Path("o.txt"), "format": "raven"}
    second = {"report": Path("r.html"), "collection": Path("c"), "workers": 3, "seed": 7}
    assert calls == [
        ([Path("rec")], unset | first | {"examples": [Path("five.csv"), Path("b.wav")]}),
        ([Path("rec")], unset | second | {"examples": [Path("five.csv")]}),
    ]


def test_the_summary_shows_hits_problems_and_files_with_users_text_as_text(replace_find, capsys):
    replace_find(some_hits)

    assert run(FIND) == 0

    out = capsys.readouterr().out
    for part in [
        "12 hits in 3 recordings (30 min)",
        "[bold]a.wav  \\x1b[2Jx",
        "2 more",
        "b.wav: The",
        "Wrote hits.csv",
    ]:
        assert part in out


def test_json_is_one_strict_value(replace_find, capsys):
    replace_find(some_hits)

    run([*FIND, "--json"])

    value = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert (value["events"], len(value["hits"]), value["hits"][0]["low_hz"]) == (12, 12, None)
    assert value["problems"] == [{"file": "b.wav", "reason": "The file is empty."}]


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("Row 3 is\x07 wrong."), 1, "Row 3 is\\x07 wrong."),
        (PermissionError(errno.EACCES, "Permission denied", "out.csv"), 1, "out.csv: Permission denied."),
        (OSError(errno.ENOSPC, "No space left on device"), 1, "No space left on device."),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_an_error_is_one_message(replace_find, capsys, error, status, message):
    def fail(*_, **__):
        raise error

    replace_find(fail)

    assert run([*FIND, "--json"]) == status
    assert capsys.readouterr() == ("", f"harken: {message}\n")


def test_compiling_is_announced_once_and_only_when_it_happens(replace_find, capsys):
    kernels = [numba.njit(lambda: 1), numba.njit(lambda: 2)]
    replace_find(lambda *_, **__: [kernel() for kernel in kernels] and some_hits())

    run(FIND)
    assert capsys.readouterr().err.count("Compiling") == 1

    run(FIND)
    assert capsys.readouterr().err == ""


def test_a_bug_keeps_its_traceback(replace_find):
    replace_find(lambda *_, **__: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        run(FIND)


def test_score_prints_its_measures(tables, capsys):
    assert run([*SCORE, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mean"]["precision"] == 0.5

    assert run([*SCORE, "--threshold", "0.85", "--out", "scores.csv"]) == 0
    assert re.search(r"观鸟 +1 +1 +0 +0 +1\.000.*Wrote scores\.csv", capsys.readouterr().out, re.DOTALL)


def test_a_console_that_lacks_a_character_still_gets_the_result(tables):
    result = python("-m", "harken", *SCORE, env=os.environ | {"PYTHONIOENCODING": "ascii"})

    assert (result.returncode, result.stderr) == (0, "")
    assert "\\u89c2" in result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX pipes")
def test_a_closed_pipe_ends_quietly(tables):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end) as pipe:
        result = python("-m", "harken", *SCORE, stdout=pipe)

    assert (result.returncode, result.stderr) == (141, "")


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_ctrl_c_ends_the_process_while_a_task_still_runs():
    program = """
import os, signal, threading, harken
from harken.cli.main import main
from harken.jobs.runner import Pool
signal.signal(signal.SIGINT, signal.default_int_handler)
def never_ends(_):
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait()
harken.find = lambda *_, **__: list(Pool().run(never_ends, [0], title=""))
main()
"""
    result = python("-c", program, *FIND)

    assert (result.returncode, result.stderr) == (130, "harken: Interrupted.\n")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_gives_the_time_left_and_is_sparse_in_a_log(is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    with ProgressLine(stream, clock=iter([0, *range(21)]).__next__) as progress:
        for done in range(21):
            progress("Indexing", done, 100)

    text = stream.getvalue()
    assert "Indexing: 10% (10 of 100), 90 s left" in text
    assert ("Indexing: 9%" in text) == is_terminal
    assert (text.count("Indexing"), text.count("\n")) == ((20, 0) if is_terminal else (2, 2))
    assert text.endswith(" \r") == is_terminal


@pytest.mark.parametrize("verb", list(VERBS))
def test_the_manual_names_every_option(verb, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([verb, "--help"])
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")
    section = "".join(
        manual.split(f"## {title}\n")[1].split("\n## ")[0] for title in (f"harken {verb}", "Shared options")
    )

    assert set(re.findall(r"--[a-z][a-z-]+", capsys.readouterr().out)) - {"--help"} <= set(
        re.findall(r"--[a-z-]+", section)
    )
