# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Writes the C entry points, which check and convert arguments, and their callees' prototypes."""

from dataclasses import dataclass, field
from pathlib import Path

from .header import definition
from .table import (
    DECLARED_AS,
    HANDLES,
    NULLABLE_HANDLES,
    STANDARD,
    UNTYPED,
    WIDENED,
    WIDENED_FUNCTIONS,
    Argument,
    Chapter,
    Row,
    element_type,
    is_built,
    read_constants,
)

BANNER = "/* Generated from lib/mpi/table. */"
OWNERS = ("comm", "win", "file", "session")


def object_type(handle: str) -> str:
    return "struct kmpi_request *" if handle == "request" else f"struct kmpi_mpi_{handle} *"


def callee_parameter(argument: Argument) -> str:
    star = "*" * argument.is_output
    if argument.kind in WIDENED_FUNCTIONS:
        return f"{argument.declaration()}, {argument.declaration(large=True)}_c"
    if argument.kind in WIDENED:
        c_type = "struct kmpi_mpi_counts " if argument.is_array else f"MPI_Count {star}"
        return c_type + argument.name
    if argument.handle and not argument.is_array:
        return object_type(argument.handle) + star + argument.name
    return argument.declaration()


def write_calls(chapters: list[Chapter], implementations: dict[str, Path]) -> str:
    lines = [BANNER]
    for constant in (item for item in read_constants(STANDARD) if item.fortran_only):
        lines += [f"#ifndef {constant.name}", definition(constant), "#endif"]
    for row in (row for chapter in chapters for row in chapter.rows):
        inline = implementations.get(row.implementation, Path()).suffix == ".h"
        if not inline and not row.flag_value("=") and "cast" not in row.flags:
            extra = ["bool large_call"] * ("large" in row.flags)
            extra += ["struct kmpi_mpi_form form"] * ("forms" in row.flags)
            parameters = ", ".join([*map(callee_parameter, row.arguments), *extra]) or "void"
            lines.append(f"{element_type(row.result or 'int')} {row.implementation}({parameters});")
    return "\n".join(lines) + "\n"


