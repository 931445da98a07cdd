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
window.taps = [];
AudioNode.prototype.connect = function (target, ...rest) {
  if (target instanceof AudioDestinationNode) {
    const tap = this.context.createScriptProcessor(16384, 1, 1), samples = [];
    window.taps.push({ context: this.context, samples });
    tap.onaudioprocess = (event) => samples.push(...event.inputBuffer.getChannelData(0));
    connect.call(connect.call(this, tap), target);
  }
  return connect.call(this, target, ...rest);
};
window.outputs = () => taps.filter(({ context }) => context.state === "running");
"""
# The browser's own microphones, which a test can unplug and turn down.
MICROPHONE = """
const media = navigator.mediaDevices;
const [open, list] = [media.getUserMedia.bind(media), media.enumerateDevices.bind(media)];
media.enumerateDevices = async () => (await list()).filter(({ label }) => label !== window.gone);
media.getUserMedia = async (wanted) => {
  const context = new AudioContext(), end = context.createMediaStreamDestination();
  window.room = new GainNode(context, { gain: window.roomGain ?? 1 });
  context.createMediaStreamSource(await open(wanted)).connect(room).connect(end);
  [window.track] = end.stream.getTracks();
  return end.stream;
};
window.unplug = (label) => {
  window.gone = label;
  if (label) track.stop(), track.dispatchEvent(new Event("ended"));
  media.dispatchEvent(new Event("devicechange"));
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


def part(page, name):
    return page.locator(f"#live [data-part={name}]")


def hear(page, seconds):
    """Return what each output plays next."""
    page.evaluate("taps.forEach(({ samples }) => (samples.length = 0))")
    enough = f"outputs().every(({{ samples }}) => samples.length > {48_000 * seconds})"
    kept = "JSON.stringify(outputs().map(({ samples }) => samples.slice(-48000)))"
    played = page.wait_for_function(f"{enough} && {kept}", polling=100).json_value()
    return list(map(np.array, json.loads(played)))


def socket(app, **options):
    return connect(app[0].replace("http", "ws") + "/api/v1/live", **options)


def check_the_sound(page):
    page.evaluate("window.roomGain = 0.05")
    part(page, "check").click()
    expect(part(page, "status")).to_contain_text("Stay quiet")
    page.wait_for_function("document.querySelector('#live').innerText.includes('Now say')")
    page.evaluate("room.gain.value = window.roomGain = 1")
    expect(part(page, "findings")).to_contain_text("noise suppression is now on")
    expect(part(page, "findings")).to_contain_text("No virtual cable")
    expect(page.locator("#live-denoise input[type=number]")).to_have_value("1")
    expect(page.locator("#live-gate_db input[type=number]")).not_to_have_value("-60")
    assert page.evaluate("taps[0].samples.some((sample) => sample > 0.2)")  # the playback
    photograph(page, "live-checked")
    page.locator("#live-denoise input[type=number]").fill("0")


def use_the_monitor_and_the_keys(page):
    page.get_by_label("Bypass").check()
    part(page, "monitor").select_option(index=2)
    part(page, "monitor-gain").fill("-20")
    part(page, "output-gain").fill("-6")

    def plays(*peaks):
        wanted = pytest.approx([tone(200, 1).max() * each for each in peaks], rel=0.1, abs=0)
        wait_until(lambda: [each.max() for each in hear(page, 0.3)] == wanted, 60)

    plays(0.5, 0.05)
    page.keyboard.press("m")
    expect(part(page, "status")).to_contain_text("You are muted")
    plays(0, 0)
    expect(part(page, "output-level")).to_have_attribute("value", "-100")
    part(page, "push-to-talk").check()
    page.keyboard.press("m")
    expect(part(page, "status")).to_contain_text("only while you hold T")
    page.evaluate("unplug('Fake Audio Input 1')")
    expect(part(page, "status")).to_contain_text("Fake Audio Input 1 is unplugged")
    page.evaluate("unplug()")
    expect(part(page, "output-level")).to_have_attribute("value", "-100")
    page.keyboard.down("t")
    plays(0.5, 0.05)
    photograph(page, "live-keys")
    page.keyboard.up("t")
    expect(part(page, "talk")).to_have_attribute("aria-pressed", "false")


def test_an_evening_from_the_sound_check_to_a_reload(context, app, app_home):
    with context.new_page() as page:
        page.add_init_script(TAP + MICROPHONE)
        page.goto(f"{app[0]}/api/v1/health")
        page.evaluate("localStorage.clear()")
        page.goto(app[0])
        page.get_by_role("tab", name="Live").click()
        choose(page, "live-voice", "quick")
        page.get_by_role("button", name="Advanced").click()
        page.get_by_label("Block length").fill("800")  # long, so that a busy machine keeps up
        page.get_by_text("Devices, volume and keys").click()
        part(page, "input").select_option(label="Fake Audio Input 1")
        check_the_sound(page)
        (prepared,) = wait_until(lambda: workers(app))
        part(page, "start").click()
        expect(page.locator("#live [data-part=delay]")).to_contain_text("ms")

        def listen():
            """Return the last second of a stretch without a dropout."""
            dropouts = page.locator("#live [data-part=dropouts]")
            for _ in range(20):
                before = dropouts.inner_text()
                (played,) = hear(page, 2.9)
                if dropouts.inner_text() == before:
                    return played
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
        page.locator("#live-semitones input[type=number]").fill("7")
        page.wait_for_function("rvcLiveChoice.settings.semitones === 7")
        part(page, "favour").click()
        choose(page, "live-voice", "second")
        expect(page.locator("#live-semitones input[type=number]")).to_have_value("0")
        part(page, "favour").click()
        page.keyboard.press("1")
        expect(page.locator("#live-voice input")).to_have_value("spoilt")
        expect(part(page, "notice")).to_have_text("Now playing spoilt.")
        photograph(page, "live")
        page.locator("#live [data-part=record]").click()
        raised = listen()
        page.locator("#live [data-part=record]").click()
        recording = download(page, page.get_by_role("link", name="Download the recording"))
        assert soundfile.info(recording.path()).duration > 2
        assert float(page.locator("#live [data-part=output-level]").get_attribute("value")) > -60
        use_the_monitor_and_the_keys(page)
        # Last, since catching up after a stall skips sound.
        page.evaluate("{const end = performance.now() + 2000; while (performance.now() < end);}")
        page.wait_for_timeout(1000)
        expect(page.locator("#live [data-part=status]")).to_contain_text("You are heard")
        page.reload()
        page.get_by_role("tab", name="Live").click()
        expect(part(page, "favourites")).to_contain_text("1spoilt×2second×")
        expect(part(page, "talk")).to_be_visible()
        expect(part(page, "first-time")).to_be_hidden()
        expect(part(page, "monitor-gain")).to_have_value("-20")
        expect(part(page, "input").locator("option:checked")).to_have_text("Fake Audio Input 1")
        assert workers(app) == [prepared]

    for played, semitones in ((plain, 0), (raised, 7)):
        assert median_pitch_hz(played, 48_000) == pytest.approx(
            200 * 2 ** (semitones / 12), rel=0.02
        )
        # The microphone hums throughout, so any silent millisecond is a gap.
        assert np.abs(played).reshape(-1, 48).max(axis=1).min() > 0


def test_another_client_can_follow_the_documented_protocol(app):
    def start(live, **settings):
        request = {"type": "start", "voice": "quick", "sample_rate": 16_000}
        live.send(json.dumps(request | {"settings": {"block_ms": 200, **settings}}))
        return next(said for said in map(json.loads, live) if said["type"] == "ready")

    # Neither the sound nor the settings of this one may reach the next, in the same process.
    with socket(app) as live:
        start(live, bypass=True)
        live.send(json.dumps({"type": "change", "voice": "nobody", "settings": {"mute": True}}))
        live.send(tone(400, 0.3).tobytes())
        muted = next(reply for reply in live if isinstance(reply, bytes))
        assert not np.frombuffer(muted, "<f4", offset=8).any()
        (worker,) = workers(app)
    with socket(app) as live:
        ready = start(live, semitones=12)
        live.send(json.dumps({"type": "change", "settings": {"gate_db": 40}}))
        assert "gate_db cannot be 40" in json.loads(live.recv(60))["text"]
        blocks = []
        for block in tone(150, 1).reshape(5, -1):
            live.send(block.tobytes())
            blocks.append(next(reply for reply in live if isinstance(reply, bytes)))
        assert workers(app) == [worker]
        worker.kill()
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
