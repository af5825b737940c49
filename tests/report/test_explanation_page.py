"""`explain --html`, as a file. test_browser.py has its charts."""

from support import cli, make_case


def test_it_replaces_its_own_page_with_the_same_bytes_and_no_other_file(tmp_path, exchange):
    page = tmp_path / "page.html"
    assert "holds this run back" in cli("explain", exchange, "--html", page).stdout
    first = page.read_bytes()
    assert cli("explain", exchange, "--json", "--html", page).stdout.startswith("{")
    assert page.read_bytes() == first
    page.write_bytes(b"mine")
    done = cli("explain", exchange, "--html", page)
    assert (done.returncode, done.stdout, page.read_bytes()) == (2, "", b"mine")


def test_a_run_that_takes_no_time_has_a_page_and_one_that_fails_has_none(tmp_path):
    page = tmp_path / "page.html"
    deadlock = make_case(tmp_path / "stuck", ["recv 1 0 8; send 1 0 8", "recv 0 0 8; send 0 0 8"])
    assert (cli("explain", deadlock, "--html", page).returncode > 0, page.exists()) == (True, False)
    assert cli("explain", make_case(tmp_path / "idle", [""]), "--html", page).returncode == 0
    assert "No call takes any time" in page.read_text("utf-8")
