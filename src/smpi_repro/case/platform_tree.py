"""A case's platform as a tree of elements, for edits that need not keep its layout."""

from __future__ import annotations

from typing import TYPE_CHECKING
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from smpi_repro.base.errors import Unchecked
from smpi_repro.case.editing import with_platform
from smpi_repro.case.platform import NO_XML, PROLOGUE

if TYPE_CHECKING:  # a case brings in pydantic, which the check of a bare trace does without
    from smpi_repro.case.case import Case

ZONES = ("zone", "AS")


def platform_text(root: Element) -> bytes:
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode").replace(" />", "/>")
    return f"{PROLOGUE}{text}\n".encode()


class PlatformTree:
    """A copy of the platform and of its files. Change them in place, and then ask for the case."""

    def __init__(self, case: Case) -> None:
        assert case.platform
        if case.platform.library:
            raise Unchecked(NO_XML)
        self._case = case
        self.root = ElementTree.fromstring(case.platform.text)
        self.files = dict(case.platform.attachments)

    def elements(self, *tags: str) -> list[Element]:
        return [element for element in self.root.iter() if element.tag in tags]

    @property
    def has_latency_profile(self) -> bool:
        elements = self.elements("link", "trace_connect")
        return any(e.get("latency_file") or e.get("kind") == "LATENCY" for e in elements)

    def attach(self, element: Element, attribute: str, text: str) -> None:
        """Make the attribute name a new file with this text."""
        name = f"added/{len(self.files)}.txt"
        self.files[name] = text.encode()
        element.set(attribute, name)

    def case(self) -> Case:
        return with_platform(self._case, platform_text(self.root), self.files) or self._case
