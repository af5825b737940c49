"""The pages' charts in a real browser, at a laptop's width."""

import io
import re

import numpy as np
import pytest
from matplotlib.image import imread
from support import CASES, MB, cli, make_case, need_program, write_paje

from smpi_repro.analysis.timeline import Lane, Messages, Spans, Timeline
from smpi_repro.report.page.charts import charts_of
from smpi_repro.report.page.packing import size_of
from smpi_repro.report.page.rendering import render
from smpi_repro.report.wording import Table

playwright = pytest.importorskip("playwright.sync_api")

LEFT, RIGHT, TOP = 112, 24, 6  # a plot's margins
COMPUTE, BLACK = (143, 191, 224), (0, 0, 0)
# Rank 1 computes for 1 s and waits 3 s for rank 0, whose 100 MB take 1 s. It ends 3 s later.
LATE = [
    f"compute 4e9; send 1 0 {100 * MB + 1584}",
    "compute 1e9; irecv 0 0 1e8; wait 0 1 0; compute 3e9",
]


class Tab:
    def __init__(self, page):
        self.page = page

    def point(self, across, down, plot="#timeline"):
        """`across` is a share of the frame's width, and `down` is in pixels."""
        place = self.page.locator(plot).first
        place.scroll_into_view_if_needed()
        box = place.bounding_box()
        return box["x"] + LEFT + across * (box["width"] - LEFT - RIGHT), box["y"] + TOP + down

    def settle(self):
        self.page.evaluate(
            "async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame) }"
        )

    def hover(self, *where):
        self.settle()
        self.page.mouse.move(*self.point(*where))
        return self.text("#tooltip").splitlines()

    def drag(self, start, end, plot="#timeline"):
        self.page.mouse.move(*self.point(*start, plot))
        self.page.mouse.down()
        self.page.wait_for_timeout(350)  # as a hand may, before it moves
        self.page.mouse.move(*self.point(*end, plot), steps=3)
        self.page.mouse.up()

    def text(self, selector):
        self.settle()
        return self.page.locator(selector).first.inner_text()

    def colour(self, *where):
        self.page.mouse.move(0, 0)
        self.settle()
        x, y = self.point(*where)
        shot = self.page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
        return tuple((255 * imread(io.BytesIO(shot))[0, 0, :3]).round())


@pytest.fixture(scope="module")
def browser():
    chromium = need_program("chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def opened(browser, tmp_path):
    """Runs a command that writes the page, if one is given. No page may fetch or complain."""
    path, complaints = tmp_path / "page.html", []
    page = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True)
    page.on("pageerror", complaints.append)
    page.on("console", lambda it: it.type in ("error", "warning") and complaints.append(it.text))
    page.on("request", lambda it: it.url != path.as_uri() and complaints.append(it.url))

    def open_page(*command):
        if command:
            done = cli(*command, {"report": "--out", "explain": "--html"}[command[0]], path)
            assert done.returncode == 0, done.stderr
        page.goto(path.as_uri())
        assert page.wait_for_selector("body[data-state]").get_attribute("data-state") == "drawn"
        return Tab(page)

    yield open_page
    page.close()
    # With the oldest Bokeh that we allow, Chromium gives a tip on speed.
    assert [it for it in complaints if "willReadFrequently" not in str(it)] == []


