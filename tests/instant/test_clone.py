import numpy as np
import pytest

from rvc.core.audio.resample import resample
from rvc.core.errors import AudioError, Stopped, VoiceError
from rvc.core.events import Notice, Progress, silent
from rvc_infer.kinds.instant import gathering
from rvc_infer.kinds.instant.clone import clone_voice
from rvc_infer.kinds.instant.gathering import gather_speech
from rvc_infer.pitch.signal_methods import praat
from rvc_infer.voice import load_voice
from tests.support.signals import level_db, median_pitch_hz, speech, tone, write_wav


def test_a_voice_describes_itself(man, man_speech):
    info = man.info
    assert (info.name, info.kind, info.encoder) == ("a man", "instant", "wav2vec2")
    assert info.sample_rate == man_speech.rate
    measured_hz = median_pitch_hz(man_speech.samples, man_speech.rate)
    assert info.pitch_range.median_hz == pytest.approx(measured_hz, rel=0.1)


def test_five_seconds_in_a_folder_make_a_voice_on_another_encoder(home, tmp_path):
    write_wav(tmp_path / "takes" / "one.wav", speech(seconds=5))
    path = clone_voice("other", tmp_path, encoder="contentvec", workspace=home)
    voice = load_voice(path, workspace=home)
    assert voice.info.encoder == "contentvec"
    assert level_db(voice.convert((speech(seconds=1), 16_000)).samples) > -40


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: speech(seconds=3), r"only 3\.0 s of speech in take\.wav"),
        (lambda: np.pad(speech(seconds=3), 80_000), "needs 5 s"),
        (lambda: np.zeros(100_000), "No voice can be heard in take.wav"),
        (lambda: np.random.default_rng(0).normal(0, 0.1, 100_000), "No voice can be heard"),
        (lambda: tone(200, 0.005), "No voice can be heard"),
    ],
    ids=["short", "padded", "silence", "noise", "5 ms"],
)
def test_too_little_speech_is_refused(home, tmp_path, make, complaint):
    with pytest.raises(AudioError, match=complaint):
        clone_voice("refused", [write_wav(tmp_path / "take.wav", make())], workspace=home)
    assert not (home.weights / "refused.safetensors").exists()


def test_bad_arguments_are_refused(home, man, tmp_path):
    recording = write_wav(tmp_path / "take.wav", speech())
    with pytest.raises(VoiceError, match="already exists"):
        clone_voice(man.info.name, [recording], workspace=home)
    with pytest.raises(VoiceError, match="no encoder called nonsense"):
        clone_voice("refused", [recording], encoder="nonsense", workspace=home)
    with pytest.raises(AudioError, match="at least one recording"):
        clone_voice("refused", [], workspace=home)
    with pytest.raises(AudioError, match="does not exist"):
        clone_voice("refused", [tmp_path / "missing.wav"], workspace=home)


def test_stopping_leaves_no_voice(home, tmp_path):
    def stop(event):
        if isinstance(event, Progress) and event.stage == "Learning the voice":
            raise Stopped

    recording = write_wav(tmp_path / "take.wav", speech())
    with pytest.raises(Stopped):
        clone_voice("stopped", [recording], workspace=home, report=stop)
    assert not (home.weights / "stopped.safetensors").exists()


def test_recordings_are_levelled_and_a_bad_one_is_named_and_skipped(tmp_path):
    (tmp_path / "broken.wav").write_text("not audio")
    write_wav(tmp_path / "loud.wav", speech(seconds=3))
    write_wav(tmp_path / "quiet.wav", speech(44_100, seconds=3) / 20, 44_100)
    events = []
    gathered = gather_speech(sorted(tmp_path.iterdir()), praat, events.append)
    assert gathered.seconds == pytest.approx(6, abs=0.05)
    first, second = np.array_split(gathered.samples, 2)
    assert level_db(first) == pytest.approx(level_db(second), abs=1)
    (skipped,) = (event for event in events if isinstance(event, Notice))
    assert "broken.wav" in str(skipped)


@pytest.mark.parametrize(("real_rate", "expected"), [(8000, 16_000), (22_050, 24_000)])
def test_the_rate_follows_the_sound_and_not_the_file(tmp_path, real_rate, expected):
    path = write_wav(tmp_path / "a.wav", resample(speech(real_rate), real_rate, 48_000), 48_000)
    assert gather_speech([path], praat, silent).rate == expected


def test_full_band_sound_keeps_its_rate(tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.01, 6 * 44_100)
    path = write_wav(tmp_path / "a.wav", tone(150, 6, 44_100) + hiss, 44_100)
    assert gather_speech([path], praat, silent).rate == 44_100


def test_a_long_recording_is_sampled_from_its_whole_length(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "MAX_SECONDS", 20)
    path = write_wav(tmp_path / "long.wav", np.concatenate([tone(100, 25), tone(200, 25)]))
    gathered = gather_speech([path], praat, silent)
    assert gathered.seconds == 20
    assert np.mean(gathered.f0_hz > 150) == pytest.approx(0.5, abs=0.05)


def test_many_recordings_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "MAX_SECONDS", 10)
    paths = [write_wav(tmp_path / f"{number}.wav", tone(150, 4)) for number in range(30)]
    assert gather_speech(paths, praat, silent).seconds == 10
