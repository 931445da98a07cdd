import re
import subprocess

import numpy as np
import parselmouth
import psutil
import pytest
import soundfile
from playwright.sync_api import expect

from rvc.core.audio.decode import read_mono
from rvc.core.audio.program import find_ffmpeg
from tests.browser.helpers import (
    choose,
    download,
    expect_take,
    number,
    upload,
)
from tests.support import separators, tiny
from tests.support.app import wait_until
from tests.support.reference import SHARED
from tests.support.signals import speech, tone, write_wav

NOTE_GAINS = """() => {
  const set = AudioParam.prototype.setTargetAtTime;
  window.gains = [];
  AudioParam.prototype.setTargetAtTime = function (...given) {
    gains.push(given[0]);
    return set.apply(this, given);
  };
}"""


@pytest.fixture(scope="module", autouse=True)
def model(app_home, whisper_folder):
    (app_home.assets / "whisper-tiny").symlink_to(whisper_folder)
    separators.write_mdx(app_home.assets / "uvr5_weights/filter.onnx")


def melody():
    """A singer with labelled pitch where the reference data is present, else a tune of ours."""
    singer = SHARED / "audio/singing/vocadito_1.flac"
    if singer.exists():
        labels = np.loadtxt(singer.with_name("vocadito_1_f0.csv"), delimiter=",")
        return read_mono(singer, 44_100)[: 12 * 44_100], labels[labels[:, 0] < 12]
    notes_hz = np.repeat([131.0, 147, 165, 196, 165, 131], 44_100)
    return tone(notes_hz, 6, 44_100), np.stack([np.arange(600) / 100, notes_hz[::441]], axis=1)


def write_song(path, voice):
    return write_wav(
        path, separators.below_split(voice) + separators.band(len(voice) / 44_100), 44_100
    )


def test_a_cover_takes_one_press_and_follows_the_melody(page, tmp_path):
    voice, labels = melody()
    page.get_by_role("tab", name="Cover").click()
    upload(page, "cover-song", write_song(tmp_path / "song.wav", voice))
    expect(page.get_by_text("may take about")).to_be_visible()
    page.get_by_role("button", name="Make the cover").click()
    expect(page.locator(".rvc-job-cover .rvc-success")).to_contain_text("song - ")

    expect_take(page, "cover", "song - ")

    cover = soundfile.info(download(page, page.locator("#cover-download")).path())
    assert cover.channels == 2 and cover.duration == pytest.approx(len(voice) / 44_100, abs=0.06)
    vocal, rate = soundfile.read(download(page, page.get_by_label("Download: New vocal")).path())
    pitch = parselmouth.Sound(vocal[:, 0], rate).to_pitch_ac(0.005)
    seconds, wanted_hz = labels[labels[:, 1] > 0].T
    cents = 1200 * np.log2([pitch.get_value_at_time(moment) for moment in seconds] / wanted_hz)
    octaves = round(np.nanmedian(cents) / 1200)  # Automatic pitch moves the whole tune.
    share = np.mean(np.abs(cents - 1200 * octaves) <= 50)
    print(f"{share:.1%} of voiced frames are within 50 cents, {octaves:+} octaves")
    assert share >= 0.85
    finish_the_cover(page)


def finish_the_cover(page):
    """Faders, a stretch, a comparison and the list of takes."""
    panel, rows = page.locator("#cover-result"), page.locator("#cover-result li")
    page.evaluate(NOTE_GAINS)
    panel.get_by_role("button", name="Play").click()
    expect(panel.locator("[data-part=clock]")).not_to_contain_text("0:00 /")
    panel.get_by_role("slider", name="New vocal").fill("-6")
    band, vocal, original = page.evaluate("gains.slice(-3)")
    assert (vocal / band, original) == (pytest.approx(0.5, abs=0.01), 0)
    panel.get_by_role("button", name="B:").click()
    assert page.evaluate("gains.slice(-3)") == [0, 0, pytest.approx(band, rel=0.02)]
    panel.get_by_role("button", name="Pause").click()

    box = panel.locator("canvas").bounding_box()
    start, stop = ({"x": share * box["width"], "y": 50} for share in (0.25, 0.5))
    panel.locator("canvas").drag_to(
        panel.locator("canvas"), source_position=start, target_position=stop
    )
    panel.get_by_role("button", name="Keep the original").click()
    expect(rows).to_have_count(2)
    expect(rows.first).to_contain_text(re.compile(r"Stretches: 0:0\S+ original.*Vocal level: -6"))
    panel.get_by_label("Name", exact=True).fill("Zoë & me")
    page.keyboard.press("Enter")
    expect(rows.first).to_contain_text("Zoë & me")
    rows.last.get_by_label("Star").click()
    expect(rows.last).to_contain_text("Zoë & me")

    page.reload()
    page.get_by_role("tab", name="Cover").click()
    expect_take(page, "cover", "Zoë & me")
    page.on("dialog", lambda dialog: dialog.accept())
    panel.get_by_role("button", name="Remove").click()
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="Key, level and reverb").click()
    expect(number(page, "Vocal level")).to_have_value("-6")
    panel.get_by_role("button", name="Load its settings").click()
    expect(number(page, "Vocal level")).to_have_value("0")
    expect(page.locator("#cover-song")).to_contain_text("song")
    page.get_by_role("checkbox", name="Echo").check()
    expect(page.get_by_text("of audio")).to_be_visible()
    page.get_by_role("checkbox", name="Echo").uncheck()
    expect(page.get_by_text("of audio")).to_have_count(0)


