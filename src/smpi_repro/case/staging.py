"""A case as the files that SimGrid gets, under names that it and its scripts cannot misread."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

from smpi_repro.base.errors import excerpt, refusal
from smpi_repro.base.processes import check_not_stopped
from smpi_repro.case.case import DEFAULT, Case
from smpi_repro.case.hostfile import hostfile_text
from smpi_repro.case.manifest import FILE_NAME, Manifest
from smpi_repro.case.platform import Platform
from smpi_repro.case.reading import is_inside
from smpi_repro.mpi.actions import Action

# Names of our own beside the inputs, and files that smpirun or its Python could load as code.
_NOT_FOR_INPUTS = re.compile(r"tmp(/.*)?|.*\.(paje|sh|log|json|py|pyc|so)|.*\.so\..*|case\.toml")


def case_files(
    manifest: Manifest, platform: Mapping[str, bytes], hosts: Sequence[str], traces: Sequence[bytes]
) -> dict[str, bytes]:
    """A case in the usual layout. `platform` holds platform.xml and the files that it names."""
    names = [f"traces/rank-{rank}.txt" for rank in range(len(traces))]
    if len(traces) == 1 and (manifest.ranks or 1) > 1:
        names = ["traces/shared.txt"]
    return {
        FILE_NAME: _in_usual_layout(manifest),
        **platform,
        DEFAULT.hostfile: hostfile_text(hosts).encode(),
        DEFAULT.traces: "".join(f"{name}\n" for name in names).encode(),
        **dict(zip(names, traces, strict=True)),
    }


def trace_text(rank: int, actions: Iterable[Action | str]) -> bytes:
    check_not_stopped()
    actions = list(actions)
    # A long trace repeats a few actions, so each is formatted once.
    lines = {action: f"{rank} {action}\n" for action in set(actions)}
    return "".join(map(lines.__getitem__, actions)).encode()


def platform_files(platform: Platform) -> dict[str, bytes]:
    """None for a compiled one: code never becomes a file of a case, nor so of a bundle."""
    return {} if platform.library else {DEFAULT.platform: platform.text, **platform.attachments}


def stage(case: Case, *, as_written: bool = False) -> dict[str, bytes]:
    """Self-contained, and itself a case. `as_written` takes the traces' files as they are."""
    if case.manifest.verbatim:
        return _verbatim(case)
    assert case.platform
    if as_written:
        traces = [case.originals[name] for name in case.trace_files]
    else:
        traces = [trace_text(rank, trace.actions) for rank, trace in enumerate(case.traces)]
    return case_files(case.manifest, platform_files(case.platform), case.hosts, traces)


def _in_usual_layout(manifest: Manifest) -> bytes:
    usual = manifest.changed(
        platform=DEFAULT.platform, hostfile=DEFAULT.hostfile, traces=DEFAULT.traces
    )
    return usual.to_toml().encode()


def _verbatim(case: Case) -> dict[str, bytes]:
    """Files that others name must keep their names, since those others are not rewritten."""
    manifest = case.manifest
    main_files = {
        DEFAULT.platform: posixpath.normpath(manifest.platform),
        DEFAULT.hostfile: posixpath.normpath(manifest.hostfile),
        DEFAULT.traces: posixpath.normpath(manifest.traces),
    }
    files = {staged: case.originals[name] for staged, name in main_files.items()}
    # The platform moves to the top of the folder, and the files that it names move with it.
    platform_folder = posixpath.dirname(main_files[DEFAULT.platform])
    for name in case.originals.keys() - main_files.values():
        staged = name if name in case.trace_files else name.removeprefix(f"{platform_folder}/")
        if not is_inside(staged) or staged in files or _NOT_FOR_INPUTS.fullmatch(staged):
            message = (
                f"with verbatim = true, {excerpt(name, 200)} cannot be staged under that name; "
                "move it into the case folder, as a .txt file"
            )
            raise refusal(case.name, None, message)
        files[staged] = case.originals[name]
    if case.platform and case.platform.library:
        del files[DEFAULT.platform]
    return {FILE_NAME: _in_usual_layout(manifest), **files}
