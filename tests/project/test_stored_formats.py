"""What an earlier version stored must open in this one. The archives are never made again."""

import tarfile
from pathlib import Path

import pytest

import rvc
from rvc.core.workspace import Workspace
from rvc.jobs.store import load_jobs
from rvc.voices.saved_settings import read_settings
from rvc.workflows.dataset.transcripts import Transcripts
from tests.support.signals import level_db, speech

STORED = Path(__file__).with_name("stored")


@pytest.fixture(scope="module", params=sorted(STORED.glob("*.tar.xz")), ids=lambda path: path.name)
def home(request, tmp_path_factory, tiny_assets):
    home = Workspace(tmp_path_factory.mktemp("stored"))
    with tarfile.open(request.param) as archive:
        archive.extractall(home.root, filter="data")
    home.assets.symlink_to(tiny_assets)
    return home


@pytest.mark.parametrize(
    ("name", "kind"),
    [("rvc", "rvc"), ("exported", "rvc"), ("instant", "instant"), ("light", "light")],
)
def test_a_voice_plays(home, name, kind):
    voice = rvc.load_voice(name, workspace=home)
    result = voice.convert((speech()[8000:24_000], 16_000), pitch_method="pm")
    assert voice.info.kind == kind and result.seconds == 1 and level_db(result.samples) > -50
    assert voice.info.notes == "Zoë's" if kind == "rvc" else voice.info.pitch_range


@pytest.mark.parametrize("name", ["classic", "light"])
def test_an_experiment_goes_on_from_its_save(home, name):
    training = rvc.Training(name, workspace=home)
    (first,) = training.saves()
    assert (training.settings.batch_size, first.epoch) == (4, 1)
    training.train(epochs=2)
    assert [save.step for save in training.saves()] == [first.step, 2 * first.step]


def test_records_and_jobs_are_read(home):
    (transcript,) = Transcripts.of(home.root / "clips").clips.values()
    assert transcript.text and transcript.language == "en"
    folders = home.root / "clips", home.output / "batch"
    (file,) = rvc.convert_batch("rvc", *folders, pitch_method="pm", workspace=home.root)
    # It is known as our own result, and was made by an earlier method.
    assert file["status"] == "converted" and "(2)" not in file["outputs"][0]
    (job,) = load_jobs(home)
    assert job.task().voice == "rvc" and "x.wav does not exist" in str(job.status().error)


def test_a_voices_settings_are_read():
    assert read_settings(STORED / "version-1.settings.json") == {"semitones": 12, "protect": 0.2}
