import threading

import pytest

from rvc.core.device_pool import share_out
from rvc.core.errors import Stopped
from rvc.core.events import Progress, silent


def test_a_slow_device_holds_up_no_other():
    done, rest_is_done = [], threading.Event()

    def slow(item, _):
        assert rest_is_done.wait(60)
        done.append(item)

    def quick(item, _):
        done.append(item)
        if len(done) == 9:
            rest_is_done.set()

    share_out(range(10), [slow, quick], silent)
    assert sorted(done) == list(range(10))


@pytest.mark.parametrize("cause", [Stopped, ValueError])
def test_stop_or_a_failure_is_raised_once_and_ends_every_worker(cause):
    causes = [cause]

    def report(_):
        if causes:
            raise causes.pop()

    def endless(_, report):
        while True:
            report(Progress("Waiting"))

    with pytest.raises(cause):
        share_out(range(10), [endless] * 3, report)
