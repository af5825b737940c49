"""The cache of builds: what each prefix is called, and which fixes it was built with."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.version import Version

from smpi_repro.base.files import cache_folder, safe_name, short_digest
from smpi_repro.simgrid.build.fixes import FIXED, BugFix
from smpi_repro.simgrid.build.releases import AnyFix, Release, parse_version, stock_fixes

RECORD = "smpi-repro.json"
_OPTIMISED = "-optimised"
_CHECKOUT = "source-"

FixDigests = dict[str, str]  # by the name of the fix


def builds_folder() -> Path:
    """Holds one prefix a build. A prefix gets there by a rename, so none is half built."""
    return cache_folder() / "simgrid"


def release_prefix(release: Release, *, optimise: bool, bug_fixes: Sequence[BugFix] = ()) -> Path:
    """Where the release with exactly its fixes is, or else is to go."""
    suffix = _OPTIMISED if optimise else ""
    wanted = _digests([*release.fixes, *bug_fixes])
    if bug_fixes:
        return builds_folder() / f"{release.name}+{FIXED}{_key(wanted)}{suffix}"
    plain = builds_folder() / f"{release.name}{suffix}"
    if not wanted and not recorded_fixes(plain):
        return plain
    return builds_folder() / f"{release.name}{_key(wanted)}{suffix}"


def checkout_prefix(checkout: Path, *, is_fixed: bool = False) -> Path:
    name = f"{_CHECKOUT}{safe_name(checkout.name)}-{short_digest(checkout)}"
    return builds_folder() / (f"{name}+{FIXED}" if is_fixed else name)


def is_cached(prefix: Path) -> bool:
    return prefix.parent.resolve() == builds_folder().resolve()


def is_checkout(prefix: Path) -> bool:
    return is_cached(prefix) and prefix.name.startswith(_CHECKOUT)


def is_stock(prefix: Path, version: Version) -> bool:
    """Whether it holds the release as published, but for the fixes that it needs to compile."""
    stock = _digests(stock_fixes(version))
    if not is_cached(prefix):
        # A system's own SimGrid is taken at its word.
        return not (prefix / RECORD).exists() or recorded_fixes(prefix) == stock
    bare_name = prefix.name.removesuffix(_OPTIMISED).removesuffix(_key(stock))
    return parse_version(bare_name) == version and recorded_fixes(prefix) == stock


def has_fortran(prefix: Path) -> bool:
    """Whether it has smpif90, and the module that programs use."""
    return (prefix / "include/smpi/mpi.mod").is_file()


def record_fixes(prefix: Path, fixes: Iterable[AnyFix]) -> None:
    (prefix / RECORD).write_text(json.dumps({"fixes": _digests(fixes)}), encoding="utf-8")


def recorded_fixes(prefix: Path) -> FixDigests:
    try:
        record = json.loads((prefix / RECORD).read_text(encoding="utf-8"))
        return dict(record["fixes"])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, LookupError, TypeError):
        # With a damaged record, the prefix must pass for no build that can be asked for.
        return {"unknown": ""}


def _digests(fixes: Iterable[AnyFix]) -> FixDigests:
    return {fix.name: fix.digest for fix in fixes}


def _key(fixes: FixDigests) -> str:
    return "-" + short_digest(*sorted(fixes.items()))