def test_an_explanation_tells_of_each_call_and_zooms(opened, tmp_path):
    tab = opened("explain", make_case(tmp_path / "late", LATE))
    assert "hosts twice as fast would save 44%" in tab.text(".sentence")  # 3.5 s of 8
    assert re.search(r"twice the bandwidth\s+7.5 s", tab.text(".what-ifs"))
    assert re.search(r"parallel\s+50%", tab.text(".efficiencies"))
    assert tab.hover(0.25, 70) == [
        "wait in rank-1, on b",
        "4 s, from 1 s to 5 s",
        "100 MB from rank-0",
        "t/1.txt, line 4",
        "Just before, in no time:",
        "line 3: irecv, 100 MB from rank-0",
    ]
    arrow = ["message from rank-0 to rank-1", "1 s, from 4 s to 5 s", "100 MB"]
    assert tab.hover(4.25 / 8, 30)[-3:] == arrow
    assert tab.hover(4.5 / 8, 10, "#path-parts")[-1] == "transfer 100%"
    assert tab.hover(0.25, 40, ".usage")[1] == "load 1 Gflop/s, 100% of capacity"
    assert tab.hover(0.75, 40, "#traffic") == ["from rank-0 to rank-1", "100 MB in 1 message"]

    # The path is on rank 0, crosses with the message, and ends on rank 1.
    on_the_path = [(0.25, 20), (4.5 / 8, 40), (0.9, 60)]
    assert [tab.colour(*point) for point in on_the_path] == [BLACK] * 3
    assert tab.colour(0.1, 60) == COMPUTE
    tab.page.uncheck("#with-path")
    assert tab.colour(0.25, 20) == COMPUTE

    def call_at_the_left():
        return tab.hover(0.05, 72)[:2]

    tab.drag((0.75, 70), (0.875, 71))  # from 6 s to 7 s
    assert call_at_the_left() == ["compute in rank-1, on b", "3 s, from 5 s to 8 s"]
    assert tab.hover(0.05, 40, ".usage")[1] == "load 0 flop/s, 0% of capacity"
    tab.page.check("[value=pan]")
    for _ in range(2):
        tab.drag((0.1, 70), (0.9, 70))
    assert call_at_the_left()[0] == "wait in rank-1, on b"
    tab.page.mouse.dblclick(*tab.point(0.5, 70))
    assert call_at_the_left()[1] == "1 s, from 0 s to 1 s"

    tab.page.mouse.move(*tab.point(0.99, 70))
    tab.page.keyboard.down("Control")
    tab.page.mouse.wheel(0, -120)
    tab.page.keyboard.up("Control")
    assert call_at_the_left()[0] == "wait in rank-1, on b"


def test_a_long_run_is_summed_up_until_its_calls_can_be_told_apart(opened, tmp_path):
    """Each of 1,000 rounds takes 4 ms, of which 1 ms is the message. Round 500 is 40 ms longer."""
    rounds = [f"compute 3e6; send 1 0 {MB // 10 - 14}"] * 1000
    rounds[500] = rounds[500].replace("3e6", "43e6")
    traces = ["; ".join(rounds), "; ".join(["recv 0 0 1e5"] * 1000)]
    tab = opened("explain", make_case(tmp_path / "long", traces))
    assert "share of each call in slices" in tab.text("#detail")
    rank, _, *shares = tab.hover(0.2, 10)
    assert rank == "rank-0, on a"
    assert [float(share.split()[1][:-1]) for share in shares] == pytest.approx([75, 25], abs=3)
    # Computation fills the lower three quarters of the lane.
    assert (tab.colour(0.2, 33) == COMPUTE, tab.colour(0.2, 4) == COMPUTE) == (True, False)

    tab.page.get_by_role("button", name="show").click()  # the longest wait
    assert "Arrows show" in tab.text("#detail")
    call = ["compute in rank-0, on a", "43 ms, from 2 s to 2.043 s", "t/0.txt, line 1002"]
    assert tab.hover(0.5, 5) == call
    tab.page.get_by_role("button", name="Whole run").click()
    assert "Zoom in for single calls" in tab.text("#detail")


def test_256_ranks_fit_a_screen_and_a_box_picks_some(opened, tmp_path):
    containers = "".join(f"create 0 r{rank} R 0 rank-{rank}\n" for rank in range(256))
    events = [f"push 0 S r{rank} work; pop {rank + 1} S r{rank}" for rank in range(256)]
    tab = opened("report", write_paje(tmp_path, ";".join(events), containers))
    assert tab.page.locator("#timeline").bounding_box()["height"] < 560
    assert tab.hover(0.1, 401)[:2] == ["work in rank-200", "201 s, from 0 s to 201 s"]
    assert tab.hover(0.9, 401) == ["rank-200", "(no state)"]
    tab.drag((0.1, 200), (0.2, 264))  # ranks 100 to 131
    assert tab.hover(0.5, 504)[0] == "work in rank-131"


