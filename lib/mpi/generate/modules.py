# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Writes mpif.h, and the parts of the Fortran modules that come from the table."""

from itertools import groupby
from string import Template

from .fortran import Procedure, all_procedures
from .header import status_fields
from .table import (
    HANDLE_TYPES,
    SOURCES,
    Argument,
    Chapter,
    Constant,
    element_type,
    read_callbacks,
    read_constants,
)

TEMPLATES = SOURCES / "fortran"
INTEGERS = {
    "int": "integer",
    "MPI_Fint": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
}
TYPES = {
    "logical": "logical",
    "double": "double precision",
    "attribute": INTEGERS["MPI_Aint"],
    "state": INTEGERS["MPI_Aint"],
    "oldattribute": "integer",
    "ranges": "integer",
    "f08status": "type(MPI_Status)",
} | dict.fromkeys(["string", "strings", "stringlists"], "character(len=*)")
SHAPES = {"ranges": "(3, *)", "strings": "(*)", "stringlists": "(count, *)", "fstatus": "(*)"}


def scalar_type(kind: str, procedure: Procedure) -> str:
    if kind == "state" and procedure.row.name == "Keyval_create":
        return "integer"
    if kind in TYPES:
        return TYPES[kind]
    c_type = element_type(kind, procedure.large)
    if c_type in INTEGERS:
        return INTEGERS[c_type]
    return f"type({c_type})" if procedure.is_f08 else "integer"


def is_unchecked(argument: Argument, procedure: Procedure) -> bool:
    """MPICH's mpi module lets vector collectives mix up scalars and arrays, so programs do."""
    is_vector = procedure.has_buffer and any(item.length == "" for item in procedure.arguments)
    is_loose = is_vector and (argument.length == "" or argument.handle == "type")
    return not procedure.is_f08 and (argument.kind in ("buffer", "pointer") or is_loose)


def declare(argument: Argument, procedure: Procedure, is_callback: bool) -> list[str]:
    name, kind = argument.name, argument.kind
    if argument.is_function:
        interface = element_type(kind, procedure.large)
        return [f"procedure({interface}) :: {name}" if procedure.is_f08 else f"external :: {name}"]
    if is_unchecked(argument, procedure):
        return [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}", f"type(*) :: {name}(*)"]
    if kind == "buffer":
        return [f"type(*), asynchronous{', intent(in)' * (not argument.is_output)} :: {name}(..)"]
    if kind == "pointer":
        return [f"type(c_ptr){', value' * is_callback} :: {name}"]
    is_array = argument.is_array or (kind == "status" and not procedure.is_f08)
    shape = SHAPES.get(kind, "(*)" * is_array)
    # Outputs get no intent: some keep their value when a call has nothing to report.
    intent = ", intent(in)" * (not argument.is_output and not is_callback)
    return [f"{scalar_type(kind, procedure)}{intent} :: {name}{shape}"]


def interface(procedure: Procedure, name: str, is_callback: bool = False) -> list[str]:
    result = None if procedure.row.result == "void" else procedure.row.result
    unit = "function" if result else "subroutine"
    names = [argument.name for argument in procedure.arguments] + ["ierror"] * procedure.has_error
    lines = ["import"]
    for argument in procedure.arguments:
        lines += declare(argument, procedure, is_callback)
    if procedure.has_error:
        lines.append(f"integer{', optional' * (procedure.is_f08 and not is_callback)} :: ierror")
    if result:
        lines.append(f"{scalar_type(result, procedure)} :: {name}")
    head = f"{unit} {name}(" + ", &\n    ".join(names) + ")"
    return [head, *(f"  {line}" for line in lines), f"end {unit}"]


def interfaces(chapters: list[Chapter], is_f08: bool) -> str:
    lines = []
    listed = sorted(all_procedures(chapters, is_f08), key=lambda item: item.generic_name)
    for generic, group in groupby(listed, key=lambda item: item.generic_name):
        members = list(group)
        for prefix in ("", "P"):
            lines.append(f"interface {prefix}{generic}" if is_f08 else "interface")
            lines += [line for item in members for line in interface(item, prefix + item.name)]
            lines.append("end interface")
    return "\n".join(lines)


def callback_interfaces() -> str:
    return "\n".join(
        line
        for row in read_callbacks()
        if not {"tool", "nof08"} & set(row.flags)
        for large in row.variants
        for line in interface(Procedure(row, True, large), row.c_name(large), is_callback=True)
    )


