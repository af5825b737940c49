"""From a platform file's bytes to a text that SimGrid's parser and ours take, line for line."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress
from xml.parsers import expat

from smpi_repro.base.errors import excerpt, refusal
from smpi_repro.case.platform import PROLOGUE
from smpi_repro.case.reading import Reader

_PROLOGUE_START = re.compile(r"(?P<blanks>\s*)(?P<declaration><\?xml[^>]*\?>)?")
_COMMENT = re.compile(r"(?<=<!--).*?(?=-->|\Z)", re.DOTALL)


def encoding_of(name: str, reader: Reader) -> str:
    content = reader.originals[name]
    if content.isascii() or not content.lstrip().startswith(b"<?xml"):
        return "utf-8"
    declared = _declared_encoding(content)
    try:
        # The declaration was read as ASCII, so this rules out UTF-16 and EBCDIC too.
        is_usable = b"<?xml".decode(declared, errors="replace") == "<?xml"
    except (LookupError, ValueError):
        is_usable = False
    if not is_usable:
        message = (
            f"the file is not in the encoding that it declares, {excerpt(declared)}, or that "
            "one is unknown; save it as UTF-8, and declare that"
        )
        raise refusal(reader.shown(name), 1, message)
    return codecs.lookup(declared).name


def decoded(name: str, reader: Reader, encoding: str) -> str:
    return _with_plain_prologue(reader.text(name, encoding), name, reader)


def for_the_parser(text: str) -> bytes:
    return _COMMENT.sub(_without_double_hyphens, text).encode(errors="replace")


def _with_plain_prologue(text: str, name: str, reader: Reader) -> str:
    """SimGrid's parser needs a DOCTYPE and takes few forms of the XML declaration."""
    start = _PROLOGUE_START.match(text)
    assert start
    has_doctype = "<!DOCTYPE" in text
    declared = (start["declaration"] or "").lower()
    is_unparsable = declared and (start["blanks"] or "standalone" in declared)
    is_untrue_once_staged = "encoding" in declared and not ("utf-8" in declared or text.isascii())
    if has_doctype and not is_unparsable and not is_untrue_once_staged:
        return text
    reader.repaired(name, "XML prologue")
    declaration, doctype = PROLOGUE.splitlines()
    prologue = declaration if has_doctype else declaration + doctype
    newlines_kept = "\n" * start[0].count("\n")
    return prologue + newlines_kept + text[start.end() :]


def _without_double_hyphens(comment: re.Match[str]) -> str:
    """XML forbids them. SimGrid does not, and some of its examples draw with them."""
    text = comment[0]
    return text.replace("-", "=") if "--" in text or text.endswith("-") else text


def _declared_encoding(content: bytes) -> str:
    declared = []
    parser = expat.ParserCreate("utf-8")
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding)
    declaration, end, _ = content.lstrip().partition(b"?>")
    with suppress(expat.ExpatError):  # the full reading says what is wrong
        parser.Parse(declaration + end, False)
    return next(filter(None, declared), "utf-8")