def test_markup_in_names_stays_text(opened, tmp_path, marked_up, markup):
    tab = opened("report", marked_up)
    assert (tab.page.title(), tab.text("td")) == (markup["title"], markup["host"])
    assert tab.text(".diagnosis").startswith("Known bug. The tracer writes")
    assert tab.hover(0.1, 10)[0] == f"compute in rank-0, on {markup['host']}"
    assert tab.hover(0.1, 40, ".usage")[-1] == "traced usage 1.5 Gflop/s, 150% of capacity"

    name = "$$x$$</script><!--<img/src=x>"
    containers = f"create 0 r0 R 0 {name}\n"
    tab = opened("report", write_paje(tmp_path, f"push 0 S r0 {name}; pop 1 S r0", containers))
    assert tab.hover(0.5, 10)[0] == f"{name} in {name}"
    assert (tab.text("#calls-legend"), tab.page.locator("img").count()) == (name, 0)


def test_several_cases_have_their_scaling_and_the_largest_is_drawn(opened, tmp_path):
    one = make_case(tmp_path / "one", ["compute 4e9"])
    two = make_case(tmp_path / "two", ["compute 1e9", "compute 3e9"])
    tab = opened("explain", two, one)
    assert tab.page.locator(".sentence").count() == 2
    assert tab.hover(0.9, 100, ".scaling >> nth=1")[:2] == ["two, 2 ranks", "speed-up 1.33×"]  # noqa: RUF001
    assert tab.hover(0.9, 100, ".scaling >> nth=2")[2] == "load balance 66.7%"
    assert tab.hover(0.5, 70)[0] == "compute in rank-1, on b"
    assert str(tmp_path) not in (tmp_path / "page.html").read_text("utf-8")


def test_the_heat_map_has_each_resource(opened):
    tab = opened("report", CASES / "usage-exceeds-capacity")
    name, _, share = tab.hover(0.9, 5, "#heat")
    assert (name, share) == ("host node-0", "100% of capacity")


def crowded():
    """Four ranks compute for 3 s in each 4, over 100,000 calls of uneven length."""
    random, calls = np.random.default_rng(0), 25_000
    lengths = np.repeat(random.uniform(1, 2, (4, calls // 2)), 2, axis=1) * np.tile(
        [3, 1], calls // 2
    )
    ends = lengths.cumsum(axis=1)
    lane, name = np.repeat(np.arange(4), calls), np.tile([0, 1], 2 * calls)
    spans = Spans(lane, (ends - lengths).ravel(), ends.ravel(), name, ["compute", "send"])
    messages = Messages(lane, (lane + 1) % 4, spans.start, spans.end, np.full(len(lane), 10.0))
    lanes = [Lane(f"rank-{rank}", None, "trace") for rank in range(4)]
    return Timeline(lanes, spans, np.arange(len(lane)), None, messages, ends.max())


@pytest.mark.parametrize(
    ("room", "note"),
    [
        (2_000_000, "holds the whole run"),
        (800_000, "Of the run's 100,000 messages, there is room to draw the first"),
        (100_000, "100,000 calls are too many for one page"),
    ],
)
def test_the_data_fits_its_room_and_the_page_says_what_it_lacks(room, note):
    charts = charts_of(crowded(), [], None, room=room)
    assert size_of(charts.data) <= room
    assert note in charts.timeline_notes[0]
    assert charts.pairs.notes == ["1 MB in 100,000 messages."]


def test_slices_are_never_shown_as_calls(opened, tmp_path):
    charts, empty = charts_of(crowded(), [], None, room=100_000), Table((), ())
    run = dict.fromkeys(("sentence", "heading", "what_ifs", "efficiencies", "parts", "notes"), "")
    rest = dict.fromkeys(("title", "failed", "scaling", "longest_waits", "version"), "")
    page = render("explanation.html", charts, [], run=run, path=empty, waits=empty, **rest)
    (tmp_path / "page.html").write_bytes(page)
    tab = opened()
    for _ in range(3):
        tab.drag((0.5, 10), (0.55, 11))
    assert "share of each call in slices" in tab.text("#detail")
    rank, _, compute, _ = tab.hover(0.5, 10)
    assert (rank, float(compute.split()[1][:-1])) == ("rank-0", pytest.approx(75, abs=8))
