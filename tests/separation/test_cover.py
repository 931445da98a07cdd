import json
import subprocess

import av
import numpy as np
import pytest
import soundfile
from scipy import signal

from rvc.cli import main
from rvc.core.audio.decode import read_mono
from rvc.core.audio.loudness import loudness_lufs
from rvc.core.audio.program import find_ffmpeg
from rvc.core.audio.spool import Spool
from rvc.core.errors import RvcError
from rvc.core.events import Progress, silent
from rvc.workflows.cover import key_change
from rvc.workflows.cover.task import MakeCover, make_cover
from tests.support import separators, tiny
from tests.support.reference import snr_db
from tests.support.signals import level_db, median_pitch_hz, tone, write_wav


@pytest.fixture
def cover(mdx, song, workspace, tmp_path):
    """Make a cover; return the mix, its new vocal and the stages that ran."""
    tiny.write_voice(workspace.weights / "tiny.pth")

    def make(source=song.path, voice="tiny", **settings):
        events = []
        output = make_cover(
            voice,
            source,
            tmp_path / "cover.wav",
            stems=tmp_path,
            pitch_method="pm",
            report=events.append,
            **settings,
        )
        stages = {event.stage for event in events if isinstance(event, Progress)}
        newest = max(tmp_path.glob("cover*_converted.flac"), key=lambda path: path.stat().st_mtime)
        return soundfile.read(output)[0], soundfile.read(newest)[0], stages

    return make


