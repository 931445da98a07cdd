import io
import zipfile

import numpy as np
import pytest
import safetensors.numpy
import soundfile

import rvc
from rvc.core.errors import VoiceError
from rvc.core.events import Progress
from rvc.models.checkpoints import safetensors_metadata
from rvc.voices.library import BUNDLED_VOICES
from rvc_infer.kinds.instant.reference import Reference
from rvc_infer.kinds.instant.voice_file import VoiceFile
from rvc_infer.voice import load_voice
from tests.support.reference import snr_db
from tests.support.signals import median_pitch_hz, speech

DEMO = BUNDLED_VOICES / "demo.safetensors"


def with_metadata(**changes):
    tensors = safetensors.numpy.load(DEMO.read_bytes())
    return safetensors.numpy.save(tensors, {**safetensors_metadata(DEMO), **changes})


@pytest.mark.parametrize(
    ("name", "low_hz", "high_hz"), [("demo", 170, 260), ("demo-male", 80, 140)]
)
def test_a_bundled_voice_holds_its_speech(home, name, low_hz, high_hz):
    info = load_voice(name, workspace=home).info
    stored = VoiceFile.read(info.path).speech()
    assert low_hz < info.pitch_range.median_hz < high_hz
    assert low_hz < median_pitch_hz(stored.samples, stored.rate) < high_hz
    assert info.path.stat().st_size < 1.1e6


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (lambda: with_metadata(format_version="3"), "newer RVC Studio"),
        (lambda: with_metadata(format_version="one"), "damaged"),
        (lambda: with_metadata(pitch_range="{}"), "damaged"),
        (lambda: with_metadata(sample_rate="7"), "damaged"),
        (lambda: DEMO.read_bytes()[:-1000], "damaged"),
        (lambda: DEMO.read_bytes()[:-1000] + bytes(1000), "damaged"),
        (lambda: safetensors.numpy.save({}, safetensors_metadata(DEMO)), "damaged"),
    ],
    ids=["newer", "version", "pitch", "rate", "cut short", "altered", "no audio"],
)
def test_a_file_that_cannot_be_played_is_refused_by_name(home, tmp_path, contents, complaint):
    path = tmp_path / "odd.safetensors"
    path.write_bytes(contents())
    with pytest.raises(VoiceError, match=rf"odd\.safetensors.*{complaint}"):
        load_voice(path, workspace=home)


def test_features_are_cached_and_a_damaged_cache_is_rebuilt_the_same(home, man):
    def convert_afresh():
        events = []
        voice = load_voice(man.info.path, workspace=home)
        result = voice.convert((speech(seconds=1), 16_000), pitch_method="pm", report=events.append)
        stages = {event.stage for event in events if isinstance(event, Progress)}
        return result.samples, "Learning the voice" in stages

    from_cache, learnt = convert_afresh()
    assert not learnt
    for entry in home.cache.rglob("*.val"):
        entry.write_bytes(entry.read_bytes()[:500])
    rebuilt, learnt = convert_afresh()
    assert learnt
    assert np.array_equal(rebuilt, from_cache)


def test_an_export_plays_the_same_and_holds_no_recording(home, man, tmp_path):
    packed = rvc.export_voice(man, tmp_path / "man.zip", workspace=home.root)
    with zipfile.ZipFile(packed) as archive:
        assert b"fLaC" not in archive.read("a man.safetensors")
    path = rvc.import_voice(packed, name="handed on", workspace=home.root)
    levels = np.exp(Reference.exported_in(VoiceFile.read(path)).envelope[:-1:2]).sum(axis=1)
    assert np.corrcoef(np.argsort(np.argsort(levels)), np.arange(len(levels)))[0, 1] > 0.9
    again = load_voice(rvc.edit_voice(path, notes="mine", workspace=home), workspace=home)
    before, after = (
        voice.convert((speech(seconds=2), 16_000), pitch_method="pm").samples
        for voice in (man, again)
    )
    assert snr_db(before, after) > 60 and again.info.notes == "mine"

    voice = VoiceFile.read(path)
    voice.holding(voice.tensors | {"voiced": voice.tensors["voiced"][:-4]}, path).write()
    with pytest.raises(VoiceError, match="damaged"):
        load_voice(path, workspace=home)


def test_a_recording_longer_than_any_voice_keeps_is_refused_on_opening(home, tmp_path):
    voice = VoiceFile.read(DEMO)
    rate, flac = voice.info.sample_rate, io.BytesIO()
    soundfile.write(flac, np.zeros(200 * rate, np.int16), rate, format="FLAC")
    tensors = voice.tensors | {"flac": np.frombuffer(flac.getvalue(), np.uint8)}
    voice.holding(tensors, tmp_path / "long.safetensors").write()
    with pytest.raises(VoiceError, match="damaged"):
        load_voice(tmp_path / "long.safetensors", workspace=home)
