import json
import struct

import numpy as np
import psutil
import pytest
import soundfile
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from rvc.voices.saved_settings import save_settings
from tests.browser.helpers import (
    choose,
    download,
    photograph,
)
from tests.support import tiny
from tests.support.app import wait_until
from tests.support.signals import median_pitch_hz, tone

# Keeps what the page sends to the speakers.
TAP = """
const connect = AudioNode.prototype.connect;
window.played = [];
AudioNode.prototype.connect = function (target, ...rest) {
  if (target instanceof AudioDestinationNode) {
    const tap = this.context.createScriptProcessor(16384, 1, 1);
    tap.onaudioprocess = (event) => window.played.push(...event.inputBuffer.getChannelData(0));
    connect.call(connect.call(this, tap), target);
  }
  return connect.call(this, target, ...rest);
};
"""


@pytest.fixture(scope="module", autouse=True)
def voice(app_home):
    tiny.write_voice(app_home.weights / "quick.pth")
    tiny.write_voice(app_home.weights / "second.pth", seed=1)
    tiny.write_voice(app_home.weights / "spoilt.pth")


def workers(app):
    children = psutil.Process(app[1].pid).children()
    return [
        each
        for each in children
        if each.status() != "zombie" and "rvc.jobs.live_worker" in each.cmdline()
    ]


def socket(app, **options):
    return connect(app[0].replace("http", "ws") + "/api/v1/live", **options)


def test_the_microphone_is_played_back_through_a_change_of_voice_with_its_pitch(
    context, app, app_home
):
    with context.new_page() as page:
        page.add_init_script(TAP)
        page.add_init_script("localStorage.clear()")
        page.goto(app[0])
        page.get_by_role("tab", name="Live").click()
        choose(page, "live-voice", "quick")
        page.get_by_role("button", name="Advanced").click()
        page.get_by_label("Block length").fill("800")  # long, so that a busy machine keeps up
        page.locator("#live [data-part=start]").click()
        expect(page.locator("#live [data-part=delay]")).to_contain_text("ms")

        def listen():
            """Return the last second of a stretch without a dropout."""
            dropouts = page.locator("#live [data-part=dropouts]")
            for _ in range(20):
                before = dropouts.inner_text()
                page.evaluate("played.length = 0")
                page.wait_for_function("played.length > 48000 * 3.5", polling=250)
                if dropouts.inner_text() == before:
                    return np.array(page.evaluate("played.slice(-48000)"))
            pytest.fail("it never played without a dropout")

        plain = listen()
        choose(page, "live-voice", "second")
        expect(page.locator("#live [data-part=notice]")).to_have_text("Now playing second.")
        (app_home.weights / "spoilt.pth").write_bytes(b"damaged")
        choose(page, "live-voice", "spoilt")
        expect(page.locator("#live [data-part=notice]")).to_contain_text("Still playing second.")
        expect(page.locator("#live-voice input")).to_have_value("second")
        expect(page.locator("#live [data-part=notice]")).to_be_visible()
        tiny.write_voice(app_home.weights / "spoilt.pth")
        save_settings("spoilt", {"semitones": 5}, app_home)
        choose(page, "live-voice", "spoilt")
        expect(page.locator("#live [data-part=notice]")).to_have_text("Now playing spoilt.")
        expect(page.locator("#live-semitones input[type=number]")).to_have_value("5")
        photograph(page, "live")
        page.locator("#live [data-part=record]").click()
        raised = listen()
        page.locator("#live [data-part=record]").click()
        recording = download(page, page.get_by_role("link", name="Download the recording"))
        assert soundfile.info(recording.path()).duration > 2
        assert float(page.locator("#live [data-part=output-level]").get_attribute("value")) > -60
        # Last, since catching up after a stall skips sound.
        page.evaluate("{const end = performance.now() + 2000; while (performance.now() < end);}")
        page.wait_for_timeout(2000)
        expect(page.locator("#live [data-part=status]")).to_contain_text("You are live")
        assert len(workers(app)) == 1
    wait_until(lambda: not workers(app), 60)

    for played, semitones in ((plain, 0), (raised, 5)):
        assert median_pitch_hz(played, 48_000) == pytest.approx(
            200 * 2 ** (semitones / 12), rel=0.02
        )
        # The microphone hums throughout, so any silent millisecond is a gap.
        assert np.abs(played).reshape(-1, 48).max(axis=1).min() > 0


def test_another_client_can_follow_the_documented_protocol(app):
    settings = {"block_ms": 200, "semitones": 12}
    with socket(app) as live:
        live.send(
            json.dumps(
                {"type": "start", "voice": "quick", "sample_rate": 16_000, "settings": settings}
            )
        )
        ready = next(said for said in map(json.loads, live) if said["type"] == "ready")
        live.send(json.dumps({"type": "change", "settings": {"gate_db": 40}}))
        assert "gate_db cannot be 40" in json.loads(live.recv(60))["text"]
        blocks = []
        for block in tone(150, 1).reshape(5, -1):
            live.send(block.tobytes())
            blocks.append(next(reply for reply in live if isinstance(reply, bytes)))
        workers(app)[0].kill()
        assert "ended unexpectedly" in json.loads(list(live)[-1])["text"]
    positions = [struct.unpack_from("<d", block)[0] for block in blocks]
    assert positions == [3200 * number - 16 * ready["look_ahead_ms"] for number in range(5)]
    played = np.concatenate([np.frombuffer(block, "<f4", offset=8) for block in blocks])
    assert median_pitch_hz(played, 16_000) == pytest.approx(300, rel=0.01)


def test_a_page_of_another_site_is_turned_away(app):
    with pytest.raises(InvalidStatus, match="403"):
        socket(app, origin="https://example.org")


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        ("{", "cannot be understood"),
        (b"\0" * 8, "must be of the type start"),
        (b"\0" * 7, "whole float32 samples"),
        ({"voice": "../weights/quick.pth"}, "no voice called"),
        ({"settings": {"index_file": "quick.index"}}, "no setting called index_file"),
        ({"settings": {"semitones": 99}}, "semitones cannot be 99"),
    ],
)
def test_a_bad_message_gets_a_clear_error_and_starts_nothing(app, first, cause):
    start = {"type": "start", "voice": "quick", "sample_rate": 48_000}
    with socket(app) as live:
        live.send(json.dumps(start | first) if isinstance(first, dict) else first)
        assert cause in json.loads(live.recv(60))["text"]
    assert not workers(app)