def fortran_constants(abi: str) -> list[Constant]:
    """With values as Fortran has them: signed, lengths without a terminator, and indices from 1."""
    constants = [Constant("MPI_VERSION", "int", "5"), Constant("MPI_SUBVERSION", "int", "0")]
    for item in read_constants(abi):
        if "*" in item.c_type or item.name.startswith("MPI_T_"):
            continue
        name, value = item.name.replace("MPI_F_", "MPI_"), int(item.value, 0)
        value -= (value >= 1 << 31) << 32
        value -= name.startswith("MPI_MAX_") and name != "MPI_MAX_INFO_VAL"
        value += name in ("MPI_SOURCE", "MPI_TAG", "MPI_ERROR")
        value += item.c_type == "int" and value >> 30 == 1  # MPICH's predefined attribute keys
        constants.append(Constant(name, item.c_type, str(value)))
    values = {item.name: item.value for item in constants}
    # The removed constructors still exist in Fortran, and give their successors' combiners.
    combiners = [f"MPI_COMBINER_{name}" for name in ("HVECTOR", "HINDEXED", "STRUCT")]
    missing = [name for name in combiners if f"{name}_INTEGER" not in values]
    return constants + [Constant(f"{name}_INTEGER", "int", values[name]) for name in missing]


def fixed_form(constant: Constant) -> str:
    """Valid in both source forms, so it stays within columns 7 to 72."""
    declared = INTEGERS.get(constant.c_type, "integer")
    return f"      {declared} {constant.name}\n      parameter ({constant.name}={constant.value})"


def f08_parameter(constant: Constant) -> str:
    name, c_type, value = constant.name, constant.c_type, constant.value
    if c_type in HANDLE_TYPES:
        return f"type({c_type}), parameter :: {name} = {c_type}({value})"
    return f"{INTEGERS[c_type]}, parameter :: {name} = {value}"


def handle_parts() -> dict[str, str]:
    """Each handle's type, and its comparisons with itself and with plain integers."""
    types, operators, functions = [], [], []
    for handle in sorted(HANDLE_TYPES):
        types += [f"type, bind(c) :: {handle}", "  integer(c_int) :: MPI_VAL", "end type"]
        sides = {"f08": (f"type({handle})", "%MPI_VAL"), "f": ("integer", "")}
        for word, operator in (("eq", "=="), ("neq", "/=")):
            for left, right in (("f08", "f08"), ("f08", "f"), ("f", "f08")):
                name = f"{handle}_{word}" if left == right else f"{handle}_{left}_{word}_{right}"
                operators += [f"interface operator({operator})", f"  module procedure {name}"]
                operators.append("end interface")
                functions += [
                    f"elemental logical function {name}(a, b)",
                    f"  {sides[left][0]}, intent(in) :: a",
                    f"  {sides[right][0]}, intent(in) :: b",
                    f"  {name} = a{sides[left][1]} {operator} b{sides[right][1]}",
                    "end function",
                ]
    return {"handles": "\n".join(types + operators), "comparisons": "\n".join(functions)}


def sizeof_parts() -> dict[str, str]:
    kinds = {"character": "character", "logical": "logical"}
    kinds |= {f"xint{bits}": f"integer(int{bits})" for bits in (8, 16, 32, 64)}
    for bits in (32, 64, 128):
        kinds |= {f"xreal{bits}": f"real(real{bits})", f"xcomplex{bits}": f"complex(real{bits})"}
    template = Template(
        "subroutine MPI_Sizeof_$name(x, size, ierror)\n  $kind, intent(in) :: x(..)\n"
        "  integer, intent(out) :: size\n  integer, optional, intent(out) :: ierror\n"
        "  size = storage_size(x) / 8\n  if (present(ierror)) ierror = 0\nend subroutine"
    )
    return {
        "sizeof_names": "\n".join(f"  module procedure MPI_Sizeof_{name}" for name in kinds),
        "sizeofs": "\n".join(template.substitute(name=n, kind=k) for n, k in kinds.items()),
    }


def write_fortran(chapters: list[Chapter], abi: str) -> tuple[str, str]:
    """mpif.h, and the source of all the modules."""
    constants = fortran_constants(abi)
    fields = (field.replace("[", "(").replace("]", ")") for field in status_fields(abi))
    parts = handle_parts() | sizeof_parts()
    parts |= {
        "status": "\n".join(f"  integer(c_int) :: {field}" for field in fields),
        "parameters": "\n".join(map(fixed_form, constants)),
        "f08_parameters": "\n".join(map(f08_parameter, constants)),
        "callbacks": callback_interfaces(),
        "interfaces": interfaces(chapters, is_f08=False),
        "f08_interfaces": interfaces(chapters, is_f08=True),
    }

    def fill(name: str) -> str:
        return Template((TEMPLATES / name).read_text()).substitute(parts)

    parts["constants"] = fill("constants.f.in")
    return fill("mpif.h.in"), fill("modules.f90.in")
