"""What an earlier version stored must open in this one. The archives are never made again."""

import tarfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import rvc
from rvc.api.app import create_app
from rvc.core.settings.server import ServerSettings
from rvc.core.workspace import Workspace
from rvc.jobs.runner import JobRunner
from rvc.jobs.store import load_jobs
from rvc.workflows.convert.task import sorted_settings
from rvc.workflows.cover.task import COVER_GROUPS
from rvc.workflows.dataset.transcripts import Transcripts
from tests.support.signals import level_db, speech

STORED = Path(__file__).with_name("stored")


def unpack(archive, root, assets):
    """As if the workspace had always been in this folder."""
    with tarfile.open(archive) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # new in 3.11.4
        packed.extractall(root)
    here = root.as_posix().encode()
    for path in root.rglob("*"):
        if path.suffix in (".json", ".jsonl", ".txt", ".list"):
            path.write_bytes(path.read_bytes().replace(b"/workspace", here))
    (root / "assets").symlink_to(assets)
    return Workspace(root)


@pytest.fixture(scope="module", params=sorted(STORED.glob("release-*")), ids=lambda path: path.name)
def home(request, tmp_path_factory, tiny_assets):
    return unpack(request.param, tmp_path_factory.mktemp("stored"), tiny_assets)


def play(name, home):
    voice = rvc.load_voice(name, workspace=home)
    result = voice.convert((speech()[4000:12_000], 16_000), pitch_method="pm")
    assert result.seconds == 0.5 and level_db(result.samples) > -50
    return voice, result


@pytest.mark.parametrize(
    ("name", "kind"),
    [("rvc", "rvc"), ("exported", "rvc"), ("instant", "instant"), ("light", "light")],
)
def test_a_voice_plays_with_its_notes_and_saved_settings(home, name, kind):
    voice, result = play(name, home)
    assert voice.info.kind == kind
    assert voice.info.notes == "Zoë's" if kind == "rvc" else voice.info.pitch_range
    if name in ("rvc", "instant"):
        assert voice.saved_settings == {"semitones": 12, "protect": 0.2, "pitch_method": "pm"}
        assert result.semitones == 12


@pytest.mark.parametrize(("name", "kind"), [("classic", "rvc"), ("light", "light")])
def test_an_interrupted_experiment_goes_on_to_its_end(home, name, kind):
    training = rvc.Training(name, workspace=home)
    (first,) = training.saves()
    assert (training.settings.kind, training.settings.batch_size, first.epoch) == (kind, 4, 1)

    voice = training.train()

    assert [(save.epoch, save.step) for save in training.saves()] == [
        (1, first.step),
        (2, 2 * first.step),
    ]
    assert not (home.logs / name / "earlier").exists(), "it started again"
    assert voice.stem == name and rvc.load_voice(voice, workspace=home).info.kind == kind


def test_every_job_is_read_with_its_task_and_result(home):
    jobs = load_jobs(home)
    assert len(jobs) == len(list(home.jobs.glob("*/job.json"))) > 15
    assert all(job.task().kind == job.kind for job in jobs)
    refused, cut_off = (job.status() for job in jobs if job.status().state != "done")
    assert "x.wav does not exist" in str(refused.error) and "cut off" in str(cut_off.error)
    latest = {job.kind: job.status() for job in jobs if job.status().state == "done"}
    assert latest["clone"].result.voices == ["instant"]
    assert latest["import"].result.voices == ["imported"]
    assert latest["convert"].result.picture == home.root / "takes/pictures/c.wav.png"
    assert "converted" in latest["cover"].result.stems
    assert latest["batch"].result.outputs == [home.output / "batch/b_001.wav"]
    assert [file.status for file in latest["batch"].outcomes] == ["converted"]


def test_the_api_lists_the_jobs_and_serves_their_results(home):
    with JobRunner(home) as jobs:
        app = create_app(jobs, ServerSettings(password="long enough"))
        client = TestClient(app, headers={"Authorization": "Bearer long enough"})
        listed = client.get("/api/v1/jobs").json()
        (onnx,) = (job for job in listed if job["kind"] == "export-onnx")
        served = client.get(onnx["results"][0]["url"]).content
    assert len(listed) == len(load_jobs(home))
    assert served == (home.weights / "exported.onnx").read_bytes()


def test_a_corrected_transcript_is_kept(home):
    (clip,) = Transcripts.of(home.root / "clips").clips.values()
    assert (clip.text, clip.language, clip.corrected) == ("Corrigé à la main.", "fr", True)
    assert clip.words


def test_a_batch_knows_its_own_earlier_result(home):
    folders = home.root / "clips", home.output / "batch"
    (file,) = rvc.convert_batch("rvc", *folders, pitch_method="pm", workspace=home.root)
    assert file["status"] in ("converted", "skipped") and "(2)" not in file["outputs"][0]


@pytest.mark.parametrize("version", [1, 2])
def test_a_light_voice_of_each_format_plays_and_trains_on(version, tmp_path, tiny_assets):
    home = unpack(STORED / f"version-{version}.tar.xz", tmp_path, tiny_assets)
    play("light", home)
    training = rvc.Training("light", workspace=home)
    (first,) = training.saves()
    training.train(epochs=2)
    assert [save.step for save in training.saves()] == [first.step, 2 * first.step]


def test_a_take_and_its_preset_open(tmp_path, tiny_assets):
    home = unpack(STORED / "takes-1.tar.xz", tmp_path, tiny_assets)
    (take,) = rvc.list_takes(workspace=home)
    assert (take.name, take.starred, take.voice) == ("Zoë", True, "tiny")
    for name in ("result", "source", "original", "outline", *take.tracks):
        assert take.file(name, home).stat().st_size
    groups = sorted_settings(take.settings, **COVER_GROUPS)
    assert (groups["mix"].vocal_level, groups["settings"].harmony) == (-2, (3,))
    preset = rvc.load_preset(groups["settings"].effects, workspace=home)
    assert preset == rvc.EffectSettings(reverb=0.6, bass_db=3)
