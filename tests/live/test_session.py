"""Keeping time. The clock here is simulated, so nothing depends on this machine's speed."""

from types import SimpleNamespace

import numpy as np
import pytest

from rvc.core.errors import RvcError, SettingsError
from rvc.core.events import Notice, Outcome, silent
from rvc.voices.saved_settings import save_settings
from rvc_infer.live import calibration
from rvc_infer.live.playout import Playout
from rvc_infer.live.session import Session
from rvc_infer.runtime import Runtime
from tests.support import tiny
from tests.support.app import wait_until
from tests.support.reference import snr_db
from tests.support.signals import median_pitch_hz, tone

TICK = 160  # 10 ms


def open_session(home, report=silent, **settings):
    chosen = {"block_ms": 200, **settings}
    return Session("tiny", chosen, (16_000, 16_000), Runtime.of(home), report)


def test_under_load_the_backlog_is_bounded_and_the_delay_recovers(tiny_home):
    events, playout = [], Playout(16_000)
    session = open_session(tiny_home, events.append, bypass=True)
    # Bypassed, each sample that is played tells when it was heard.
    ramp = np.arange(3600 * TICK, dtype=np.float32) / (3600 * TICK)
    delays, working, ready_at = [], None, 0
    for tick in range(3600):
        session.feed(ramp[tick * TICK :][:TICK])
        if working and tick >= ready_at:
            playout.write(working.samples)
            working = None
        if working is None and (working := session.convert_next(0)):
            ready_at = tick + (60 if 200 <= tick < 700 else 5)  # three times too slow for 5 s
        played = playout.read(TICK)[-1]
        delays.append((tick + 1) / 100 - 36 * played if played else np.nan)
    usual = np.median(delays[100:200])
    assert usual == pytest.approx(0.2 + 0.05 + 0.04, abs=0.02)
    assert np.nanmax(delays[100:]) < 1.6 and delays[-1] <= usual + 0.06
    assert session.dropped_blocks >= 10 and playout.dropouts >= 5
    assert str([str(each) for each in events if isinstance(each, Notice)]).count("light voice") == 1


def test_a_steady_stream_plays_without_a_dropout_and_a_gap_does_not_click():
    playout, source, played = Playout(16_000), tone(100, 6), []
    for number, block in enumerate(source.reshape(-1, 1600)):
        playout.write(block)
        played += [playout.read(TICK) for _ in range(10)]
        assert playout.dropouts == 0, number
    assert np.array_equal(np.concatenate(played)[1100:], source[1100 - 320 : -320])
    played += [playout.read(TICK) for _ in range(10)]
    assert playout.dropouts == 1
    assert np.abs(np.diff(np.concatenate(played))).max() <= 1.2 * np.abs(np.diff(source)).max()


def test_the_margin_grows_in_a_pause_when_blocks_come_unevenly_and_shrinks_again():
    playout, queued = Playout(16_000), []
    for tick in range(4000):
        number, phase = divmod(tick, 40)
        late = 0 if not 200 < tick < 1400 or number % 2 else 7 if tick < 800 else 10
        if phase == late:
            playout.write(np.zeros(40 * TICK, np.float32))
            queued.append(playout.queued_seconds - 0.4)
        playout.read(TICK)
    assert playout.dropouts == 0
    assert max(queued[20:35]) > queued[0] + 0.02
    assert queued[-1] == pytest.approx(queued[0], abs=0.005)


def test_another_voice_fades_in_and_a_bad_one_changes_nothing(tiny_home, tmp_path):
    events = []
    session, other = (
        open_session(tiny_home, events.append),
        tiny.write_voice(tmp_path / "b.pth", seed=1),
    )
    unchanged = open_session(tiny_home)

    def step():
        for each in (session, unchanged):
            each.feed(tone(200, 0.2))
        return unchanged.convert_next(0).samples, session.convert_next(0).samples

    with pytest.raises(RvcError, match="no voice called nobody"):
        session.change("nobody")
    (tmp_path / "cut.pth").write_bytes(b"damaged")
    session.change(str(tmp_path / "cut.pth"))
    wait_until(lambda: np.array_equal(*step()) and events[-1] == Outcome({"playing": "tiny"}))
    assert "Still playing tiny." in str(events[-2])
    session.change(speaker=5, bypass=True)
    wait_until(lambda: np.array_equal(step()[1], tone(200, 0.2)))
    session.change(bypass=False)
    wait_until(
        lambda: np.array_equal(*step()) and any("speaker 5" in str(event) for event in events)
    )
    session.change(str(other), speaker=0)
    old, fading = wait_until(lambda: not np.array_equal(*(pair := step())) and pair)
    assert str(events[-1]) == "Now playing b."
    assert snr_db(old[:100], fading[:100]) > 30 and snr_db(*step()) < 10


