"""Take the manual's pictures from the real app: python -m scripts.make_screenshots

It needs `scripts/setup --dev` and Chromium. The song is the example clip over chords, and the
tests' filter stands in for a separation model.
"""

import io
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page, expect, sync_playwright

from rvc.core.workspace import Workspace
from rvc.models.catalogue import WAV2VEC2
from rvc.voices.saved_settings import save_settings
from tests.support import separators
from tests.support.app import running_app
from tests.support.signals import speech, write_wav

PICTURES = Path(__file__).resolve().parent.parent / "docs/pictures"
RING = "each => Object.assign(each.style, {outline: '3px solid #e11d48', outlineOffset: '-2px'})"
PATIENCE_MS = 300_000
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"


def shoot(page: Page, name: str, height: int, *ringed: Locator) -> None:
    for each in ringed:
        each.evaluate(RING)
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_timeout(1500)  # for waveforms and transitions
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.crop((0, 0, picture.width, height)).save(PICTURES / f"{name}.webp", quality=75)
    for each in ringed:
        each.evaluate("each => each.style.outline = ''")


def convert(page: Page) -> None:
    page.get_by_role("button", name="Use the example clip").click()
    expect(page.locator("#convert-source")).to_contain_text("0:0")
    page.locator("#convert-button").click()
    page.locator("#picture img").wait_for()
    shoot(page, "convert", 740)


def cover(page: Page, song: Path) -> None:
    tab = page.get_by_role("tab", name="Cover")
    tab.click()
    shoot(page, "cover-1-song", 300, tab, page.locator("#cover-song"))
    page.locator("#cover-song input[type=file]").set_input_files(song)
    expect(page.get_by_text("of audio")).to_be_visible()
    button = page.get_by_role("button", name="Make the cover")
    shoot(page, "cover-2-voice", 540, page.locator("#cover-voice"), button)
    button.click()
    page.locator(".rvc-job-cover .rvc-success").wait_for()
    page.locator("#cover-download").wait_for()
    more = page.get_by_role("button", name="Key, level and reverb")
    more.click()
    shoot(page, "cover-3-result", 900, page.locator("#cover-download"), more.locator(".."))


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    expect.set_options(timeout=PATIENCE_MS)
    with ExitStack() as cleaning, sync_playwright() as playwright:
        home = Workspace(Path(tempfile.gettempdir(), "RVC Studio"))  # The pictures show this path.
        home.root.mkdir()
        cleaning.callback(shutil.rmtree, home.root)
        separators.write_mdx(home.assets / "uvr5_weights/filter.onnx")
        (home.assets / WAV2VEC2.path).symlink_to(WAV2VEC2.fetch(Workspace.locate()))
        save_settings("demo", {"pitch_method": "pm"}, home)  # which needs no download
        voice = separators.below_split(speech(separators.RATE))
        mix = voice + separators.band(len(voice) / separators.RATE)
        song = write_wav(home.root / "My song.wav", mix, separators.RATE)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-headless-shell"),
            args=QUIET.split(),
        )
        with running_app(home) as (address, _):
            page = browser.new_page(viewport={"width": 1100, "height": 900}, locale="en-US")
            page.set_default_timeout(PATIENCE_MS)
            page.goto(address)
            convert(page)
            cover(page, song)
