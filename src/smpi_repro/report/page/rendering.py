"""One file that works offline: the text, the charts' data, Bokeh's script and ours."""

from __future__ import annotations

import hashlib
import json
import re
from base64 import b64encode
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from smpi_repro.base.text import printable
from smpi_repro.report.page.charts import Charts
from smpi_repro.report.private import Hider, path_hider

MARKER = b'<meta name="generator" content="smpi-repro">'

_OUR_SCRIPTS = ("data", "plots", "lanes", "timeline", "usage", "totals", "main")
_CODE = re.compile(r"(?<![^\s(])`([^`\n]+)`(?![^\s.,;:)])")


def render(template: str, charts: Charts, paths: Iterable[str | Path], **values: object) -> bytes:
    """Every text is escaped, and loses its absolute paths, such as the known `paths`."""
    hide_paths = path_hider(paths)

    def finalize(value: object) -> object:
        is_markup = hasattr(value, "__html__")  # a macro's output, whose texts have been here
        return hide_paths(value) if isinstance(value, str) and not is_markup else value

    def prose(text: str) -> Markup:
        """Our sentences put commands in backticks."""
        pieces = map(escape, _CODE.split(hide_paths(text)))
        return Markup().join(
            Markup("<code>%s</code>") % piece if index % 2 else piece
            for index, piece in enumerate(pieces)
        )

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("smpi_repro.report.page", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=finalize,
    )
    templates.filters["prose"] = prose
    scripts = _scripts() if charts.data else []
    text = templates.get_template(template).render(
        charts=charts, allowed_scripts=" ".join(map(_hash, scripts)) or "'none'", **values
    )
    if scripts:
        # With no `<` in it, no name can end the element.
        data = json.dumps(_as_shown(charts.data, hide_paths), allow_nan=False).replace(
            "<", r"\u003c"
        )
        scripts_in_place = "".join(f"<script>{script}</script>\n" for script in scripts)
        ending = f'<script type="application/json" id="data">{data}</script>\n{scripts_in_place}'
    else:
        ending = ""
    return f"{printable(text)}\n{ending}</html>\n".encode()


def _as_shown(data: object, hide_paths: Hider) -> object:
    if isinstance(data, dict):
        if "packed" in data:
            return data
        return {key: _as_shown(value, hide_paths) for key, value in data.items()}
    if isinstance(data, list):
        return [_as_shown(item, hide_paths) for item in data]
    return printable(hide_paths(data)) if isinstance(data, str) else data


def _scripts() -> list[str]:
    from bokeh.resources import Resources

    bokeh = Resources(mode="inline", components=["bokeh", "bokeh-api"], log_level="warn").js_raw
    folder = files("smpi_repro.report.page") / "scripts"
    ours = [(folder / f"{name}.js").read_text(encoding="utf-8") for name in _OUR_SCRIPTS]
    return ["\n".join(bokeh), "\n".join(['"use strict";', *ours])]


def _hash(script: str) -> str:
    """By which the page's policy allows that script, and so no other."""
    return f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
