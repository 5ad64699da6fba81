# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Writes the manual's table of what is supported."""

from pathlib import Path

from .table import Chapter, is_built

HEADING = "| chapter | functions | missing |\n"


def table_row(chapter: Chapter, implementations: dict[str, Path]) -> str:
    rows = [row for row in chapter.rows if not {"removed", "mpix"} & set(row.flags)]
    missing = [f"`{row.c_name(False)}`" for row in rows if not is_built(row, implementations)]
    return f"| {chapter.title} | {len(rows)} | {', '.join(missing)} |\n" if rows else ""


def write_manual(page: str, chapters: list[Chapter], implementations: dict[str, Path]) -> str:
    """The page, with its table brought up to date."""
    before, _, rest = page.partition(HEADING)
    rows = "".join(sorted(table_row(chapter, implementations) for chapter in chapters))
    return f"{before}{HEADING}|---|---|---|\n{rows}\n" + rest.partition("\n\n")[2]
