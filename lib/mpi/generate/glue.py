# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Writes the C functions that Fortran calls. They convert their arguments and call the C API."""

import re
from dataclasses import dataclass, field

from .entries import BANNER
from .fortran import Procedure, procedures
from .table import SOURCES, Argument, Chapter, element_type

OWN_FUNCTIONS = SOURCES / "fortran/callbacks.h"
TEXT_KINDS = ("string", "strings", "stringlists")
AS_ADDRESS = ("attribute", "state")


def parameter(argument: Argument, procedure: Procedure) -> str:
    if argument.kind == "buffer" and procedure.is_f08:
        c_type = "const struct kmpi_fortran_array"
    elif argument.kind in TEXT_KINDS:
        c_type = "char"
    elif argument.kind in AS_ADDRESS:
        c_type = "MPI_Aint"
    elif argument.handle or argument.kind == "oldattribute":
        c_type = "MPI_Fint"
    elif argument.is_function or argument.kind in ("ranges", "status"):
        c_type = "void"
    else:
        c_type = element_type(argument.kind, procedure.large)
    return f"{c_type} *{argument.name}"


@dataclass
class Glue:
    """A failed conversion sets `error`. The call is then skipped, and `after` still runs."""

    procedure: Procedure
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    replaced: dict[str, str] = field(default_factory=dict)

    def find(self, name: str | None) -> Argument | None:
        return next((item for item in self.procedure.arguments if item.name == name), None)

    def outlives_call(self) -> bool:
        row = self.procedure.row
        handles = {argument.handle for argument in row.arguments}
        return bool(handles & {"request", "win"}) or row.name.endswith("_begin")

    def buffer(self, argument: Argument) -> str:
        name = argument.name
        if not self.procedure.is_f08:
            return f"kmpi_fortran_buffer({name})"
        if not any(item.handle == "type" for item in self.procedure.arguments):
            return f"kmpi_fortran_f08_buffer({name}->base)"
        self.before.append(f"struct kmpi_fortran_section {name}_c = kmpi_fortran_section({name});")
        self.after.append(f"kmpi_fortran_section_end(&{name}_c, {int(argument.is_output)});")
        start = f"if ({name}_c.strided && !error) error = kmpi_fortran_section"
        count = self.procedure.row.count_of("datatype")
        length = argument.length or (count and f"{count}*datatype")
        if not self.outlives_call():
            self.before.append(f"{start}_copy(&{name}_c);")
        elif not length or self.find("partitions"):
            self.before.append(f"{start}_refuse();")
        else:
            count, datatype = length.split("*")
            self.before.append(f"{start}_describe(&{name}_c, *{count}, *{datatype});")
            self.replaced[count] = f"{name}_c.strided ? 1 : *{count}"
            plain = f"KMPI_MPI_HANDLE(MPI_Datatype, *{datatype})"
            self.replaced[datatype] = f"{name}_c.strided ? {name}_c.type : {plain}"
        return f"{name}_c.base"

    def array_length(self, argument: Argument) -> str:
        if argument.length:
            return f"*{argument.length}"
        is_send = argument.name == "sendtypes"
        if "eighbor" in self.procedure.row.name:
            return f"kmpi_fortran_degree(*comm, {int(is_send)})"
        base = "sendbuf->base" if self.procedure.is_f08 else "sendbuf"
        return f"kmpi_fortran_is_in_place({base}) ? 0 : " * is_send + "kmpi_fortran_peers(*comm)"

    def handle(self, argument: Argument) -> str:
        name, c_type = argument.name, element_type(argument.kind)
        if argument.is_array:
            length = self.array_length(argument)
            self.before += [
                f"struct kmpi_fortran_handles {name}_c;",
                f"error = kmpi_fortran_handles_in(&{name}_c, {name}, {length}) ?: error;",
            ]
            target = name if argument.is_output else "NULL"
            self.after.append(f"kmpi_fortran_handles_out(&{name}_c, {target});")
            return f"{name}_c.handles"
        converted = f"KMPI_MPI_HANDLE({c_type}, *{name})"
        if not argument.is_output:
            return converted
        initial = converted if argument.direction == "inout" else f"{c_type.upper()}_NULL"
        self.before.append(f"{c_type} {name}_c = {initial};")
        self.after.append(f"*{name} = (MPI_Fint)KMPI_MPI_NUMBER({name}_c);")
        return f"&{name}_c"

    def string_out(self, argument: Argument) -> None:
        name, length = argument.name, self.find(argument.length)
        room = f"*{length.name}" if length else argument.length
        self.before.append(f"char *{name}_c = kmpi_fortran_string_room({room}, &error);")
        conditions = ["!error", *["*flag"] * bool(self.find("flag"))]
        if length and length.is_output:
            # Fortran's length leaves out the terminator, which C's counts.
            self.before.append(f"int {length.name}_c = {room} > 0 ? {room} + 1 : {room};")
            self.replaced[length.name] = f"&{length.name}_c"
            self.after.append(f"bool {name}_wanted = {room} > 0;")
            self.after.append(f"if ({' && '.join(conditions)}) {room} = {length.name}_c - 1;")
            conditions.append(f"{name}_wanted")
        copy = f"kmpi_fortran_string_out({name}, {name}_length, {name}_c);"
        self.after.append(f"if ({' && '.join(conditions)}) {copy}")

    def string(self, argument: Argument) -> str:
        name = argument.name
        if argument.is_output:
            self.string_out(argument)
        else:
            keeps_indent = int(self.procedure.row.name.endswith(("_set_name", "_error_string")))
            convert = f"kmpi_fortran_string_in({name}, {name}_length, {keeps_indent}, &error)"
            self.before.append(f"char *{name}_c = {convert};")
        self.after.append(f"free({name}_c);")
        return f"{name}_c"

    def index(self, argument: Argument) -> str:
        count = "outcount" if argument.is_array else argument.name
        self.before.append(f"*{count} = MPI_UNDEFINED;")
        if argument.is_array:
            self.after.append(f"for (int i = 0; i < *outcount; i++) {argument.name}[i]++;")
        else:
            self.after.append(f"*{count} += *{count} != MPI_UNDEFINED;")
        return argument.name

    def convert(self, argument: Argument) -> str:
        name, kind = argument.name, argument.kind
        if argument.handle:
            return self.handle(argument)
        if method := {"buffer": self.buffer, "string": self.string, "index": self.index}.get(kind):
            return method(argument)
        if kind in ("status", "weight"):
            return f"kmpi_fortran_{kind}({name})"
        if kind in TEXT_KINDS:
            return "NULL"  # Only dynamic processes take these, and they are not supported.
        if name == "buffer_addr" and not self.procedure.is_f08:
            return "&(void *){ NULL }"  # Here the caller passes the buffer itself.
        if kind == "logical" and argument.is_output and not argument.is_array:
            self.after.append(f"*{name} = !!*{name};")
        is_value = "*" not in argument.declaration() and "[" not in argument.declaration()
        return "*" * is_value + name

    def call(self, own: set[str]) -> str:
        row, arguments = self.procedure.row, self.procedure.arguments
        if (function := f"kmpi_fortran_{row.name.lower()}") in own:
            lengths = [f"{item.name}_length" for item in arguments if item.kind in TEXT_KINDS]
            return f"{function}({', '.join([item.name for item in arguments] + lengths)})"
        values = {argument.name: self.convert(argument) for argument in arguments} | self.replaced
        passed = (values.get(argument.name, "0") for argument in row.arguments)
        return f"{row.c_name(self.procedure.large)}({', '.join(passed)})"

    def body(self, own: set[str]) -> list[str]:
        call = self.call(own)
        if not self.procedure.has_error:
            return [f"{'return ' * bool(self.procedure.row.result)}{call};"]
        lines = ["int error = MPI_SUCCESS;", *self.before, f"if (!error) error = {call};"]
        return [*lines, *self.after, "if (ierror) *ierror = error;"]