@pytest.mark.parametrize(
    ("name", "codec", "player"), [("film.mov", "libx264", "video"), ("clip.avi", "mpeg4", "audio")]
)
def test_a_cover_of_any_video_has_something_to_play(page, tmp_path, name, codec, player):
    picture = "-v error -f lavfi -i testsrc=s=64x64:r=10:d=2 -i".split()
    song = write_song(tmp_path / "song.wav", speech(44_100, 2))
    options = ["-pix_fmt", "yuv420p", "-c:v", codec, "-bf", "2", tmp_path / name]
    subprocess.run([find_ffmpeg(), *picture, song, *options], check=True)
    page.get_by_role("tab", name="Cover").click()
    upload(page, "cover-song", tmp_path / name)
    # The page also shows the last job, whose notice has the same words.
    expect(page.locator(".rvc-hint", has_text="0:02 of audio")).to_be_visible()
    page.get_by_role("button", name="Make the cover").click()
    expect(page.locator(".rvc-job-cover .rvc-success")).to_contain_text(f"{name[:4]} - ")
    if player == "video":
        page.wait_for_function("document.querySelector('video')?.duration > 1.9")
    else:
        expect(page.locator("#cover-result")).to_contain_text("0:02")


def test_close_ends_a_separation(page, app, tmp_path):
    hum = tone(200, 30, 8000)
    for name in range(40):
        write_wav(tmp_path / f"{name}.wav", hum, 8000)
    page.get_by_role("tab", name="UVR5").click()
    page.locator("#uvr5-folder input").fill(str(tmp_path))
    others = set(psutil.Process(app[1].pid).children())
    page.get_by_role("button", name="Separate", exact=True).click()
    expect(page.locator(".rvc-job-separate")).to_contain_text("Running · Separating")
    (worker,) = set(psutil.Process(app[1].pid).children()) - others
    page.get_by_role("button", name="Close", exact=True).click()
    expect(page.locator(".rvc-job-separate")).to_contain_text("Stopped")
    wait_until(lambda: not worker.is_running())


def test_each_step_towards_a_dataset_fills_in_the_next(page, app_home, tmp_path):
    page.get_by_role("tab", name="UVR5").click()
    upload(page, "uvr5-files", write_song(tmp_path / "talk.wav", speech(44_100, 3)))
    expect(page.get_by_text("0:03 of audio")).to_be_visible()
    page.get_by_role("button", name="Separate", exact=True).click()
    expect(page.locator(".rvc-job-separate")).to_contain_text("Finished: 1 separated")
    expect(page.locator("#uvr5-vocals")).to_contain_text("0:03")

    page.get_by_role("button", name="Make a dataset from these vocals").click()
    expect(page.locator("#slice-files")).to_contain_text("talk_vocals")
    page.get_by_role("button", name="Slice", exact=True).click()
    page.get_by_role("button", name="Transcribe the clips").click()
    clips = app_home.output / "sliced/talk_vocals"
    expect(page.locator("#transcribe-folder input")).to_have_value(str(clips))
    page.get_by_label("Whisper model").click()
    page.get_by_role("option", name="tiny").click()
    page.get_by_role("button", name="Transcribe", exact=True).click()

    cell = page.locator("#transcripts [data-row='0'][data-col='2']")
    cell.dblclick()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("<b>Corrected</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#transcript-player")).to_contain_text("0:0")
    wait_until(
        lambda: "|talk_vocals|EN|<b>Corrected</b>\n" in (clips / "transcripts.list").read_text(), 30
    )
    expect(cell).to_contain_text("<b>Corrected</b>")
    page.get_by_role("button", name="Train on these clips").last.click()
    expect(page.get_by_role("tabpanel").get_by_label("Folder of recordings")).to_have_value(
        str(clips)
    )


def test_a_voice_is_exported_and_then_converts(page, app_home):
    tiny.write_voice(app_home.weights / "to export.pth")
    page.get_by_role("tab", name="ONNX").click()
    page.locator("#onnx-voice input").click()
    expect(page.get_by_role("option", name="to export", exact=True)).to_be_visible()
    expect(page.get_by_role("option", name="demo", exact=True)).to_have_count(0)
    page.get_by_role("option", name="to export", exact=True).click()
    page.get_by_role("button", name="Export", exact=True).click()
    expect(page.locator(".rvc-job-export-onnx")).to_contain_text("Exported, and checked")
    page.get_by_role("tab", name="Convert").click()
    choose(page, "convert-voice", "to export-onnx")
    page.get_by_role("button", name="Use the example clip").click()
    expect(page.locator("#convert-source")).to_contain_text("0:08")
    page.locator("#convert-button").click()
    expect(page.locator(".rvc-job-convert .rvc-success")).to_contain_text("to export-onnx.wav")
