"""Finishing through a real voice: the library, the command, a stream, takes and auditions."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from fastapi.testclient import TestClient

import rvc
from rvc.api.app import create_app
from rvc.cli import main
from rvc.core.audio.loudness import loudness_lufs
from rvc.core.audio.spool import Spool
from rvc.core.events import Outcome, Progress, silent
from rvc.core.settings.server import ServerSettings
from rvc.core.workspace import Workspace
from rvc.jobs.runner import JobRunner
from rvc.workflows.convert import take_task
from rvc.workflows.convert.file import ConvertFile
from rvc.workflows.cover.task import MakeCover
from rvc.workflows.takes import find_take
from tests.support import separators, tiny
from tests.support.reference import snr_db
from tests.support.signals import level_db, median_pitch_hz, speech, tone, write_wav

PLAIN = {"pitch_method": "pm", "precision": "exact", "semitones": 0}
SHARP_A = tone(224, 1)


@pytest.fixture(scope="module")
def home(tmp_path_factory, tiny_home):
    home = Workspace(tmp_path_factory.mktemp("finishing"))
    shutil.copytree(tiny_home.weights, home.weights)
    separators.write_mdx(home.assets / "uvr5_weights/filter.onnx")
    (home.assets / "hubert_base").symlink_to(tiny_home.assets / "hubert_base")
    tiny.write_voice(home.weights / "other.pth", seed=1)
    return home


@pytest.fixture(scope="module")
def voice(home):
    return rvc.load_voice("tiny", workspace=home)


@pytest.fixture(scope="module")
def client(home):
    with JobRunner(home) as jobs:
        app = create_app(jobs, ServerSettings(password="long enough"))
        yield TestClient(
            app, "http://testserver/api/v1", headers={"Authorization": "Bearer long enough"}
        )


def command(home, *words):
    return main([*map(str, words), "--workspace", str(home.root)])


def strength_at(samples, rate, hz):
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), rate))
    return spectrum[round(hz) - 2 : round(hz) + 3].max() / spectrum[100:].max()


def test_the_command_tunes_harmonises_and_sets_the_loudness(home, tmp_path):
    files = "-i", write_wav(tmp_path / "in.wav", SHARP_A), "-o", tmp_path / "out.wav"
    flags = "-fm pm --denoise 1 --tune 1 --key Am --harmony 3 -4 --harmony-level 0 --loudness -18"
    voices = "-m tiny --harmony-voices other tiny"
    assert command(home, "infer", *files, *flags.split(), *voices.split()) == 0
    samples, rate = soundfile.read(tmp_path / "out.wav")
    assert loudness_lufs(Spool.of([samples], rate)) == pytest.approx(-18, abs=0.1)
    (left, right), c, e = samples.T, 261.6, 164.8
    assert strength_at(left + right, rate, 220) > 3 * strength_at(left + right, rate, 226)
    assert strength_at(left, rate, c) > 1.5 * strength_at(right, rate, c) > 0.03
    assert strength_at(right, rate, e) > 1.5 * strength_at(left, rate, e) > 0.03


def test_a_stream_cleans_tunes_harmonises_and_changes_its_effects(voice):
    stream = voice.stream(16_000, tune=1, key="A minor", harmony=3, denoise=1, **PLAIN)
    sung = np.concatenate([stream.push(block) for block in np.split(SHARP_A, 5)])[-8000:]
    assert strength_at(sung, 16_000, 220) > 2 * strength_at(sung, 16_000, 226)
    assert strength_at(sung, 16_000, 262) > 5 * strength_at(sung, 16_000, 290)
    stream.change(effects="hall")
    assert level_db(stream.push(np.pad(SHARP_A[:3200], (0, 9600)))[-1600:]) > -70
    with pytest.raises(rvc.RvcError, match="no preset called"):
        stream.change(effects="nowhere")
    with pytest.raises(rvc.RvcError, match="cannot be used live"):
        voice.stream(loudness=-14)


def test_only_a_stretch_is_rendered_again_and_each_result_is_a_take(home, client, tmp_path):
    source = write_wav(tmp_path / "a & b.wav", tone(200, 6))

    def take(*stretches):
        events, settings = [], PLAIN | {"stretches": stretches, "output_rate": 16_000}
        fields = {"source": source, "output": tmp_path / "out.wav", "take": "whole"}
        result = ConvertFile.of(voice="tiny", settings=settings, **fields).run(home, events.append)
        totals = {e.total for e in events if isinstance(e, Progress) and e.stage == "Converting"}
        return result.take, soundfile.read(result.outputs[0])[0], sum(totals) // 100

    first, plain, whole_seconds = take()
    second, repaired, seconds = take("0-0.5 +12 other", "5-5.5 original")
    assert (whole_seconds, seconds) == (6, 3)
    assert median_pitch_hz(repaired[:7000], 16_000) == pytest.approx(400, rel=0.01)
    assert snr_db(plain[9000:79_000], repaired[9000:79_000]) > 60
    assert snr_db(tone(200, 6)[81_000:87_000], repaired[81_000:87_000]) > 60
    with pytest.raises(rvc.RvcError, match="after the recording's end"):
        take("7-8 original")

    assert client.patch(f"/takes/{first}", data={"name": "Zoë", "starred": True}).is_success
    assert take()[::2] == (first, 0)
    listed = {each["id"]: each for each in client.get("/takes").json()}
    assert (listed[first]["name"], listed[first]["starred"]) == ("Zoë", True)
    assert listed[second]["settings"]["stretches"] == ["0-0.5 +12 other", "5-5.5 original"]
    served = client.get(f"/takes/{first}/files/result").content
    assert served == (tmp_path / "out.wav").read_bytes()
    pieces = [client.get(f"/takes/{first}/pieces/original?number={n}").content for n in range(5)]
    joined = np.frombuffer(b"".join(pieces), np.int16) / 32_768
    assert snr_db(tone(200, 6)[100:-100], joined[::3][100:95_900]) > 60
    assert not joined[-48_000:].any()
    for path in ("/takes/sources/files/result", f"/takes/{first}/files/take.json"):
        assert client.get(path).json()["error"]["code"] == "not_found"

    (home.takes / second / "take.json").write_text(
        json.dumps(listed[second] | {"files": {"result": "../x"}})
    )
    assert [each.id for each in rvc.list_takes(workspace=home)] == [first]
    assert command(home, "takes", first, "--remove") == 0
    assert not list(home.takes.glob("sources/*")) and source.exists()


def test_a_changed_stretch_is_quick_without_a_take_too(home, tmp_path):
    files = {"source": write_wav(tmp_path / "a.wav", tone(210, 1)), "output": tmp_path / "b.wav"}
    for stretch in ("0-0.3 original", "0-0.6 original"):
        events, settings = [], PLAIN | {"stretches": stretch}
        ConvertFile.of(voice="tiny", settings=settings, **files).run(home, events.append)
    assert "Converting" not in {each.stage for each in events if isinstance(each, Progress)}


def test_a_take_knows_how_loud_it_and_its_original_are_played(home, tmp_path):
    song = np.repeat(speech(44_100, 1)[:, None], 2, 1)
    song = write_wav(tmp_path / "loud.wav", 1.5 * song / np.abs(song).max(), 44_100, "FLOAT")
    made = MakeCover.of(
        voice="tiny", song=song, output=tmp_path / "b.flac", settings=PLAIN | {"loudness": -5},
        take="whole",
    ).run(home, silent)  # fmt: skip
    take = find_take(made.take, workspace=home)
    for name, lufs in (("result", take.lufs), ("original", take.original_lufs)):
        samples, rate = soundfile.read(take.file(name, home))
        assert loudness_lufs(Spool.of([samples], rate)) == pytest.approx(lufs, abs=0.05)


@pytest.mark.parametrize(("task", "field"), [(ConvertFile, "source"), (MakeCover, "song")])
def test_a_long_job_has_its_beginning_first(home, tmp_path, monkeypatch, task, field):
    monkeypatch.setattr(take_task, "_LONG_SECONDS", 1)
    monkeypatch.setattr(take_task, "_OPENING_SECONDS", 0.5)
    files = {
        field: write_wav(tmp_path / "a.wav", speech(seconds=1.5)),
        "output": tmp_path / "b.wav",
    }
    heard = []

    def listen(event):
        if isinstance(event, Outcome):
            heard.append(
                (soundfile.info(event.data["outputs"][0]).duration, files["output"].exists())
            )

    for effects in ("none", "room"):
        settings = PLAIN | {"effects": effects}
        task.of(voice="tiny", settings=settings, take="whole", **files).run(home, listen)
    assert heard == [(0.5, False)]


def test_an_audition_finds_the_singing_although_the_band_is_louder_elsewhere(home, tmp_path):
    song = separators.band(22) * np.repeat([4, 0.3], 11 * 44_100)[:, None]
    song[-3 * 44_100 :] += separators.below_split(tone(200, 3, 44_100)) / 2
    said, path = [], write_wav(tmp_path / "song.wav", song, 44_100)
    (clip,) = rvc.audition(
        "tiny", path, tmp_path, song=True, workspace=home, report=said.append, **PLAIN
    )
    assert soundfile.info(clip).duration == 10 and "starts at 0:1" in " ".join(map(str, said))
    files = "-i", write_wav(tmp_path / "a.wav", SHARP_A[:8000]), "-o", tmp_path / "tries"
    flags = "-m tiny --more-voices other --pitch-method pm --vary semitones=0,12"
    assert command(home, "audition", *files, *flags.split()) == 0
    found = {path.stem: median_pitch_hz(*soundfile.read(path)) for path in files[3].glob("*.wav")}
    assert len(found) == 4 and found["a - other semitones=12"] == pytest.approx(448, rel=0.02)


def test_a_preset_of_ones_own_is_the_same_at_every_door(home, voice, client):
    assert command(home, "presets", "my cave", "--reverb", "0.5") == 0
    assert command(home, "presets", "my cave", "--bass-db", "3") == 0
    assert client.get("/presets/my cave").json() == dict(rvc.EffectSettings(reverb=0.5, bass_db=3))
    assert voice.convert((SHARP_A, 16_000), effects="my cave", **PLAIN).samples.shape[1] == 2
    assert client.put("/presets/my cave", data={"treble_db": 2}).is_success
    assert voice.convert((SHARP_A, 16_000), effects="my cave", **PLAIN).samples.ndim == 1
    assert "at most 12" in client.put("/presets/x", data={"treble_db": 20}).text
    assert "built in" in client.put("/presets/Hall", data={"reverb": 1}).text
    (home.presets / "my cave.json").write_text('{"format_version": 1, "settings": {"reverb": 7}}')
    for name, cause in (
        ("my cave", r"my cave.json cannot be read \(reverb"),
        ("../x", "no preset"),
    ):
        with pytest.raises(rvc.RvcError, match=cause):
            voice.convert((SHARP_A, 16_000), effects=name)
    assert client.delete("/presets/my cave").status_code == 204
    assert "my cave" not in rvc.list_presets(workspace=home)


def test_the_dataset_check_offers_clean_up_and_the_clips_then_have_it(home, tmp_path):
    hiss = np.random.default_rng(0).standard_normal(6 * 16_000) / 100
    write_wav(tmp_path / "noisy.wav", speech(seconds=6) + hiss)
    floors_db, offers = [], []
    for denoise in (0, 1):
        training = rvc.Training("noisy", workspace=home)
        check = training.preprocess(dataset=tmp_path, sample_rate="32k", denoise=denoise)
        offers.append("--denoise 1" in str(check))
        clips = np.concatenate(
            [soundfile.read(path)[0] for path in home.logs.glob("noisy/0_gt_wavs/*")]
        )
        floors_db.append(np.percentile(list(map(level_db, np.array_split(clips, 100))), 10))
    assert offers == [True, False] and floors_db[1] < floors_db[0] - 6