def define(procedure: Procedure, own: set[str]) -> tuple[str, str]:
    """The function's head, with a gap for its name, and its body."""
    parameters = [parameter(argument, procedure) for argument in procedure.arguments]
    parameters += ["MPI_Fint *ierror"] * procedure.has_error
    parameters += [
        f"size_t {item.name}_length" for item in procedure.arguments if item.kind in TEXT_KINDS
    ]
    result = element_type(procedure.row.result or "void")
    body = "".join(f"\t{line}\n" for line in Glue(procedure).body(own))
    return f"{result} {{}}({', '.join(parameters) or 'void'})", f"{{\n{body}}}"


def linker_names(procedure: Procedure) -> list[str]:
    stem = procedure.name.lower().removeprefix("mpi")
    if procedure.is_f08:
        # MPICH 4 named the large variants in its own way.
        names = dict.fromkeys([stem, re.sub(r"_c(_f08(ts)?)$", r"\1_large", stem)])
        return [f"{prefix}{name}_" for name in names for prefix in ("pmpi", "pmpir", "mpi")]
    stems = [stem, *[f"{stem}_cptr"] * any(item.name == "baseptr" for item in procedure.arguments)]
    return [f"{p}{name}{end}" for name in stems for p in ("pmpi", "mpi") for end in ("_", "__")]


def write_glue(chapter: Chapter) -> str:
    own = set(re.findall(r"\bkmpi_fortran_\w+", OWN_FUNCTIONS.read_text()))
    lines = [BANNER, '#include "lib/mpi/fortran/glue.h"', "#pragma GCC visibility push(default)"]
    for row in chapter.rows:
        names: dict[tuple[str, str], list[str]] = {}
        for procedure in procedures(row):
            shape = define(procedure, own)
            names.setdefault(shape, []).extend(linker_names(procedure))
        for (head, body), (first, *others) in names.items():
            lines += ["", head.format(first), body]
            alias = f'__attribute__((weak, alias("{first}")));'
            lines += [f"{head.format(name)} {alias}" for name in others]
    return "\n".join(lines) + "\n"
