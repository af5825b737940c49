"""Results as JUnit XML, for CI servers."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree

from smpi_repro.base.text import printable
from smpi_repro.judge.result import Result
from smpi_repro.report.wording import build_names

JUNIT_MARKER = b'<testsuites name="smpi-repro"'

# No evidence is no pass, so `inconclusive` is an error and not a skip.
_ELEMENTS = {
    "fail": "failure",
    "fixed": "failure",
    "invalid": "error",
    "inconclusive": "error",
    "skipped": "skipped",
}


def to_junit(results: Sequence[Result]) -> bytes:
    from smpi_repro.report.terminal import details  # loads Rich, which --json does without

    tags = [_ELEMENTS.get(result.verdict) for result in results]
    attributes = {
        "name": "smpi-repro",
        "tests": str(len(results)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
    }
    root = ElementTree.Element("testsuites", attributes)
    # Jenkins' schema has `skipped` on a suite, and not on the root.
    skipped = str(tags.count("skipped"))
    suite = ElementTree.SubElement(root, "testsuite", attributes, skipped=skipped)
    # A server keeps a test's history by its class, and a build's id changes with each install.
    names = build_names(results)
    for result, tag in zip(results, tags, strict=True):
        case = ElementTree.SubElement(suite, "testcase", name=printable(result.case))
        case.set("classname", f"simgrid-{names[result.build] or 'unknown'}")
        body = ElementTree.SubElement(case, tag or "system-out")
        body.text = details(result, name_the_build=True).plain
        if tag:
            reasons = "; ".join(result.reasons or map(str, result.problems[:1]))
            body.set("message", printable(f"{result.verdict}: {reasons}"))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"
