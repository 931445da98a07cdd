"""What people hand over as a dataset, and the kind and rate that follow when they say nothing."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import rvc
from rvc.core.audio.bandwidth import bandwidth_hz
from rvc.core.audio.decode import read_recording
from rvc.core.audio.resample import resample
from rvc.core.confinement import confined
from rvc.core.files import digest
from rvc.core.workspace import Workspace
from rvc.workflows.dataset.transcripts import Transcript, Transcripts
from rvc.workflows.training.tasks import RunStage
from rvc_train.experiment.folder import Experiment
from rvc_train.settings import TrainingSettings
from tests.support import reference
from tests.support.signals import speech, tone, write_wav
from tests.support.systems import not_on_windows
from tests.train.helpers import notices


def phrase(number):
    return speech()[8000 + 5000 * number :][:15_000]


def used(workspace, name="me"):
    return list(Experiment(name, workspace).manifest().used())


@pytest.mark.parametrize(
    ("name", "khz"),
    # vocadito_10 ends in a cliff at 9 kHz. What lies near 20 kHz is steady, shaped dither.
    [("singing-female", 22), ("vignesh", 21.5), ("vocadito_1", 18.7), ("vocadito_10", 9.3)],
)
def test_the_bandwidth_of_singing(name, khz):
    audio = read_recording(reference.shared(f"audio/singing/{name}.flac")).audio
    assert bandwidth_hz(audio) / 1000 == pytest.approx(khz, abs=0.7)


def test_what_is_not_the_voice_is_named_and_does_not_choose_the_rate(workspace, tmp_path):
    folder, noise = tmp_path / "set", np.random.default_rng(0).normal(0, 0.05, 144_000)
    loud = np.clip(resample(phrase(0), 16_000, 48_000) * 30, -1, 1)
    write_wav(folder / "clipped.wav", loud, 48_000)
    write_wav(folder / "hiss.wav", noise, 48_000)
    jingle = write_wav(folder / "day 1/jingle.wav", tone(440, 3, 48_000) + noise / 2, 48_000)
    write_wav(folder / "talk.wav", speech(seconds=3))
    record = Transcripts(clips={jingle.name: Transcript(audio=digest(jingle), heard_with="tiny")})
    record.save(jingle.parent)
    check = (training := rvc.Training("me")).preprocess(dataset=folder)
    assert "no speech" in str(check.skipped["day 1/jingle.wav"])
    assert "No voice" in str(check.skipped["hiss.wav"])
    assert used(workspace) == ["clipped.wav", "talk.wav"] and training.settings.sample_rate == "32k"
    assert not (workspace.logs / "me/removed").exists()

    record.correct(jingle.name, "Aah", "en")
    record.save(jingle.parent)
    assert list(training.preprocess().skipped) == ["hiss.wav"]
    assert training.settings.sample_rate == "48k"


def test_leftovers_of_earlier_work_are_named_and_left_out(workspace, tmp_path):
    folder = tmp_path / "set"
    names = ["talk", "song", "vocal/song_vocals", "other/song_instrumental", "room_echo"]
    for number, name in enumerate(names):
        write_wav(folder / f"{name}.wav", phrase(number))
    rvc.slice_audio(folder / "talk.wav", folder / "clips")
    check = rvc.Training("me").preprocess(dataset=folder.rename(tmp_path / "moved"))
    assert used(workspace) == ["room_echo.wav", "talk.wav", "vocal/song_vocals.wav"]
    assert list(check.skipped) == ["clips/talk_001.wav", "other/song_instrumental.wav", "song.wav"]


def sliced_talk(folder):
    pause = np.zeros(16_000)
    talk = np.concatenate([part for n in range(3) for part in (phrase(n), phrase(n + 3), pause)])
    return rvc.slice_audio(write_wav(folder / "talk.wav", talk), folder / "clips")


def mark_as_without_speech(clip):
    heard = Transcript(audio=digest(clip), heard_with="tiny")
    Transcripts(clips={clip.name: heard}).save(clip.parent)


@pytest.mark.parametrize(
    ("curate", "kept"),
    [
        (lambda clips: None, ["talk"]),
        (lambda clips: clips[1].unlink(), ["talk_001", "talk_003"]),
        (lambda clips: write_wav(clips[1], phrase(9)), ["talk_001", "talk_002", "talk_003"]),
        (lambda clips: mark_as_without_speech(clips[1]), ["talk_001", "talk_003"]),
        (lambda clips: [c.rename(c.with_stem(c.stem[-1])) for c in clips], ["1", "2", "3"]),
    ],
    ids=["untouched", "deleted", "edited", "no speech", "renamed"],
)
def test_curated_slices_replace_their_recording_in_a_folder_and_its_zip(
    workspace, tmp_path, events, curate, kept
):
    curate(sliced_talk(folder := tmp_path / "set"))
    archive = shutil.make_archive(folder, "zip", tmp_path, "set")
    in_folder = rvc.Training("folder").preprocess(dataset=folder)
    assert rvc.Training("zip").preprocess(dataset=archive).skipped == in_folder.skipped
    task = RunStage.of(
        name="upload", stage="preprocess", settings=TrainingSettings(), uploads=[archive]
    )
    task.run(workspace, events.append)
    for name in ("folder", "zip", "upload"):
        assert [Path(each).stem for each in used(workspace, name)] == kept


def test_of_two_slicings_only_the_curated_one_is_used(workspace, tmp_path):
    sliced_talk(folder := tmp_path / "set")
    rvc.slice_audio(folder / "talk.wav", folder / "more")[0].unlink()
    rvc.Training("me").preprocess(dataset=folder)
    assert used(workspace) == ["more/talk_002.wav", "more/talk_003.wav"]


def test_a_zip_or_one_file_is_a_dataset_too(workspace, dataset, tmp_path, events):
    archive = shutil.make_archive(tmp_path / "set", "zip", dataset)
    assert rvc.Training("one").preprocess(dataset=dataset / "a.wav").clips == 1
    assert rvc.Training("me").preprocess(dataset=archive).clips == 3
    clips = Experiment("me", workspace).clips()
    rvc.Training("me").preprocess()
    assert Experiment("me", workspace).clips() == clips
    task = RunStage.of(
        name="up", stage="preprocess", settings=TrainingSettings(), uploads=[archive]
    )
    task.run(workspace, events.append)
    assert used(workspace, "up") == used(workspace)


def test_a_recording_is_known_by_its_content(workspace, tmp_path):
    path = write_wav(tmp_path / "set/a.wav", phrase(0))
    (training := rvc.Training("me")).preprocess(dataset=path.parent)
    before, written = Experiment("me", workspace).contents(), path.stat().st_mtime_ns
    os.utime(write_wav(path, phrase(3)), ns=(written, written))
    training.preprocess()
    assert Experiment("me", workspace).contents() != before


def test_speakers_are_counted_as_people_count_and_keep_their_numbers(workspace, tmp_path):
    for number in (10, 2):
        write_wav(tmp_path / f"set/{number}/a.wav", phrase(number))
    (training := rvc.Training("me")).preprocess(dataset=tmp_path / "set", speaker_folders=True)
    experiment = Experiment("me", workspace)
    manifest = experiment.manifest()
    assert manifest.speakers == ["2", "10"]
    manifest.model_copy(update={"speakers": ["10", "2"]}).write(experiment.manifest_path)
    training.preprocess()
    assert experiment.manifest().speakers == ["10", "2"]


def test_too_many_speakers_are_refused_before_any_is_cut(workspace, tmp_path, dataset):
    for number in range(110):
        shutil.copytree(dataset / "Голос", tmp_path / f"set/{number}")
    with pytest.raises(rvc.RvcError, match="110 subfolders"):
        rvc.Training("me").preprocess(dataset=tmp_path / "set", speaker_folders=True)
    assert not list(workspace.logs.rglob("*.wav"))


@not_on_windows("links need a privilege")
def test_a_link_added_to_a_remembered_dataset_stays_confined(workspace, tmp_path, events):
    folder = write_wav(tmp_path / "set/a.wav", phrase(0)).parent
    (training := rvc.Training("me", report=events.append)).preprocess(dataset=folder)
    (folder / "b.wav").symlink_to(write_wav(tmp_path / "private.wav", phrase(2)))
    with confined([os.path.realpath(workspace.root)]):
        training.preprocess()
    assert used(workspace) == ["a.wav"] and "b.wav leads outside" in notices(events)


@pytest.mark.parametrize("place", ["logs/me/uploads", "recordings"])
def test_a_moved_workspace_takes_its_own_recordings(workspace, tmp_path, dataset, place):
    rvc.Training("me").preprocess(dataset=shutil.copytree(dataset, workspace.root / place))
    copy = Workspace(shutil.copytree(workspace.root, tmp_path / "copy", symlinks=True))
    (copy.root / place / "a.wav").unlink()
    assert rvc.Training("me", workspace=copy).preprocess().clips == 2


@pytest.mark.parametrize(
    ("device", "settings", "kind"),
    [
        ("cpu", {}, "light"),
        ("cpu", {"sample_rate": "40k", "epochs": 5}, "light"),
        ("0,1", {}, "rvc"),
        ("0", {"kind": "light"}, "light"),
        ("cpu", {"version": "v2"}, "rvc"),
        ("cpu", {"uses_pitch": False}, "rvc"),
    ],
)
def test_a_new_experiment_takes_the_kind_that_suits(workspace, device, settings, kind):
    assert Experiment("me", workspace).settings_with(settings, device=device).kind == kind


def test_the_kind_is_announced_and_stays_until_rvc_is_asked_for(workspace, dataset, events):
    training = rvc.Training("me", device="cpu", report=events.append)
    training.preprocess(dataset=dataset / "a.wav")
    assert "me will be a light voice" in notices(events) and training.settings.minutes == 20
    assert Experiment("me", workspace).settings_with({}, device="0").kind == "light"
    training.extract(version="v1", pitch_method="pm")
    assert "me will be an RVC voice" in notices(events) and training.settings.minutes == 0
