"""What `explain --html` adds on a million actions, and the page's size and time to open."""

import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.timing import compare, measure, show, spread
from benchmarks.workload import spread_halo_case
from smpi_repro.base.files import write_files

RANKS, ROUNDS = 64, 2232  # of seven actions each
OPENINGS = 5


def main(folder: Path) -> None:
    chromium = shutil.which("chromium") or sys.exit("no browser: `sudo apt-get install chromium`")
    write_files(folder / "small", spread_halo_case(2, 1))
    write_files(folder / "large", spread_halo_case(RANKS, ROUNDS))
    explain = ["smpi-repro", "explain", "--simgrid", "3.32"]
    measure([*explain, "small", "--html", "small.html"], folder)  # compiles our replayer too
    commands = {
        "explain": [*explain, "large"],
        "explain --html": [*explain, "large", "--html", "large.html"],
    }
    show(compare(commands, folder))

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        for name, page in {"2 ranks, one round": "small", "a million actions": "large"}.items():
            path = folder / f"{page}.html"
            seconds = spread([_time_to_draw(browser, path) for _ in range(OPENINGS)])
            print(f"| the page of {name} | {path.stat().st_size / 1e6:.1f} MB | {seconds} s |")


def _time_to_draw(browser: Browser, path: Path) -> float:
    """In a new tab with nothing cached, until every chart is painted."""
    tab = browser.new_page(viewport={"width": 1366, "height": 768})
    started = time.perf_counter()
    tab.goto(path.as_uri())
    tab.wait_for_selector("body[data-state=drawn]")
    seconds = time.perf_counter() - started
    tab.close()
    return seconds
