"""The real PortAudio, on a PulseAudio server of the test's own with two null sinks."""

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
from rvc_infer.live import desktop
from rvc_infer.live.session import Session
from rvc_infer.runtime import Runtime
from tests.support.app import run_rvc, wait_until
from tests.support.signals import median_pitch_hz, tone, write_wav


@pytest.fixture
def pulse(tmp_path_factory, tiny_home):
    """Yield an environment with the devices test_mic and test_out, and the server."""
    if not shutil.which("pulseaudio"):
        pytest.skip("needs pulseaudio, libasound2-plugins and libportaudio2")
    home = tmp_path_factory.mktemp("pulse")
    (home / ".asoundrc").write_text(
        'pcm.test_mic { type pulse device "mic.monitor" }\n'
        'pcm.test_out { type pulse device "out" }\n'
    )
    variables = {
        "HOME": str(home),
        "XDG_RUNTIME_DIR": str(home),
        "PULSE_SERVER": f"unix:{home}/socket",
    }
    environment = os.environ | variables | {"RVC_HOME": str(tiny_home.root)}
    modules = [
        f"module-native-protocol-unix socket={home}/socket auth-anonymous=1",
        "module-null-sink sink_name=mic rate=44100 norewinds=1",
        "module-null-sink sink_name=out rate=48000 norewinds=1",
    ]
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", *(f"--load={each}" for each in modules)]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        wait_until(
            lambda: (
                subprocess.run(["pactl", "info"], env=environment, capture_output=True).returncode
                == 0
            ),
            30,
        )
        yield environment, server
        server.kill()


def test_a_voice_is_changed_between_two_devices_until_one_is_unplugged(pulse, tmp_path):
    environment, server = pulse
    listed = json.loads(run_rvc("live", "--list-devices", "--json", env=environment).stdout)[
        "devices"
    ]
    numbers = {device["name"]: str(device["number"]) for device in listed}
    flags = [
        "--input-device",
        numbers["test_mic"],
        "--output-device",
        numbers["test_out"],
        "--semitones",
        "12",
    ]
    flags += ["-m", "tiny", "--block-ms", "400", "--record", tmp_path / "kept.wav"]
    played, hum = (
        tmp_path / "played.raw",
        write_wav(tmp_path / "hum.wav", np.tile(tone(150, 1, 44_100), 200), 44_100),
    )

    def sounding():
        samples = np.fromfile(played, "<i2") / 32768
        return (
            samples[np.abs(samples).argmax() :][:48_000]
            if np.count_nonzero(samples) > 200_000
            else None
        )

    with ExitStack() as running, played.open("wb") as file:

        def start(*command, **options):
            process = running.enter_context(subprocess.Popen(command, env=environment, **options))
            running.callback(process.kill)
            return process

        start("paplay", "--device=mic", hum)
        start(
            "parec",
            "--device=out.monitor",
            "--rate=48000",
            "--channels=1",
            "--format=s16le",
            stdout=file,
        )
        live = start(sys.executable, "-m", "rvc", "live", *flags, stderr=subprocess.PIPE, text=True)
        wait_until(lambda: live.poll() is not None or sounding() is not None)
        server.send_signal(signal.SIGSTOP)  # Worse than an error: no call to a device returns.
        complaint = live.communicate(timeout=60)[1]

    assert live.returncode == 1 and "unplugged" in complaint and "Traceback" not in complaint, (
        complaint
    )
    assert median_pitch_hz(np.fromfile(played, "<i2") / 32768, 48_000) == pytest.approx(
        300, rel=0.01
    )
    assert median_pitch_hz(*soundfile.read(tmp_path / "kept.wav")) == pytest.approx(300, rel=0.01)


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
            callbacks[48_000](played[-1], 480)

    mock = SimpleNamespace(
        InputStream=device(44_100), OutputStream=device(48_000), PortAudioError=OSError
    )
    monkeypatch.setitem(sys.modules, "sounddevice", mock)
    monkeypatch.setattr(desktop, "_UNPLUGGED_AFTER_SECONDS", 600)
    source, sink = (desktop.Device(0, "mock", "", 1, 2, rate, True) for rate in (44_100, 48_000))
    session = Session("tiny", {"block_ms": 200}, (44_100, 48_000), Runtime.of(tiny_home), silent)
    with pytest.raises(KeyboardInterrupt):
        desktop.run_between(session, source, sink, advance)
    output = np.concatenate(played)[24_000:, 1]
    assert median_pitch_hz(output, 48_000) == pytest.approx(150, rel=0.01)
    assert np.abs(output).reshape(-1, 480).max(axis=1).min() > 0
