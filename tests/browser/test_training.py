"""The Dataset, Train and Voices tabs, as a user goes through them."""

import numpy as np
import soundfile
from playwright.sync_api import expect

from rvc.workflows.training.experiment import Training
from tests.browser.helpers import choose_by_label, expect_take, number, open_tab, photograph, shown
from tests.support import tiny
from tests.support.signals import speech, write_wav
from tests.support.systems import not_on_windows


@not_on_windows("a file name cannot hold < or >")
def test_from_a_folder_to_a_converted_clip(page, app_home, tmp_path):
    phrases = [speech()[8000 + start :][:24_000] for start in (0, 24_000, 48_000, 72_000)]
    recording = np.concatenate([part for each in phrases for part in (each, np.zeros(9000))])
    write_wav(tmp_path / "my <b>takes/take (1).wav", recording[:-9000])

    open_tab(page, "Dataset")
    page.locator("#slice-folder input").fill(str(tmp_path / "my <b>takes"))
    shown(page.get_by_text("Advanced")).click()
    expect(page.get_by_label("Silence level")).to_have_value("")
    page.get_by_role("button", name="Slice", exact=True).click()
    expect(page.locator("#slice-waveform rect")).to_have_count(4)
    choose_by_label(page, "Clip", "take (1)_002.wav")
    expect(page.locator("#slice-waveform rect").nth(1)).to_have_attribute("fill-opacity", "0.5")
    expect(page.locator("#slice-player").get_by_label("Play", exact=True)).to_be_visible()
    page.get_by_role("button", name="Leave this clip out").click()
    expect(page.locator("#slice-waveform rect").nth(2)).to_have_attribute("fill-opacity", "0.5")
    photograph(page, "dataset")
    page.get_by_role("button", name="Train on these clips").click()

    page.get_by_label("Name of the voice to train").fill("my voice")
    photograph(page, "train-empty")
    choose_by_label(page, "Kind of voice", "rvc")
    expect(page.get_by_label("Epochs", exact=True)).to_have_value("200")
    page.locator("#train-advanced").get_by_text("Advanced").click()
    number(page, "Save every").fill("1")
    open_tab(page, "Hardware")
    number(page, "Batch size").fill("2")
    open_tab(page, "Voice")
    choose_by_label(page, "Pitch method", "pm")
    open_tab(page, "Starting point")
    page.get_by_label("Train from scratch").check()
    choose_by_label(page, "Network size", "small")
    page.locator("#train-button").click()
    status = page.locator(".rvc-job-train").first
    expect(page.locator("#train-check")).to_contain_text("Clips: 3. Files: 3.")
    expect(page.locator("#train-curves canvas, #train-curves svg.marks").first).to_be_visible()
    expect(page.locator("#train-legend")).to_contain_text("Spectrum (mel)")

    page.reload()
    open_tab(page, "Train")
    expect(status).to_contain_text("left")
    expect(page.locator("#train-spectrogram img")).to_be_visible()
    photograph(page, "train-running")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator("#train-standing")).to_contain_text("Saved at epoch")
    photograph(page, "train-stopped")

    training = Training("my voice", workspace=app_home)
    stopped = training.saves()[-1]
    page.get_by_label("Epochs", exact=True).fill(str(int(stopped.epoch) + 1))
    page.get_by_role("button", name="Continue training").click()
    expect(status).to_contain_text("my voice is ready in the Convert tab")
    expect(status).to_contain_text(f"from the save of step {stopped.step}")
    assert training.saves()[-1].epoch == int(stopped.epoch) + 1
    assert (app_home.weights / "my voice.index").exists()
    choose_by_label(page, "Saves", "best")
    page.get_by_role("button", name="Use this save as the voice").click()
    expect(page.locator("#train-taken")).to_contain_text("my voice is ready")
    photograph(page, "train-done")

    open_tab(page, "Convert")
    expect(page.locator("#convert-voice input")).to_have_value("my voice")
    clip = write_wav(tmp_path / "hello.wav", speech(seconds=1))
    page.locator("#convert-source input[type=file]").set_input_files(clip)
    expect(page.locator("#convert-source").get_by_label("Play", exact=True)).to_be_visible()
    page.locator("#convert-button").click()
    # Until then the page shows an earlier test's result.
    expect(page.locator(".rvc-job-convert .rvc-success")).to_contain_text("hello - my voice.wav")
    expect_take(page, "convert", "hello - my voice")
    with page.expect_download() as download:
        page.locator("#convert-download").click()
    samples, rate = soundfile.read(download.value.path())
    assert (rate, len(samples)) == (32_000, 32_000) and samples.any()


def test_inspecting_renaming_merging_and_removing_voices(page, app_home):
    for seed, name in enumerate(("left", "right")):
        tiny.write_voice(app_home.weights / f"{name}.pth", seed=seed)
    open_tab(page, "Voices")
    expect(page.locator("#voices-details")).to_contain_text("Sample rate")
    choose_by_label(page, "Voice", "left")
    expect(page.locator("#voices-name input")).to_have_value("left")
    page.locator("#voices-name input").fill("port")
    page.locator("#voices-notes textarea").fill("<i>mine</i>")
    page.get_by_role("button", name="Save changes").click()
    expect(page.locator("#voices-voice input")).to_have_value("port")
    expect(page.locator("#voices-notes textarea")).to_have_value("<i>mine</i>")
    expect(page.get_by_role("tab", name="Voices", exact=True)).to_have_count(1)
    photograph(page, "voices")

    open_tab(page, "Merge")
    choose_by_label(page, "Second voice", "right")
    page.get_by_label("Name of the blend").fill("both")
    page.get_by_role("button", name="Merge", exact=True).filter(visible=True).last.click()
    expect(page.locator("#voices-details")).to_contain_text("both.pth")
    expect(page.locator("#voices-voice input")).to_have_value("both")
    open_tab(page, "Name and notes")
    page.get_by_role("button", name="Remove this voice").click()
    expect(page.locator("#voices-details")).to_contain_text("Removed")
    assert (app_home.weights / ".removed/both.pth").exists()
    assert not (app_home.weights / "left.pth").exists()
