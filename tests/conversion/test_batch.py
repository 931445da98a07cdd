import threading
import zipfile

import pytest
import soundfile

import rvc
from rvc.core.errors import SettingsError, Stopped
from rvc.core.events import Outcome, Progress, silent
from rvc.workflows.convert.batch import ConvertBatch
from tests.support.signals import tone, write_wav


@pytest.fixture
def folder(tmp_path):
    for name, seconds in (("a.wav", 0.3), ("a.flac", 0.4), ("sub/my song (live) [1].wav", 0.5)):
        write_wav(tmp_path / "in" / name, tone(200, seconds))
    (tmp_path / "in/broken.wav").write_text("The link has expired.")
    return tmp_path / "in"


@pytest.fixture
def run(folder, tiny_home):
    def statuses(report=silent, semitones=0, **fields):
        settings = rvc.ConversionSettings(pitch_method="pm", semitones=semitones)
        fields = {"sources": [folder], "output": folder / "out"} | fields
        result = ConvertBatch(voice="tiny", settings=settings, **fields).run(tiny_home, report)
        return [file.status for file in result.files]

    return statuses


def test_subfolders_are_kept_and_a_bad_file_stops_nothing(run, folder, tmp_path):
    assert run(archive=tmp_path / "all.zip") == ["converted", "converted", "failed", "converted"]
    seconds = {"a (flac).wav": 0.4, "a (wav).wav": 0.3, "sub/my song (live) [1].wav": 0.5}
    assert {name: soundfile.info(folder / "out" / name).duration for name in seconds} == seconds
    assert zipfile.ZipFile(tmp_path / "all.zip").namelist() == list(seconds)


def test_the_zip_still_holds_every_line_after_one_is_redone(run, folder, tmp_path):
    run(archive=tmp_path / "all.zip")
    before = zipfile.ZipFile(tmp_path / "all.zip").namelist()
    assert run(sources=[folder / "a.wav"], semitones=2, archive=tmp_path / "all.zip") == [
        "converted"
    ]
    assert sorted(zipfile.ZipFile(tmp_path / "all.zip").namelist()) == sorted(before)


def test_what_concerns_the_voice_is_said_once_and_not_for_each_file(folder, tiny_home):
    said = []
    files = rvc.convert_batch(
        "tiny", folder / "sub", folder / "out", workspace=tiny_home.root, report=said.append,
        pitch_method="pm", auto_pitch="auto",
    )  # fmt: skip
    assert files[0]["notes"] == []
    assert sum("does not record its pitch range" in str(event) for event in said) == 1


def test_only_what_changed_is_converted_again(run, folder):
    def stop_after_one(event):
        if isinstance(event, Outcome):
            raise Stopped

    with pytest.raises(Stopped):
        run(stop_after_one)
    assert run() == ["skipped", "converted", "failed", "converted"]
    write_wav(folder / "a.wav", tone(300, 0.3))
    assert run() == ["skipped", "converted", "failed", "skipped"]
    assert "skipped" not in run(semitones=2)
    assert "skipped" not in run(semitones=2, skip_done=False)


def test_several_devices_share_the_files_and_all_hear_stop(run, folder, tmp_path):
    threads = set()
    assert run(
        lambda _: threads.add(threading.get_ident()), device="cpu,cpu", output=tmp_path / "two"
    ) == run(output=tmp_path / "one")
    assert len(threads) == 2
    for path in (tmp_path / "one").rglob("*.wav"):
        assert (
            path.read_bytes()
            == (tmp_path / "two" / path.relative_to(tmp_path / "one")).read_bytes()
        )

    stops = [Stopped()]

    def stop_once(event):
        if isinstance(event, Progress) and event.stage == "Converting" and stops:
            raise stops.pop()

    with pytest.raises(Stopped):
        run(stop_once, device="cpu,cpu", output=tmp_path / "stopped")
    assert not list((tmp_path / "stopped").rglob("*.wav"))


def test_inputs_are_never_overwritten(run, folder, tiny_home):
    source = folder / "a.wav"
    before = source.read_bytes()
    with pytest.raises(SettingsError, match="both the input and the output"):
        run(output=folder)
    assert run(sources=[source], output=folder, skip_done=False) == ["converted"]
    assert (folder / "a (2).wav").exists()
    with pytest.raises(SettingsError, match="never overwritten"):
        rvc.load_voice("tiny", workspace=tiny_home).convert(source, pitch_method="pm").save(source)
    assert source.read_bytes() == before


def test_the_library_gives_a_result_per_file(folder, tiny_home, tmp_path):
    files = rvc.convert_batch(
        "tiny", folder, tmp_path / "out", format="flac", workspace=tiny_home.root, pitch_method="pm"
    )
    assert files[0]["outputs"] == [str(tmp_path / "out/a (flac).flac")]
    assert "broken.wav is not an audio" in files[2]["notes"][0]
