# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Reads the binding table, whose syntax lib/mpi/README.md describes."""

import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

SOURCES = Path("lib/mpi")
TABLE = SOURCES / "table"
STANDARD, MPICH = ABIS = ("standard", "mpich")

# The collectives check their own buffers, so their rows give those no length.
COLLECTIVE_COUNTS = {"sendtype": "sendcount", "recvtype": "recvcount", "datatype": "count"}

# Each kind of handle: its C type, and the class of error that a bad one raises.
HANDLES = {
    "comm": ("MPI_Comm", "MPI_ERR_COMM"),
    "errhandler": ("MPI_Errhandler", "MPI_ERR_ERRHANDLER"),
    "file": ("MPI_File", "MPI_ERR_FILE"),
    "group": ("MPI_Group", "MPI_ERR_GROUP"),
    "info": ("MPI_Info", "MPI_ERR_INFO"),
    "message": ("MPI_Message", "MPI_ERR_REQUEST"),
    "op": ("MPI_Op", "MPI_ERR_OP"),
    "request": ("MPI_Request", "MPI_ERR_REQUEST"),
    "session": ("MPI_Session", "MPI_ERR_SESSION"),
    "type": ("MPI_Datatype", "MPI_ERR_TYPE"),
    "win": ("MPI_Win", "MPI_ERR_WIN"),
}
HANDLE_TYPES = {c_type for c_type, _ in HANDLES.values()}
NULLABLE_HANDLES = {"hints": "info"} | {f"any{kind}": kind for kind in HANDLES}
HANDLE_OF = {kind: kind for kind in HANDLES} | NULLABLE_HANDLES | {"ctype": "type"}

# Kinds whose C type differs between the plain call and the _c variant.
WIDENED = {
    "count": ("int", "MPI_Count"),
    "lint": ("int", "MPI_Count"),
    "laint": ("MPI_Aint", "MPI_Count"),
    "ldisp": ("int", "MPI_Aint"),
}
WIDENED_FUNCTIONS = {"MPI_User_function", "MPI_Datarep_conversion_function"}
UNTYPED = {"buffer", "pointer", "attribute", "oldattribute", "state"}
BY_ADDRESS = {
    "status": "MPI_Status",
    "fstatus": "MPI_Fint",
    "f08status": "MPI_F08_status",
    "string": "char",
}
BY_VALUE = {
    "aint": "MPI_Aint",
    "offset": "MPI_Offset",
    "large": "MPI_Count",
    "fint": "MPI_Fint",
    "double": "double",
    "void": "void",
} | dict.fromkeys(["int", "logical", "index", "weight", "dest", "source", "tag", "anytag"], "int")
DECLARED_AS = {
    "argv": "char ***{}",
    "strings": "char *{}[]",
    "stringlists": "char **{}[]",
    "ranges": "int {}[][3]",
}


def element_type(kind: str, large: bool = False) -> str:
    """The C type of one value of this kind."""
    if kind in HANDLE_OF:
        return HANDLES[HANDLE_OF[kind]][0]
    if kind in WIDENED:
        return WIDENED[kind][large]
    if kind in UNTYPED:
        return "void"
    if kind.startswith("MPI_"):
        return f"{kind}_c" if large and kind in WIDENED_FUNCTIONS else kind
    return (BY_VALUE | BY_ADDRESS)[kind]


@dataclass(frozen=True)
class Argument:
    direction: str
    kind: str
    checked: bool
    name: str
    length: str | None  # None without brackets

    @property
    def handle(self) -> str | None:
        return HANDLE_OF.get(self.kind)

    @property
    def is_output(self) -> bool:
        return self.direction != "in"

    @property
    def is_function(self) -> bool:
        return self.kind.endswith("_function")

    @property
    def is_array(self) -> bool:
        return self.length is not None and self.kind not in ("buffer", "string")

    @property
    def widens(self) -> bool:
        return self.kind in WIDENED or self.kind in WIDENED_FUNCTIONS

    def declaration(self, large: bool = False) -> str:
        if self.kind in DECLARED_AS:
            return DECLARED_AS[self.kind].format(self.name)
        element = element_type(self.kind, large)
        const = "" if self.is_output else "const "
        if self.kind == "buffer" or self.kind in BY_ADDRESS:
            return f"{const}{element} *{self.name}"
        if self.is_array:
            return f"{const}{element} {self.name}[]"
        if self.is_output or self.is_function or self.kind in UNTYPED:
            return f"{element} *{self.name}"
        return f"{element} {self.name}"