def strongest_hz(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * 44_100 / len(samples)


def lufs(samples):
    return loudness_lufs(Spool.of([samples], 44_100))


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def test_the_band_stays_and_the_vocal_and_the_cover_are_as_loud_as_they_were(cover, song):
    mix, vocal, _ = cover()
    assert mix.shape == song.mix.shape and snr_db(song.band, mix - vocal) > 25
    over_band = lufs(song.voice) - lufs(song.band)
    assert lufs(vocal) - lufs(mix - vocal) == pytest.approx(over_band, abs=0.2)
    assert lufs(mix) == pytest.approx(lufs(song.mix), abs=0.1)
    assert snr_db(song.voice, vocal) < 3


def test_another_level_or_voice_does_not_separate_again(cover, workspace):
    mix, plain, first = cover()
    remix, quieter, second = cover(vocal_level=-6)
    tiny.write_voice(workspace.weights / "other.pth", seed=1)
    _, other, third = cover(voice="other")
    slow = {"Separating", "Converting"}
    assert [slow & stages for stages in (first, second, third)] == [slow, set(), {"Converting"}]
    over_band = (
        level_db(plain) - level_db(mix - plain),
        level_db(quieter) - level_db(remix - quieter),
    )
    assert over_band[0] - over_band[1] == pytest.approx(6, abs=0.05)
    assert snr_db(plain, other) < 10


def test_a_loud_vocal_never_clips_and_its_stems_still_add_up(cover, tmp_path):
    mix, vocal, _ = cover(vocal_level=20, loudness=-6)
    assert 0.75 < np.abs(mix).max() < 10 ** (-1 / 20)
    assert snr_db(mix, vocal + soundfile.read(tmp_path / "cover_instrumental.flac")[0]) > 100


def test_a_changed_separator_separates_again(cover, mdx):
    cover()
    settings = json.loads(mdx.with_suffix(".json").read_text()) | {"compensate": 0.5}
    mdx.with_suffix(".json").write_text(json.dumps(settings))
    assert "Separating" in cover()[2]


@pytest.mark.parametrize(("semitones", "automatic"), [(3, "singing"), (12, "off")])
def test_a_key_change_leaves_the_octave_to_automatic_pitch(semitones, automatic, tiny_home):
    task = MakeCover.of(
        settings={"semitones": semitones}, voice="demo", song="a.wav", output="b.wav"
    )
    assert task.with_saved(tiny_home, silent).settings.auto_pitch == automatic


@pytest.mark.parametrize(("semitones", "band_moves"), [(2, 2), (12, 0), (7, -5)])
def test_a_key_change_moves_the_band_too(cover, tmp_path, semitones, band_moves):
    sung = separators.below_split(tone(200, 2, 44_100)) + tone(7000, 2, 44_100)[:, None] / 4
    mix, vocal, _ = cover(write_wav(tmp_path / "sung.wav", sung, 44_100), semitones=semitones)
    assert median_pitch_hz(vocal[:, 0], 44_100) == pytest.approx(
        200 * 2 ** (semitones / 12), rel=0.01
    )
    assert strongest_hz((mix - vocal)[:, 0]) == pytest.approx(
        7000 * 2 ** (band_moves / 12), rel=0.005
    )
    band = soundfile.read(tmp_path / "cover_instrumental.flac")[0]
    assert np.abs(band + vocal - mix).max() <= 1.5 / 32768


@pytest.mark.parametrize("rubberband", [True, False])
def test_a_key_change_keeps_the_beat(rubberband, monkeypatch):
    if rubberband and not key_change.has_rubberband():
        pytest.skip("this ffmpeg has no Rubber Band")
    monkeypatch.setattr(key_change, "has_rubberband", lambda: rubberband)
    beats = tone(440, 12, 44_100) * (np.arange(12 * 44_100) % 88_200 > 70_000)
    shifted = key_change.shift_key(Spool.of([np.stack([beats, beats], 1)], 44_100, 2), 3).read()[
        :, 0
    ]
    assert len(shifted) == len(beats) and strongest_hz(shifted) == pytest.approx(523.3, rel=0.01)
    for part in np.split(np.arange(len(beats)), 2):
        lag = signal.correlate(np.abs(shifted[part]), np.abs(beats[part])).argmax() - len(part) + 1
        assert abs(lag) < 0.03 * 44_100


def test_harmony_backing_and_a_kept_stretch_are_stems_that_add_up(cover, song, workspace, tmp_path):
    separators.write_mdx(workspace.assets / "uvr5_weights/karaoke.onnx", split_hz=1500)
    wishes = {"harmony": 3, "backing_voice": "tiny", "effects": "hall", "loudness": -16}
    mix, vocal, _ = cover(stretches="1-2 original", **wishes)
    harmony, backing, band, old = (
        soundfile.read(tmp_path / f"cover_{name}.flac")[0]
        for name in ("harmony", "backing", "instrumental", "vocals")
    )
    assert snr_db(mix, vocal + harmony + backing + band) > 100
    assert lufs(mix) == pytest.approx(-16, abs=0.1)
    kept, sung = slice(46_000, 86_000), slice(0, 42_000)
    assert likeness(old[kept], vocal[kept]) > 0.98 > 0.5 > likeness(old[sung], vocal[sung])
    assert harmony[sung].any() and not harmony[kept].any()
    assert likeness(song.voice - old, backing) < 0.5


def test_a_video_keeps_its_picture_and_its_sync(mdx, song, tmp_path, capsys):
    video, output = tmp_path / "clip 1.mkv", tmp_path / "cover.mkv"
    picture = "-v error -f lavfi -i testsrc=s=64x64:r=10:d=3.5 -itsoffset 0.4 -i".split()
    subprocess.run(
        [find_ffmpeg(), *picture, song.path, "-c:v", "mpeg4", "-c:a", "flac", video], check=True
    )

    assert main(["cover", "-m", "demo", "-i", str(video), "-o", str(output), "--json"]) == 0

    with pytest.raises(RvcError, match="the input's ending"):
        make_cover("demo", video, tmp_path / "cover.webm")

    def pictures(path):
        with av.open(path) as media:
            return [bytes(packet) for packet in media.demux(video=0)]

    assert json.loads(capsys.readouterr().out)["outputs"] == [str(output)]
    assert pictures(output) == pictures(video) and len(pictures(video)) > 30
    sound = read_mono(output, 44_100)
    assert np.argmax(np.abs(sound) > 0.03) / 44_100 == pytest.approx(0.4, abs=0.03)
    assert len(sound) / 44_100 == pytest.approx(3.403, abs=0.05)


@pytest.mark.parametrize(
    ("voice", "name", "cause"),
    [
        ("nobody", "a.wav", "no voice called"),
        ("demo", "a.mp4", "has no picture"),
        ("demo", "a.x", "cannot be written"),
    ],
)
def test_mistakes_are_refused_before_separating(voice, name, cause, song, workspace, tmp_path):
    with pytest.raises(RvcError, match=cause):
        make_cover(voice, song.path, tmp_path / name)
