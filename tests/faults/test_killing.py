"""kill -9 of the worker and of the app, and two tabs at once, for every kind of job."""

import pickle
import subprocess
import sys

import psutil
import pytest

from rvc.jobs.runner import JobRunner
from rvc.jobs.store import load_jobs
from tests.faults.helpers import assert_intact, contents, failure_in
from tests.support.app import wait_until

APP = """
import pickle, sys, time
from rvc.core.workspace import Workspace
from rvc.jobs.runner import JobRunner
JobRunner(Workspace.locate()).submit(pickle.load(sys.stdin.buffer))
time.sleep(600)
"""


def ended(job):
    return wait_until(lambda: not (status := job.status()).active and status)


def caught_at_work(job):
    """Freeze the worker, so that it cannot finish before it is killed."""
    while not (job.folder / "events.jsonl").exists():
        assert job.status().active
    (worker := job.process.find()).suspend()
    return worker


def workers_of(workspace):
    processes = psutil.process_iter(["environ", "status"])
    return [
        each
        for each in processes
        if (each.info["environ"] or {}).get("RVC_HOME") == str(workspace.root)
        and each.info["status"] != psutil.STATUS_ZOMBIE
    ]


@pytest.mark.drill
def test_a_killed_job_says_so_leaves_no_orphan_and_runs_again(task, workspace):
    before = contents(workspace)
    with JobRunner(workspace) as jobs:
        caught_at_work(job := jobs.submit(task)).kill()
        assert "un it again" in str(ended(job).error)
    assert_intact(workspace, before, after_a_kill=True)

    app = subprocess.Popen([sys.executable, "-c", APP], stdin=subprocess.PIPE)
    app.stdin.write(pickle.dumps(task))
    app.stdin.close()
    job = wait_until(lambda: load_jobs(workspace)[1:])[0]
    worker = caught_at_work(job)
    app.kill()
    app.wait()
    worker.resume()
    status = ended(job)
    assert status.state == "done" or (not task.outlives_app and "cut off" in str(status.error))
    wait_until(lambda: not workers_of(workspace))
    assert_intact(workspace, before, after_a_kill=True)

    with JobRunner(workspace) as jobs:
        first, second = map(ended, [jobs.submit(task), jobs.submit(task)])
    assert "done" in (status.state, first.state), first.error
    for each in (first, second):
        is_done = each.state == "done" and failure_in(each.result) is None
        assert is_done or each.error_code == "exists", each.error
    wait_until(lambda: not workers_of(workspace))
    assert_intact(workspace, before)
