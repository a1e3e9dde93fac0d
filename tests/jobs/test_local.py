import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from jobs import chores

from harken.jobs import local
from harken.jobs.runner import Pool


@pytest.fixture
def hasty(monkeypatch):
    """Any run counts as long."""
    monkeypatch.setattr(local, "_TRIAL_S", 0)
    monkeypatch.setattr(local, "_START_S", 0)


def alive(ids):
    return [one for one in psutil.process_iter(["status"]) if one.pid in ids and one.info["status"] != "zombie"]


def test_a_short_run_starts_no_process():
    assert {where for _, where in Pool(2).run(chores.nap, range(20), title="")} == {os.getpid()}


@pytest.mark.parametrize(("left_s", "busy_share", "pays"), [(60, 0.7, True), (2, 0.7, False), (20, 0.97, False)])
def test_processes_are_for_long_runs_that_leave_cores_idle(left_s, busy_share, pays):
    assert local.processes_pay(left_s, busy_share) == pays


@pytest.mark.usefixtures("hasty")
def test_a_long_run_moves_to_processes_that_get_the_function_once_and_end_with_it(tmp_path):
    tasks, places = zip(*Pool(2).run(chores.Counted(tmp_path / "log"), range(30), title=""), strict=True)
    children = set(places) - {os.getpid()}

    assert tasks == tuple(range(30))
    assert places[0] == os.getpid() != places[-1]
    assert sorted(map(int, (tmp_path / "log").read_text().split())) == sorted(children)
    assert not alive(children)


@pytest.mark.usefixtures("hasty")
def test_a_killed_process_loses_no_task():
    tasks, killed = [], []
    for task, where in Pool(2).run(chores.nap, range(40), title=""):
        tasks.append(task)
        if where != os.getpid() and not killed:
            psutil.Process(where).kill()
            killed.append(where)

    assert killed
    assert tasks == list(range(40))


@pytest.mark.usefixtures("hasty")
def test_an_error_in_a_process_is_raised_with_its_traceback():
    with pytest.raises(ZeroDivisionError) as raised:
        list(Pool(2).run(chores.six_over, [1] * 30 + [0], title=""))

    assert raised.traceback[-1].name == "six_over"


@pytest.mark.skipif(os.name != "posix", reason="elsewhere a process first ends its task")
def test_busy_processes_do_not_outlive_a_killed_coordinator(tmp_path):
    script = tmp_path / "unguarded.py"  # It has no test of __name__, which the standard library's pools would need.
    (signed := tmp_path / "signed").mkdir()
    script.write_text(f"""
import functools, os, sys
sys.path.append({str(Path(chores.__file__).parents[1])!r})
from jobs.chores import nap_and_sign
from harken.jobs import local, runner
local._TRIAL_S = local._START_S = 0
os.environ["COORDINATOR"] = str(os.getpid())
list(runner.Pool(2).run(functools.partial(nap_and_sign, {str(signed)!r}), range(999), title=""))
""")
    with subprocess.Popen([sys.executable, script]) as coordinator:
        until(lambda: len(list(signed.iterdir())) == 3)
        ids = {int(path.name) for path in signed.iterdir()}
        assert len(alive(ids)) == 3
        coordinator.kill()

    until(lambda: not alive(ids))


def until(condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)
