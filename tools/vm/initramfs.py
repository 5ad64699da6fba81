# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Packs what the guests of one run boot from: guest/, drivers, modules, a key and the settings."""

import os
import re
import shlex
import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

import kernels
from kernels import BUILD, Kernel

BOOT_DRIVERS = ["virtio_pci", "virtio_console", "virtio_net", "9pnet_virtio", "9p", "overlay"]
RDMA_DRIVERS = ["crc32_generic", "ib_uverbs", "rdma_ucm", "rdma_rxe"]
PASSED_VARIABLES = re.compile(r"KMPI_\w+|LANG|LC_\w+|TERM|LD_LIBRARY_PATH|\w+SAN_OPTIONS")


def assignments(values: dict[str, object], prefix: str = "") -> str:
    return "".join(f"{prefix}{name}={shlex.quote(str(value))}\n" for name, value in values.items())


def write_scripts(folder: Path, kernel: Kernel, options: Namespace) -> None:
    settings: dict[str, object] = {
        "NODES": options.nodes,
        "RAILS": options.rails,
        "MTU": options.mtu,
        "RDMA": "yes" * options.rdma,
        "AS_USER": "as-user" * options.user,
        "MODULE_NODES": " ".join(map(str, options.module_on)),
        "MODULE_ARGUMENTS": options.module_args,
        "KERNEL_ROOT": kernel.root or "",
        "GCOV_DIR": options.gcov or "",
    }
    cluster: dict[str, object] = {
        "PATH": f"{BUILD}/bin:/run/vm/bin:{os.environ['PATH']}:/usr/sbin:/sbin",
        "VM_HOSTS": ",".join(f"node{node}" for node in range(options.nodes)),
        "VM_MODULES": "/run/vm/modules",
        "VM_SHARED": options.share[0],
    }
    passed: dict[str, object] = {
        name: value for name, value in os.environ.items() if PASSED_VARIABLES.fullmatch(name)
    }
    enter = f"cd {shlex.quote(os.getcwd())} && exec {shlex.join(options.command)}\n"
    reachable = [Path.cwd(), BUILD, *options.share]

    (folder / "settings").write_text(assignments(settings))
    (folder / "profile").write_text(assignments(cluster, "export "))
    (folder / "command").write_text(assignments(passed, "export ") + enter)
    (folder / "shares").write_text("".join(f"{path}\n" for path in options.share))
    folders = {str(part) for path in reachable for part in (path, *path.parents) if part.exists()}
    closed = [path for path in sorted(folders) if ~os.stat(path).st_mode & 0o005]
    (folder / "closed").write_text("".join(f"{path}\n" for path in closed))


def write_key(folder: Path) -> None:
    """One throwaway key serves as every node's host key and every account's identity."""
    make = ["dropbearkey", "-t", "ed25519", "-f", str(folder / "key")]
    printed = subprocess.run(make, check=True, capture_output=True, text=True).stdout
    (folder / "key.pub").write_text(re.findall(r"ssh-ed25519 \S+", printed)[0] + "\n")


def pack(scratch: Path, kernel: Kernel, modules: Path | None, options: Namespace) -> Path:
    tree = scratch / "initramfs"
    folder = tree / "vm"
    shutil.copytree(Path(__file__).with_name("guest"), folder)
    shutil.copy("/bin/busybox", folder)
    (folder / "init").rename(tree / "init")
    kernels.copy_drivers(kernel, BOOT_DRIVERS + RDMA_DRIVERS * options.rdma, tree / "drivers")
    (folder / "modules").mkdir()
    if modules:
        kernels.copy_modules(modules, folder / "modules")
    write_key(folder)
    write_scripts(folder, kernel, options)

    archive = scratch / "initramfs.cpio"
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    cpio = ["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", str(archive)]
    subprocess.run(cpio, input=names, text=True, cwd=tree, check=True)
    return archive
