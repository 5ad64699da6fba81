# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Turns the files under selftests/, and their "test:" lines, into cases to run."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(os.environ.get("BUILD", "build"))
SELFTESTS = Path("selftests")
PATTERNS = ["unit/*.c", "fuzz/*.c", "core/*.c", "mpi/*.[cfF]*", "tools/*.sh", "guest/*.[cs]*"]
KERNELS = ["6.1", "6.12", "debug"]
PLACES = ["host", "shm", "tcp", "mpich", *KERNELS]
JOB_FOLDERS = ("core", "mpi")
GUEST_SLOWDOWN = {"6.1": 3, "6.12": 3, "debug": 20}
DEFAULTS = {"ranks": "2", "on": "", "timeout": "60", "status": "0"} | dict.fromkeys(
    ("args", "launch", "vm", "alone", "needs"), ""
)
FUZZ_ARGUMENTS = ["-seed=1", "-runs=20000", "-max_total_time=3", f"-artifact_prefix={BUILD}/"]
HOST_ENVIRONMENT = {"KMPI_INTERFACES": "lo", "KMPI_ENGINE": "embedded"}


@dataclass
class Case:
    name: str
    place: str
    command: list[str]
    environment: dict[str, str]
    targets: list[str]
    timeout_s: int
    status: int = 0
    alone: bool = False
    vm_options: tuple[str, ...] = ()


@dataclass
class Variant:
    """One "test:" line."""

    source: Path
    label: str
    options: dict[str, str] = field(default_factory=DEFAULTS.copy)
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return self.source.parent.name

    def words(self, option: str) -> list[str]:
        return shlex.split(self.options[option])


def expand_places(text: str) -> list[str]:
    places = text.replace("guest", ",".join(KERNELS)).split(",")
    if unknown := set(places) - set(PLACES):
        raise ValueError(f"{', '.join(unknown)} is not among: guest, {', '.join(PLACES)}")
    return places


def read_variants(source: Path) -> Iterator[Variant]:
    lines = re.findall(r"^(?:[/ ]\*|#|!) test: (.*?)(?: \*/)?$", source.read_text(), re.MULTILINE)
    for number, line in enumerate(lines or [""], 1):
        variant = Variant(source, f"#{number}" if len(lines) > 1 else "")
        for word in shlex.split(line):
            key, equals, value = word.partition("=")
            if key.isupper():
                variant.environment[key] = value
            elif key in DEFAULTS:
                variant.options[key] = value if equals else "yes"
            else:
                raise ValueError(f"{source}: {key} is not among: {', '.join(DEFAULTS)}")
        yield variant


def places_of(variant: Variant) -> list[str]:
    if variant.options["on"]:
        return expand_places(variant.options["on"])
    if variant.folder in JOB_FOLDERS:
        in_both_abis = variant.folder == "mpi" and variant.source.suffix == ".c"
        return ["shm", "tcp", *["mpich"] * in_both_abis, *KERNELS]
    return KERNELS if variant.folder == "guest" else ["host"]


def rank_counts(variant: Variant, place: str) -> list[int]:
    """Shared memory gets every count; the slower places, the first that involves a peer."""
    counts = [int(count) for count in variant.options["ranks"].split(",")]
    with_peers = [count for count in counts if count > 1]
    if place == "shm":
        return counts
    return (with_peers or counts if place == "mpich" else with_peers)[:1]


def base_case(variant: Variant, place: str) -> Case:
    source = variant.source
    if source.suffix == ".sh":
        helpers = [BUILD / path.with_suffix("") for path in source.parent.glob("programs/*.c")]
        command, targets = ["bash", str(source)], ["all", *map(str, helpers)]
    else:
        program = str(BUILD / source.with_suffix(".mpich" if place == "mpich" else ""))
        command, targets = [program], [program]
    if variant.folder == "fuzz":
        command += FUZZ_ARGUMENTS
    return Case(
        name=f"{variant.folder}/{source.stem}{variant.label} [{place}]",
        place=place,
        command=command + variant.words("args"),
        environment=({} if place in KERNELS else HOST_ENVIRONMENT) | variant.environment,
        targets=targets + [str(BUILD / SELFTESTS / name) for name in variant.words("needs")],
        timeout_s=int(variant.options["timeout"]) * GUEST_SLOWDOWN.get(place, 1),
        status=int(variant.options["status"]),
        alone=bool(variant.options["alone"]),
        vm_options=tuple(variant.words("vm")),
    )


def job_case(variant: Variant, place: str, ranks: int) -> Case:
    case = base_case(variant, place)
    launcher = ["kmpirun", *variant.words("launch"), "-n", str(ranks)]
    if place in KERNELS:
        launcher = ["as-user", *launcher, "-hosts", "node0,node1"]
        case.environment = {"KMPI_ENGINE": "module"} | case.environment
    elif place == "tcp":
        case.environment = {"KMPI_TRANSPORTS": "tcp"} | case.environment
    case.name += f" -n {ranks}"
    case.command = launcher + case.command
    case.targets.append("all")
    return case


def find_cases(filters: list[str], places: list[str]) -> Iterator[Case]:
    """A filter is the start of a test's path, with or without "selftests/"."""
    starts = tuple(f"{SELFTESTS}/{text.removeprefix(f'{SELFTESTS}/')}" for text in filters or [""])
    sources = [path for pattern in PATTERNS for path in sorted(SELFTESTS.glob(pattern))]
    for source in (path for path in sources if str(path).startswith(starts)):
        for variant in read_variants(source):
            for place in (place for place in places_of(variant) if place in places):
                if variant.folder in JOB_FOLDERS:
                    yield from (job_case(variant, place, n) for n in rank_counts(variant, place))
                else:
                    yield base_case(variant, place)
