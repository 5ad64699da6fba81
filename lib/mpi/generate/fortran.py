# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What Fortran sees of a row. The procedures have MPICH's names, so its programs link to them."""

from dataclasses import dataclass

from .table import Argument, Chapter, Row

HIDDEN_FLAGS = {"nofortran", "tool", "cast", "mpix"}


@dataclass(frozen=True)
class Procedure:
    row: Row
    is_f08: bool
    large: bool = False

    @property
    def arguments(self) -> list[Argument]:
        takes_command_line = self.row.name.startswith(("Init", "Info_create_env"))
        hidden = ("argc", "argv") if takes_command_line else ()
        return [argument for argument in self.row.arguments if argument.name not in hidden]

    @property
    def has_error(self) -> bool:
        return not self.row.result and not self.row.variadic

    @property
    def has_buffer(self) -> bool:
        return any(argument.kind == "buffer" for argument in self.row.arguments)

    @property
    def generic_name(self) -> str:
        """A variant whose function argument alone differs cannot share the generic name."""
        differs = {argument.is_function for argument in self.arguments if argument.widens}
        return self.row.c_name(self.large and differs == {True}).removesuffix(
            "_c" if self.row.name.endswith("_c") else ""
        )

    @property
    def name(self) -> str:
        if not self.is_f08:
            return f"MPI_{self.row.name}"
        return f"{self.row.c_name(self.large)}_f08{'ts' * self.has_buffer}"


def procedures(row: Row) -> list[Procedure]:
    if HIDDEN_FLAGS & set(row.flags):
        return []
    old = [] if row.name.endswith("_c") else [Procedure(row, is_f08=False)]
    if "nof08" in row.flags:
        return old
    # Addresses and counts are of one kind, so a variant that widens only addresses is no other.
    differs = any(argument.widens and argument.kind != "laint" for argument in row.arguments)
    return old + [Procedure(row, True, large) for large in row.variants if differs or not large]


def all_procedures(chapters: list[Chapter], is_f08: bool) -> list[Procedure]:
    rows = (row for chapter in chapters for row in chapter.rows)
    return [item for row in rows for item in procedures(row) if item.is_f08 == is_f08]
