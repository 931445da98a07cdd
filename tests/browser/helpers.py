"""What a user does in the page."""

import os

from playwright.sync_api import expect


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def shown(locator):
    """Several tabs have controls of one name. Only a search by role leaves out the hidden ones."""
    return locator.filter(visible=True).first


def number(page, label):
    return shown(page.get_by_label(f"number input for {label}"))


def choose(page, picker, name):
    page.locator(f"#{picker} input").click()
    page.get_by_role("option", name=name, exact=True).click()


def choose_by_label(page, label, option):
    shown(page.get_by_label(label, exact=True)).click()
    page.get_by_role("option", name=option).first.click()


def upload(page, control, path):
    page.locator(f"#{control} input[type=file]").set_input_files(path)


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value


def photograph(page, name):
    if folder := os.environ.get("RVC_TEST_SCREENSHOTS"):
        page.wait_for_timeout(1500)
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def expect_take(page, tab, name):
    """The page shows an earlier take until it has fetched the new one."""
    expect(page.locator(f"#{tab}-result li[aria-current=true]")).to_contain_text(name)
