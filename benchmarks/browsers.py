"""The Chromium that is installed, for Playwright to drive."""

import shutil

NAMES = "chromium", "chromium-browser", "chromium-headless-shell"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def program():
    return next(filter(None, map(shutil.which, NAMES)), None)


def launched(driver):
    return driver.chromium.launch(executable_path=program(), args=QUIET)
