import zipfile

import httpx
import pytest
import soundfile
from playwright.sync_api import expect

import rvc
from rvc.ui.server.quick_search import amended_scripts
from rvc.voices.library import EXAMPLE_CLIP
from rvc.voices.saved_settings import save_settings
from tests.browser.helpers import (
    choose,
    download,
    expect_take,
    number,
    shown,
    upload,
)
from tests.support import tiny
from tests.support.signals import level_db, median_pitch_hz, speech, write_wav
from tests.support.systems import not_on_windows


def test_uploaded_speech_comes_back_in_the_chosen_voice(page, tmp_path):
    page.locator("#convert-button").click()
    expect(page.get_by_role("alert").filter(has_text="Add a recording first")).to_be_visible()
    source = write_wav(tmp_path / "my take [1].wav", speech(44_100, 3), 44_100)
    choose(page, "convert-voice", "demo-male")
    upload(page, "convert-source", source)
    expect(page.locator("#convert-source")).to_contain_text("0:03")

    page.locator("#convert-button").click()
    expect(page.locator(".rvc-job-convert")).not_to_contain_text("Add a recording first")
    page.reload()

    expect(page.locator(".rvc-job-convert .rvc-success")).to_contain_text("demo-male.wav")
    expect_take(page, "convert", "my take [1] - demo-male")
    expect(page.locator("#convert-result")).to_contain_text("0:03")
    expect(page.locator("#picture img")).to_be_visible()
    samples, rate = soundfile.read(download(page, page.locator("#convert-download")).path())
    assert len(samples) == 3 * rate and level_db(samples) > -35
    own_hz = rvc.load_voice("demo-male").info.pitch_range.median_hz
    assert median_pitch_hz(samples, rate) == pytest.approx(own_hz, rel=0.1)


def test_an_instant_voice_is_one_step_and_is_then_chosen(page):
    page.get_by_role("button", name="Add a voice").first.click()
    upload(page, "reference", EXAMPLE_CLIP)
    expect(page.locator("#reference .file-preview")).to_be_visible()
    page.get_by_label("Name of the new voice").fill("Zoë & co")
    page.get_by_role("button", name="Make an instant voice").click()
    expect(page.locator("#convert-voice input")).to_have_value("Zoë & co")

    page.get_by_role("button", name="Use the example clip").click()
    expect(page.locator("#convert-source")).to_contain_text("0:08")
    page.locator("#convert-button").click()
    expect(page.locator(".rvc-job-convert .rvc-success")).to_contain_text("example - Zoë & co.wav")


def test_choosing_a_voice_leaves_what_is_being_typed(page, app_home):
    tiny.write_voice(app_home.weights / "with settings.pth")
    save_settings("with settings", {"formant_shift": 2, "semitones": 5}, app_home)
    page.reload()
    page.get_by_role("button", name="Advanced").first.click()
    formant, semitones = number(page, "Formant shift"), number(page, "Transpose")
    automatic = shown(page.get_by_label("Automatic pitch"))
    page.locator("#convert-voice input").click()
    expect(page.get_by_role("option", name="with settings", exact=True)).to_be_visible()
    held = []
    page.route("**/queue/join*", lambda route: held.append(route))
    page.get_by_role("option", name="with settings", exact=True).click()
    while not held:
        page.wait_for_timeout(50)
    formant.fill("-1")
    for route in held:
        route.continue_()
    page.unroute("**/queue/join*")
    expect(semitones).to_have_value("5")
    expect(automatic).to_have_value("off")
    expect(formant).to_have_value("-1")

    choose(page, "convert-voice", "demo")
    expect(automatic).to_have_value("auto")
    expect(semitones).to_have_value("0")
    semitones.fill("3")
    expect(automatic).to_have_value("off")


@not_on_windows("a file name cannot hold < or >")
def test_a_batch_gives_a_result_per_file_and_a_zip(page, app_home, tmp_path):
    tiny.write_voice(app_home.weights / "dropped in.pth")
    write_wav(tmp_path / "takes/day 1/good.wav", speech(seconds=1))
    (tmp_path / "takes/<img src=x>.wav").write_text("not audio")
    page.get_by_role("tab", name="Batch").click()
    choose(page, "batch-voice", "dropped in")
    page.locator("#batch-folder input").fill(f'"{tmp_path / "takes"}"')

    page.get_by_role("button", name="Convert all").click()

    expect(page.locator(".rvc-job-batch")).to_contain_text("1 converted, 0 skipped, 1 failed")
    expect(page.locator("#batch-results")).to_contain_text("<img src=x>.wav is not an audio")
    archive = download(page, page.get_by_role("button", name="Download all as a zip"))
    assert zipfile.ZipFile(archive.path()).namelist() == ["day 1/good.wav"]
    page.get_by_role("button", name="Convert all").click()
    expect(page.locator(".rvc-job-batch")).to_contain_text("0 converted, 1 skipped, 1 failed")


@pytest.mark.parametrize("language", ["", "/ja"])
def test_gradios_search_for_a_component_is_replaced(app, language):
    (address,) = amended_scripts()
    assert "rvcWays" in httpx.get(f"{app[0]}{language}{address}", trust_env=False).text


def test_every_tab_keeps_its_name_and_place_when_it_is_opened(page):
    tabs = page.get_by_role("tablist").first.get_by_role("tab")
    names = tabs.all_inner_texts()
    assert len(set(names)) == len(names) >= 9
    for tab in tabs.all():
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")
        assert tabs.all_inner_texts() == names


def test_a_press_is_answered_although_the_stream_of_answers_was_just_closing(page):
    page.get_by_role("button", name="Add a voice").first.click()
    page.wait_for_timeout(4000)  # until the page has nothing more to ask
    held = []
    page.route("**/queue/data*", lambda route: held.append((route, route.fetch())), times=1)
    page.get_by_role("button", name="Make an instant voice").click()
    while not held:  # The server has now ended that stream, and the page does not know yet.
        page.wait_for_timeout(50)
    with page.expect_response("**/queue/join*"):
        page.locator("#convert-button").click()
    page.wait_for_timeout(300)
    ((route, answers),) = held
    route.fulfill(response=answers)
    expect(page.locator(".rvc-job-convert")).to_contain_text("Add a recording first")
