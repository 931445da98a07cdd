"""When the process that waits for the next Start leaves. tests/browser has it serve twice."""

import json

import psutil
import pytest

from rvc.jobs.live_pool import LivePool
from rvc.jobs.placement import Placement
from tests.support.app import wait_until

PREPARE = json.dumps({"type": "prepare", "voice": "tiny", "sample_rate": 16_000})
CARD = Placement(frozenset(["card"]), None, "cpu")


@pytest.mark.parametrize(("idle_seconds", "taken"), [(-1, set()), (600, {"card"})])
def test_it_leaves_when_it_has_been_idle_or_a_job_takes_its_card(tiny_home, idle_seconds, taken):
    pool, before = LivePool(tiny_home, idle_seconds), set(psutil.Process().children())
    pool.tidy({"card"})
    pool.prepare(CARD, PREPARE)
    assert set(psutil.Process().children()) <= before
    pool.tidy({"another card"})
    pool.prepare(CARD, PREPARE)
    (worker,) = set(psutil.Process().children()) - before
    pool.tidy(taken)
    wait_until(lambda: not worker.is_running(), 60)