@pytest.mark.parametrize(
    ("fixed", "share", "chosen"),
    [(0.005, 0.1, 0.04), (0.02, 0.1, 0.04), (0.03, 0.2, 0.08), (0.1, 0.5, 0.68), (0, 1.2, None)],
)
def test_the_shortest_block_that_holds_is_chosen(fixed, share, chosen, monkeypatch):
    now = [0.0]

    def push(block):
        now[0] += fixed + share * len(block) / 16_000

    monkeypatch.setattr(calibration, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    stream, events = SimpleNamespace(input_rate=16_000, push=push), []
    if chosen is None:
        with pytest.raises(SettingsError, match=r"slow cannot keep up.*light voice"):
            calibration.choose_block_steps(stream, "slow", silent)
    else:
        assert 0.02 * calibration.choose_block_steps(stream, "v", events.append) == pytest.approx(
            chosen
        )
        assert any(isinstance(event, Notice) for event in events) == (chosen > 0.3)


def test_a_busy_moment_while_measuring_does_not_lengthen_the_block(monkeypatch):
    now = [0.0]

    def push(block):
        now[0] += (0.03 + 0.2 * len(block) / 16_000) * (5 if now[0] < 2.5 else 1)

    monkeypatch.setattr(calibration, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    stream = SimpleNamespace(input_rate=16_000, push=push)
    assert calibration.choose_block_steps(stream, "v", silent) == 4


def test_a_measurement_serves_again_until_the_computer_has_changed(monkeypatch):
    now, slowness, events = [0.0], [1], []

    def push(block):
        now[0] += slowness[0] * (0.03 + 0.2 * len(block) / 16_000)

    def steps(is_alone=True):
        events.clear()
        stream = SimpleNamespace(input_rate=16_000, push=push)
        found = calibration.known_block_steps(push, lambda: stream, "v", events.append, is_alone)
        return found, bool(events)

    monkeypatch.setattr(calibration, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    assert [steps(), steps()] == [(4, True), (4, False)]
    slowness[0] = 1.9
    assert [steps(is_alone=False), steps()] == [(4, False), (11, True)]


def test_what_still_waits_when_mute_ends_is_not_played(tiny_home):
    session = open_session(tiny_home, bypass=True, mute=True)
    session.feed(tone(200, 0.1))
    session.change(mute=False)
    session.feed(tone(200, 0.1))
    assert np.array_equal(session.convert_next(0).samples, np.pad(tone(200, 0.1), (1600, 0)))


def test_each_voice_plays_with_its_own_saved_settings_and_its_newest_file(tiny_home, tmp_path):
    events, voices = [], [tiny.write_voice(tmp_path / f"{name}.pth") for name in "abc"]
    save_settings(voices[0], {"semitones": 12}, tiny_home)
    save_settings(voices[2], {"encoder": "its own"}, tiny_home)
    given = {"block_ms": 200, "auto_pitch": "off"}
    rates, runtime = (16_000, 16_000), Runtime.of(tiny_home)
    session = Session(str(voices[0]), given, rates, runtime, events.append)

    def step():
        session.feed(tone(150, 0.2))
        return session.convert_next(0).samples

    def pitch_after(voice=None, news="", **changes):
        events.clear()
        session.change(voice and str(voice), **changes)
        wait_until(lambda: len(step()) and news in " ".join(map(str, events)))
        return round(median_pitch_hz(np.concatenate([step() for _ in range(4)]), 16_000), -1)

    assert pitch_after() == 300
    assert pitch_after(voices[1], "Now playing b") == 150
    assert pitch_after(voices[2], "no encoder called its own") == 150
    tiny.write_voice(voices[1], seed=1)
    assert pitch_after(voices[1], "Now playing b") == 150
    assert pitch_after(voices[0], "Now playing a", semitones=5) == 200
