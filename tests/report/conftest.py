import html
import json

import pytest
from support import UNEQUAL, make_case


@pytest.fixture
def markup():
    """A host's name and a title that would run, or break a plot, if they were not kept as text."""
    return {
        "host": "<img/src=x/onerror=document.title=1>$\\frac{",
        "title": "</title><script>document.title='run'</script> | @someone `x`",
    }


@pytest.fixture
def marked_up(tmp_path, markup):
    host = markup["host"]
    zone = f'<host id="{html.escape(host)}" speed="1Gf"/>'
    manifest = f"title = {json.dumps(markup['title'])}"
    return make_case(tmp_path / "case", UNEQUAL, f"{host} {host}", zone, manifest=manifest)


@pytest.fixture
def exchange(tmp_path):
    """Hosts do 1 Gflop/s, and their link 100 MB/s with no latency.

    Rank 0 computes for 1 s, and then sends 200 MB in 2 s. Rank 1 waits those 3 s for it, computes
    for 0.5 s, and answers with 50 MB in 0.5 s, for which rank 0 waits 1 s.
    """
    traces = [
        "compute 1e9; send 1 0 2e8; recv 1 0 5e7",
        "recv 0 0 2e8; compute 5e8; send 0 0 5e7",
    ]
    return make_case(tmp_path / "exchange", traces)


@pytest.fixture
def ring(tmp_path):
    """Fourteen ranks on two hosts. Rank r sends 1 + r kB to the next."""
    traces = [
        f"isend {(rank + 1) % 14} 0 {1000 * (rank + 1)}; recv {(rank - 1) % 14} 0 14000; waitall"
        for rank in range(14)
    ]
    return make_case(tmp_path / "ring", traces)
