"""The real PortAudio, on a PulseAudio server of the test's own with three null sinks."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from rvc.core.events import silent
from rvc_infer.live import desktop, ports
from rvc_infer.live.devices import Device
from rvc_infer.live.session import Session
from rvc_infer.runtime import Runtime
from tests.support import tiny
from tests.support.app import run_rvc, wait_until
from tests.support.signals import level_db, median_pitch_hz, tone, write_wav


class Pulse:
    """The devices test_mic, which hums, and test_out and test_ears, which are recorded."""

    def __init__(self, home, workspace, running):
        self.home, self.running = home, running
        (home / ".asoundrc").write_text(
            'pcm.test_mic { type pulse device "mic.monitor" }\n'
            'pcm.test_out { type pulse device "out" }\n'
            'pcm.test_ears { type pulse device "ears" }\n'
        )
        self.hum = write_wav(home / "hum.wav", np.tile(tone(150, 1, 44_100), 200), 44_100)
        self.environment = os.environ | {
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            "PULSE_SERVER": f"unix:{home}/socket",
            "RVC_HOME": str(workspace.root),
        }

    def start(self, *command, **options):
        process = subprocess.Popen(command, env=self.environment, **options)
        self.running.enter_context(process)
        self.running.callback(process.kill)
        return process

    def plug_in(self):
        modules = [
            *(
                f"module-null-sink sink_name={name} rate=48000 norewinds=1"
                for name in ("out", "ears")
            ),
            "module-null-sink sink_name=mic rate=44100 norewinds=1",
            f"module-native-protocol-unix socket={self.home}/socket auth-anonymous=1",
        ]
        flags = ["-n", "--exit-idle-time=-1", *(f"--load={each}" for each in modules)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.server = self.start("pulseaudio", *flags, **quiet)
        wait_until(lambda: self.start("pactl", "info", **quiet).wait() == 0, 30)
        self.start("paplay", "--device=mic", self.hum, **quiet)
        for name in ("out", "ears"):
            with (self.home / name).open("wb") as file:
                flags = "--rate=48000", "--channels=1", "--format=s16le", "--latency-msec=100"
                self.start("parec", f"--device={name}.monitor", *flags, stdout=file)

    def played(self, name):
        return np.fromfile(self.home / name, "<i2") / 32768

    def sounds(self):
        return min(np.count_nonzero(self.played(name)) for name in ("out", "ears")) > 60_000


@pytest.fixture
def pulse(tmp_path_factory, workspace):
    if not shutil.which("pulseaudio"):
        pytest.skip("needs pulseaudio, libasound2-plugins and libportaudio2")
    with ExitStack() as running:
        yield Pulse(tmp_path_factory.mktemp("pulse"), workspace, running)


def test_an_evening_with_a_monitor_keys_and_devices_that_go_and_come_back(pulse, workspace):
    for seed, name in enumerate(("first", "second")):
        tiny.write_voice(workspace.weights / f"{name}.pth", seed=seed)
    pulse.plug_in()
    listed = json.loads(run_rvc("live", "--list-devices", "--json", env=pulse.environment).stdout)
    number = next(each["number"] for each in listed["devices"] if each["name"] == "test_mic")
    kept, log = pulse.home / "kept.wav", pulse.home / "log"
    keyboard, terminal = os.openpty()
    for each in (keyboard, terminal):
        pulse.running.callback(os.close, each)

    def start(flags):
        with log.open("w") as file:
            command = sys.executable, "-m", "rvc", "live", *flags.split()
            return pulse.start(*command, stdin=terminal, stderr=file)

    def until(condition):
        wait_until(lambda: live.poll() is not None or condition(), 120)
        assert live.poll() is None, log.read_text()

    live = start(
        f"--input-device {number} --output-device test_out --monitor-device test_ears "
        "--monitor-gain-db -12 --semitones 12 -m first --favourites first second "
        f"--block-ms 400 --record {kept}"
    )
    until(lambda: "Live:" in log.read_text())
    pulse.server.kill()
    pulse.server.wait()
    until(lambda: "test_mic was unplugged" in log.read_text())
    pulse.plug_in()
    until(lambda: pulse.sounds() and "test_mic is back" in log.read_text())
    os.write(keyboard, b"2")
    until(lambda: "Now playing second" in log.read_text())
    os.write(keyboard, b"m")
    until(lambda: "Muted:" in log.read_text() and not pulse.played("out")[-24_000:].any())
    out, ears = pulse.played("out"), pulse.played("ears")
    pulse.server.send_signal(signal.SIGSTOP)  # Worse than an error: no call to a device returns.
    live.terminate()
    assert live.wait(60) == 0 and "Traceback" not in log.read_text(), log.read_text()

    for samples, rate in ((out, 48_000), (ears, 48_000), soundfile.read(kept)):
        assert median_pitch_hz(samples, rate) == pytest.approx(300, rel=0.01)
    assert level_db(out[out != 0]) - level_db(ears[ears != 0]) == pytest.approx(12, abs=1.5)
    assert json.loads((workspace.root / "live.json").read_text())["voice"] == "second"
    pulse.server.kill()
    assert start("").wait(60) == 1
    assert "monitor_gain_db=-12" in log.read_text()
    assert "test_mic was used last time, but is not here" in log.read_text()


def test_each_device_runs_at_the_only_rate_that_it_takes(tiny_home, monkeypatch):
    """Mock devices, whose clock advances by a block each time that one has been converted."""
    callbacks, played = {}, []
    hum = iter(tone(150, 3, 44_100).reshape(-1, 441, 1))

    def device(only_rate):
        def open_stream(callback, samplerate, **_):
            assert samplerate == only_rate
            callbacks[only_rate] = callback
            if len(callbacks) == 2:
                advance()
            return nullcontext(SimpleNamespace(latency=0))

        return open_stream

    def advance(meters=None):
        if len(played) == 200:
            raise KeyboardInterrupt
        for _ in range(20):
            callbacks[44_100](next(hum), 441, None, SimpleNamespace(input_overflow=False))
            played.append(np.empty((480, 2), np.float32))
            callbacks[48_000](played[-1], 480, None, None)

    mock = SimpleNamespace(
        InputStream=device(44_100), OutputStream=device(48_000), PortAudioError=OSError
    )
    monkeypatch.setitem(sys.modules, "sounddevice", mock)
    monkeypatch.setattr(ports, "_UNPLUGGED_AFTER_SECONDS", 600)
    source, sink = (Device(0, "mock", "", 1, 2, rate, True) for rate in (44_100, 48_000))
    session = Session("tiny", {"block_ms": 200}, (44_100, 48_000), Runtime.of(tiny_home), silent)
    with pytest.raises(KeyboardInterrupt):
        desktop.run_between(session, desktop.Route(source, sink), advance)
    output = np.concatenate(played)[24_000:, 1]
    assert median_pitch_hz(output, 48_000) == pytest.approx(150, rel=0.01)
    assert np.abs(output).reshape(-1, 480).max(axis=1).min() > 0