@dataclass(frozen=True)
class Row:
    name: str
    flags: tuple[str, ...]
    arguments: tuple[Argument, ...]
    variadic: bool

    def flag_value(self, prefix: str) -> str | None:
        return next((flag[len(prefix) :] for flag in self.flags if flag.startswith(prefix)), None)

    def count_of(self, datatype: str) -> str | None:
        """The argument that counts this datatype's elements in a buffer."""
        lengths = (item.length or "" for item in self.arguments if item.kind == "buffer")
        pairs = (length.partition("*") for length in lengths)
        counts = {name: count for count, _, name in pairs}
        names = {item.name for item in self.arguments if not item.is_array}
        if "forms" in self.flags and "op" not in names:
            counts = {name: count for name, count in COLLECTIVE_COUNTS.items() if count in names}
        return counts.get(datatype)

    @cached_property
    def result(self) -> str | None:
        """The kind that the function returns, unless that is an error code."""
        return self.flag_value("->")

    @cached_property
    def implementation(self) -> str:
        return f"kmpi_call_{(self.flag_value('=') or self.name).lower()}"

    @cached_property
    def variants(self) -> tuple[bool, ...]:
        """Whether each of the row's C functions is a large-count one."""
        widens = "small" not in self.flags and any(argument.widens for argument in self.arguments)
        return (False, True) if widens else (False,)

    def c_name(self, large: bool) -> str:
        return f"MPI{'X' * ('mpix' in self.flags)}_{self.name}{'_c' * large}"

    def parameters(self, large: bool) -> str:
        declarations = [argument.declaration(large) for argument in self.arguments]
        return ", ".join(declarations + ["..."] * self.variadic) or "void"

    def prototype(self, large: bool, prefix: str = "") -> str:
        result = element_type(self.result or "int")
        return f"{result} {prefix}{self.c_name(large)}({self.parameters(large)})"


@dataclass(frozen=True)
class Chapter:
    name: str
    title: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Constant:
    name: str
    c_type: str
    value: str
    fortran_only: bool = False


def parse_argument(text: str, where: str) -> Argument:
    match = re.fullmatch(r"(?:(out|inout) )?(\w+)(\??) (\w+)(?:\[(.*)\])?", text)
    if not match:
        sys.exit(f"{where}: cannot read the argument '{text}'")
    argument = Argument(match[1] or "in", match[2], not match[3], match[4], match[5])
    try:
        argument.declaration()
    except KeyError:
        sys.exit(f"{where}: '{argument.kind}' is not a kind")
    return argument


def read_rows(path: Path) -> tuple[Row, ...]:
    text = re.sub(r"\n[ \t]+", " ", re.sub(r"#.*", "", path.read_text()))
    halves = [line.split(":") for line in text.splitlines() if line.strip()]
    bodies = {head.split()[0]: body for head, body in halves}

    def words(name: str) -> list[str]:
        listed = [word.strip() for word in bodies[name].split(",") if word.strip()]
        return [part for word in listed for part in (words(word[1:]) if word[0] == "*" else [word])]

    rows = []
    for head, _ in halves:
        name, *flags = head.split()
        listed = words(name)
        arguments = [parse_argument(word, f"{path}: {name}") for word in listed if word != "..."]
        rows.append(Row(name, tuple(flags), tuple(arguments), "..." in listed))
    return tuple(rows)


def read_chapters() -> list[Chapter]:
    return [
        Chapter(path.stem, path.read_text().splitlines()[1].removeprefix("# "), read_rows(path))
        for path in sorted(TABLE.glob("*.table"))
    ]


def read_callbacks() -> tuple[Row, ...]:
    return read_rows(TABLE / "callbacks.txt")


def read_constants(abi: str) -> list[Constant]:
    constants = []
    c_type = ""
    for line in (TABLE / "constants.txt").read_text().splitlines():
        if line.startswith("["):
            c_type = line.strip("[]")
        elif line.startswith("MPI"):
            name, *values = line.split()
            value = values[ABIS.index(abi)]
            constants.append(Constant(name, c_type, value.strip("()"), value.startswith("(")))
    return [constant for constant in constants if constant.value != "-"]


def find_implementations() -> dict[str, Path]:
    """The file that defines each kmpi_call_ function."""
    found = {}
    for path in sorted(SOURCES.rglob("*.[ch]")):
        start = r"static inline \w+" if path.suffix == ".h" else r"\w+"
        for name in re.findall(rf"^{start}\s(kmpi_call_\w+)\(", path.read_text(), re.MULTILINE):
            found[name] = path
    return found


def is_built(row: Row, implementations: dict[str, Path]) -> bool:
    return "cast" in row.flags or row.implementation in implementations
