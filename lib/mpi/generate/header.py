# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Writes mpi.h for one ABI."""

from string import Template

from .table import HANDLES, MPICH, TABLE, Chapter, Constant, Row, read_callbacks, read_constants

TOOL_HANDLES = (
    "enum",
    "cvar_handle",
    "pvar_handle",
    "pvar_session",
    "event_registration",
    "event_instance",
)
ENUMERATIONS = ("MPI_T_cb_safety", "MPI_T_source_order")
STATUS_FIELDS = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR"]


def status_fields(abi: str) -> list[str]:
    if abi == MPICH:
        return ["count_lo", "count_hi_and_cancelled", *STATUS_FIELDS]
    return [*STATUS_FIELDS, "MPI_internal[5]"]


def handle_types(abi: str) -> list[str]:
    names = [c_type for c_type, _ in HANDLES.values()] + [f"MPI_T_{name}" for name in TOOL_HANDLES]
    return [
        f"typedef int {name};"
        if abi == MPICH and not name.startswith(("MPI_File", "MPI_T_"))
        else f"typedef struct MPI_ABI_{name.removeprefix('MPI_')} *{name};"
        for name in names
    ]


def enumeration(name: str, constants: list[Constant]) -> str:
    members = [f"\t{item.name} = {item.value}" for item in constants if item.c_type == name]
    return f"typedef enum {name} {{\n" + ",\n".join(members) + f"\n}} {name};"


def definition(constant: Constant) -> str:
    if constant.value == "extern":
        return f"extern {constant.c_type} const {constant.name};"
    if constant.c_type != "int":
        return f"#define {constant.name} (({constant.c_type}){constant.value})"
    value = f"({constant.value})" if constant.value.startswith("-") else constant.value
    return f"#define {constant.name} {value}"


def declare(row: Row) -> str:
    """A program may have made a macro of a removed call, for libraries that lack it."""
    names = [(large, prefix) for large in row.variants for prefix in ("", "P")]
    text = "\n".join(f"{row.prototype(*name)};" for name in names)
    return f"#ifndef {row.c_name(False)}\n{text}\n#endif" if "removed" in row.flags else text


def write_header(chapters: list[Chapter], abi: str) -> str:
    constants = [item for item in read_constants(abi) if not item.fortran_only]
    definitions = [definition(item) for item in constants if item.c_type not in ENUMERATIONS]
    callbacks = [
        f"typedef {row.prototype(large)};" for row in read_callbacks() for large in row.variants
    ]
    prototypes = []
    for chapter in chapters:
        prototypes.append(f"\n/* {chapter.title} */")
        prototypes += [declare(row) for row in chapter.rows if "mpix" not in row.flags]
    if abi == MPICH:
        prototypes.append("\nMPI_Copy_function MPIR_Dup_fn;")
    return Template((TABLE / "mpi.h.in").read_text()).substitute(
        abi="MPICH's ABI" if abi == MPICH else "the standard ABI",
        wide="long long" if abi == MPICH else "int64_t",
        status="\n".join(f"\tint {field};" for field in status_fields(abi)),
        handles="\n".join(handle_types(abi)),
        enumerations="\n\n".join(enumeration(name, constants) for name in ENUMERATIONS),
        constants="\n".join(definitions),
        callbacks="\n".join(callbacks),
        prototypes="\n".join(prototypes),
    )