@dataclass
class Entry:
    """One entry point's parts. A check is a condition and the error code that it gives."""

    row: Row
    large: bool
    variables: list[str] = field(default_factory=list)
    checks: list[tuple[str, str]] = field(default_factory=list)
    late_checks: list[tuple[str, str]] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def first_input(self, *handles: str) -> Argument | None:
        inputs = (item for item in self.row.arguments if item.direction != "out")
        return next((item for item in inputs if item.handle in handles and not item.is_array), None)

    def owner(self) -> Argument | None:
        """The argument whose error handler the call uses."""
        if self.row.name.startswith("File_"):
            return self.first_input("file")
        if owner := self.first_input(*OWNERS):
            return owner
        return None if self.row.name == "Errhandler_free" else self.first_input("errhandler")

    def require(self, argument: Argument, condition: str = "") -> None:
        if argument.checked:
            failure = f'kmpi_mpi_null_argument("{argument.name}")'
            self.checks.append((f"!{argument.name}{condition}", failure))

    def store(self, argument: Argument, value: str) -> None:
        guard = "" if argument.checked else f"if ({argument.name}) "
        self.after.append(f"{guard}*{argument.name} = {value};")

    def add_handle(self, argument: Argument, handle: str) -> None:
        name, local = argument.name, f"{argument.name}_object"
        value = f"*{name}" if argument.is_output else name
        find = f"kmpi_mpi_{handle}_find({value})"
        initial = "NULL"
        if argument == self.owner():
            initial, find = f"{name} ? {find} : NULL" if argument.is_output else find, ""
        self.variables.append(f"{object_type(handle)}{local} = {initial};")
        self.passed.append("&" * argument.is_output + local)
        if argument.is_output:
            self.require(argument)
            self.store(argument, f"kmpi_mpi_{handle}_handle({local})")
        if argument.direction == "out":
            return
        if count := self.row.count_of(argument.name):
            find = f"({find} ?: kmpi_mpi_type_of_nothing({value}, {count}))"
        if not argument.checked:
            self.before += [f"{local} = {find};"] if find else []
            return
        c_type, error_class = HANDLES[handle]
        null = f"{c_type.upper()}_NULL"
        missing = f"!({local} = {find})" if find else f"!{local}"
        if argument.kind in NULLABLE_HANDLES:
            missing += f" && {value} != {null}"
        null_name = f'{value} == {null} ? "{null}" : NULL'
        self.checks.append((missing, f'kmpi_mpi_bad_handle({error_class}, "{name}", {null_name})'))
        if argument.kind == "ctype":
            self.checks.append((f"!{local}->committed", f'kmpi_mpi_uncommitted("{name}")'))

    def add_array(self, argument: Argument) -> None:
        name = argument.name
        if argument.length and argument.kind != "status":
            self.require(argument, f" && {argument.length} > 0")
        if argument.kind in WIDENED:
            wide = int(element_type(argument.kind, self.large) != "int")
            name = f"(struct kmpi_mpi_counts){{ (void *){name}, {wide}, {int(self.large)} }}"
        self.passed.append(name)

    def add_count(self, argument: Argument) -> None:
        name = argument.name
        if argument.is_output:
            self.require(argument)
            self.variables.append(f"MPI_Count {name}_wide = 0;")
            self.before += [f"{name}_wide = *{name};"] if argument.direction == "inout" else []
            narrow = "kmpi_mpi_narrow" if element_type(argument.kind, self.large) == "int" else ""
            self.store(argument, f"{narrow}({name}_wide)")
            name = f"&{name}_wide"
        elif argument.kind == "count" and argument.checked:
            self.checks.append((f"{name} < 0", f'kmpi_mpi_bad_count("{name}", {name})'))
        self.passed.append(name)

    def add_status(self, argument: Argument) -> None:
        name = argument.name
        if argument.direction == "out" and self.row.name[:7] != "Status_":
            self.passed.append(f"{name} == MPI_STATUS_IGNORE ? NULL : {name}")
            return
        failure = f'kmpi_mpi_null_argument("{name}")'
        self.checks.append((f"kmpi_mpi_status_is_absent({name})", failure))
        self.passed.append(name)

    def check_buffer(self, name: str, count: str, datatype: str) -> None:
        elements = f"{count}, {datatype}_object"
        if self.large:
            failure = f'kmpi_mpi_huge_count("{count}", {count})'
            self.late_checks.append((f"kmpi_mpi_overflows({elements})", failure))
        failure = f'kmpi_mpi_bad_buffer("{name}", {name})'
        self.late_checks.append((f"kmpi_mpi_lacks_buffer({name}, {elements})", failure))

    def check_value(self, argument: Argument) -> None:
        name, kind = argument.name, argument.kind
        if kind in ("dest", "source"):
            wildcard = f" && {name} != MPI_ANY_SOURCE" * (kind == "source")
            outside = f"(unsigned int){name} >= (unsigned int)comm_object->peer_count"
            failure = f'kmpi_mpi_bad_rank("{name}", {name}, comm_object)'
            self.late_checks.append((f"{outside} && {name} != MPI_PROC_NULL{wildcard}", failure))
        elif kind in ("tag", "anytag"):
            wildcard = f" && {name} != MPI_ANY_TAG" * (kind == "anytag")
            failure = f'kmpi_mpi_bad_tag("{name}", {name})'
            self.late_checks.append((f"{name} < 0{wildcard}", failure))
        elif kind == "buffer" and argument.length:
            self.check_buffer(name, *argument.length.split("*"))
        elif kind in UNTYPED:
            if argument.is_output and kind != "buffer":
                self.require(argument)
        elif argument.is_output or kind in ("string", "fstatus", "f08status"):
            self.require(argument)

    def add(self, argument: Argument) -> None:
        if argument.kind == "status":
            self.add_status(argument)
        elif argument.is_array:
            self.add_array(argument)
        elif argument.handle:
            self.add_handle(argument, argument.handle)
        elif argument.kind in WIDENED:
            self.add_count(argument)
        elif argument.kind in WIDENED_FUNCTIONS:
            self.passed += ["NULL", argument.name] if self.large else [argument.name, "NULL"]
        else:
            if argument.checked and argument.kind not in DECLARED_AS:
                self.check_value(argument)
            self.passed.append(argument.name)

    def raised(self) -> str:
        if "tool" in self.row.flags:
            return "kmpi_mpi_tool_error(error)"
        owner = self.owner()
        target = f"(struct kmpi_mpi_object *){owner.name}_object" if owner else "NULL"
        if self.row.name.startswith(("File_", "Register_datarep")):
            target = f"kmpi_mpi_file_or_default({target})"
        return f'kmpi_mpi_raise({target}, error, "{self.row.c_name(self.large)}")'

    def pass_form(self) -> None:
        """Replaces a collective's trailing info and request with the form that they imply."""
        names = [argument.name for argument in self.row.arguments]
        request = self.passed.pop() if "request" in names else "NULL"
        if "info" in names:
            self.passed.pop()
        self.passed.append(f"(struct kmpi_mpi_form){{ {request}, {int('info' in names)} }}")

    def body(self, built: bool) -> list[str]:
        if not {"anytime", "tool"} & set(self.row.flags):
            self.checks.append(("!kmpi_mpi_context", "kmpi_mpi_not_running()"))
        for argument in self.row.arguments if built else filter(None, [self.owner()]):
            self.add(argument)
        lines = [*self.variables, "int error;", ""]
        for condition, failure in self.checks + self.late_checks:
            lines += [f"if ({condition}) {{", f"\terror = {failure};", "\tgoto fail;", "}"]
        if built:
            if "forms" in self.row.flags:
                self.pass_form()
            self.passed += [str(int(self.large))] * ("large" in self.row.flags)
            call = f"error = {self.row.implementation}({', '.join(self.passed)});"
            lines += [*self.before, call, *self.after, "if (!error)", "\treturn MPI_SUCCESS;"]
        else:
            lines.append("error = kmpi_mpi_unsupported();")
        label = ["fail:"] * bool(self.checks + self.late_checks)
        return [*lines, *label, f"return {self.raised()};"]


