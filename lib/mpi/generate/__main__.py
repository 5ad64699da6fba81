# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Writes every generated file. Run it from the repository's root."""

import argparse
from pathlib import Path

from .entries import write_calls, write_entries
from .glue import write_glue
from .header import write_header
from .manual import write_manual
from .modules import write_fortran
from .table import MPICH, STANDARD, find_implementations, read_chapters


def update(path: Path, text: str) -> None:
    """Leaves a file that is right alone, so that nothing is rebuilt for it."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("include", type=Path, help="the folder of the public headers")
    parser.add_argument("generated", type=Path, help="the folder of generated sources")
    options = parser.parse_args()
    chapters = read_chapters()
    implementations = find_implementations()

    page = write_manual(Path("docs/mpi.md").read_text(), chapters, implementations)
    update(options.generated / "mpi.md", page)
    update(options.include / "mpi.h", write_header(chapters, STANDARD))
    update(options.include / "mpich/mpi.h", write_header(chapters, MPICH))
    update(options.generated / "calls.h", write_calls(chapters, implementations))
    for chapter in chapters:
        update(options.generated / f"{chapter.name}.c", write_entries(chapter, implementations))
        update(options.generated / f"fortran/{chapter.name}.c", write_glue(chapter))
    for abi, include in ((STANDARD, options.include), (MPICH, options.include / "mpich")):
        header, modules = write_fortran(chapters, abi)
        update(include / "mpif.h", header)
        update(options.generated / f"fortran/{abi}.f90", modules)


main()
