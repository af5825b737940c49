"""What a release of SimGrid would misread or ignore in a platform and its profiles."""

from __future__ import annotations

from smpi_repro.base.errors import Problem
from smpi_repro.case.platform import Platform
from smpi_repro.case.reading import Problems
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.profiles import parse_profile


def check_platform(platform: Platform, build: Build) -> list[Problem]:
    in_profiles = Problems()
    for source in platform.profile_sources:
        parse_profile(source, build, in_profiles)
    unfixed = Problems()
    for fix, ignored in platform.ignored_until_fixed.items():
        for line, cause, remedy in () if fix in build.fixes else ignored:
            unfixed.add("ignored", platform.file, line, f"{cause}; {remedy}", "warning")
    return [*platform.problems, *unfixed, *in_profiles]