def write_entry(row: Row, large: bool, built: bool) -> str:
    names = ", ".join(argument.name for argument in row.arguments)
    if "cast" in row.flags:
        result = element_type(row.result or "int")
        body = [f"return KMPI_MPI_HANDLE({result}, KMPI_MPI_NUMBER({names}));"]
    elif row.result:
        body = [f"return {row.implementation}({names});" if built else "__builtin_trap();"]
    else:
        body = Entry(row, large).body(built)
    alias = f'{row.prototype(large)} __attribute__((weak, alias("P{row.c_name(large)}")));'
    text = "\n".join([row.prototype(large, "P"), "{", *(f"\t{line}" for line in body), "}", alias])
    if "mpix" not in row.flags:
        return text
    text = f"#pragma GCC visibility push(default)\n{text}\n#pragma GCC visibility pop"
    return f"#ifndef MPI_ABI_VERSION\n{text}\n#endif"


def write_entries(chapter: Chapter, implementations: dict[str, Path]) -> str:
    files = {implementations.get(row.implementation, Path()) for row in chapter.rows}
    headers = ["lib/mpi/frame/check.h", *sorted(str(file) for file in files if file.suffix == ".h")]
    parts = ["\n".join([BANNER, *(f'#include "{header}"' for header in headers)])]
    parts += [
        write_entry(row, large, is_built(row, implementations))
        for row in chapter.rows
        for large in row.variants
    ]
    return "\n\n".join(parts) + "\n"
