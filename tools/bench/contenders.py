# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The libraries that are timed: how to build the benchmark with each, and how to start it."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
BUILD = TOP / os.environ.get("BUILD", "build")
INTERFACES = {"standard": "kmpi", "mpich": "kmpi-mpich", "core": "kmpi.h"}


@dataclass(frozen=True)
class Setting:
    """Where a job runs."""

    transport: str
    ranks: int
    hosts: str | None


@dataclass(frozen=True)
class Contender:
    name: str
    family: str  # kmpi, openmpi or mpich
    compiler: tuple[str, ...]
    launcher: tuple[str, ...]
    is_core: bool = False
    engine: str = "auto"

    @property
    def sources(self) -> list[Path]:
        rows = [HERE / "core.c"] if self.is_core else sorted(HERE.glob("mpi/*.c"))
        return [HERE / "harness.c", *rows]

    @property
    def program(self) -> Path:
        digest = hashlib.sha256(repr(self.compiler).encode()).hexdigest()[:8]
        return BUILD / "bench" / f"{'core' if self.is_core else 'mpi'}-{digest}"

    def build(self) -> None:
        inputs = [*HERE.rglob("*.[ch]"), *BUILD.glob("include/*.h")]
        newest = max(path.stat().st_mtime for path in inputs)
        if self.program.exists() and self.program.stat().st_mtime > newest:
            return
        self.program.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-std=gnu23", "-O2", "-pthread", f"-I{TOP}"]
        command = [*self.compiler, *flags, *map(str, self.sources), "-lm"]
        compilers = dict.fromkeys(("KMPI_CC", "MPICH_CC", "OMPI_CC"), os.environ.get("CC", "cc"))
        if subprocess.run([*command, "-o", self.program], env=os.environ | compilers).returncode:
            sys.exit(f"bench: {self.name} cannot build the benchmark")

    def command(self, setting: Setting) -> tuple[list[str], dict[str, str]]:
        """The launcher's command line, and what to add to the environment."""
        choose = {"kmpi": kmpi_choices, "openmpi": openmpi_choices, "mpich": mpich_choices}
        flags, environment = choose[self.family](setting)
        if self.engine != "auto":
            environment["KMPI_ENGINE"] = self.engine
        return [*self.launcher, *flags, "-n", str(setting.ranks), str(self.program)], environment


def is_crowded(setting: Setting) -> bool:
    nodes = len(setting.hosts.split(",")) if setting.hosts else 1
    return setting.ranks > nodes * len(os.sched_getaffinity(0))


def kmpi_choices(setting: Setting) -> tuple[list[str], dict[str, str]]:
    environment = {"KMPI_TRANSPORTS": "tcp"} if setting.transport == "tcp" else {}
    if setting.hosts:
        return ["-hosts", setting.hosts], environment
    return [], environment | {"KMPI_INTERFACES": "lo"}


def openmpi_choices(setting: Setting) -> tuple[list[str], dict[str, str]]:
    flags = ["--allow-run-as-root", "--oversubscribe"]
    flags += ["--bind-to", "none"] if is_crowded(setting) else []
    flags += ["--host", setting.hosts, "--map-by", "node"] if setting.hosts else []
    choices = {} if setting.hosts else {"btl_tcp_if_include": "lo", "oob_tcp_if_include": "lo"}
    choices |= {"pml": "ob1", "btl": "^ofi,openib,uct"}
    if setting.transport == "tcp":
        choices |= {"btl": "self,tcp", "osc": "^sm,ucx", "coll": "^sm"}
    return flags, {f"OMPI_MCA_{name}": value for name, value in choices.items()}


def mpich_choices(setting: Setting) -> tuple[list[str], dict[str, str]]:
    flags = [] if is_crowded(setting) else ["-bind-to", "core"]
    flags += ["-hosts", setting.hosts] if setting.hosts else []
    environment = {} if setting.hosts else {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo"}
    if setting.transport == "tcp":
        environment |= {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp"}
    return flags, environment


def own_contender(interface: str, engine: str) -> Contender:
    compiler = BUILD / "bin/kmpicc"
    if not compiler.exists():
        sys.exit(f"bench: {compiler} is missing; run make first")
    flags = ["--abi=mpich"] if interface == "mpich" else []
    name = INTERFACES[interface] + ("" if engine == "auto" else f"/{engine}")
    launcher = (str(BUILD / "bin/kmpirun"),)
    return Contender(name, "kmpi", (str(compiler), *flags), launcher, interface == "core", engine)


def installed_peers() -> list[Contender]:
    """Debian gives each library's tools a suffix."""
    return [
        Contender(family, family, (f"mpicc.{family}",), (f"mpirun.{family}",))
        for family in ("openmpi", "mpich")
        if shutil.which(f"mpicc.{family}") and shutil.which(f"mpirun.{family}")
    ]


def named_peer(text: str) -> Contender:
    """From the name of an installed peer, or from NAME=PREFIX and flags for its launcher."""
    name, _, rest = text.partition("=")
    if not rest:
        found = [peer for peer in installed_peers() if peer.name == name]
        return found[0] if found else sys.exit(f"bench: no peer '{name}' is installed")
    prefix, *flags = shlex.split(rest)
    compiler, launcher = Path(prefix, "bin/mpicc"), Path(prefix, "bin/mpirun")
    if not compiler.exists() or not launcher.exists():
        sys.exit(f"bench: {prefix} has no bin/mpicc and bin/mpirun")
    family = "openmpi" if Path(prefix, "bin/ompi_info").exists() else "mpich"
    rpath = f"-Wl,-rpath,{Path(prefix).resolve()}/lib"
    return Contender(name, family, (str(compiler), rpath), (str(launcher), *flags))
