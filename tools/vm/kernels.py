# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The guests' kernels, kept in the cache, and kmpi's modules built for them."""

import fcntl
import lzma
import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
NAMES = ["6.1", "6.12", "debug"]

# Fields of the x86 boot header that locate the compressed kernel.
SETUP_SECTORS_OFFSET = 0x1F1
PAYLOAD_FIELDS_OFFSET = 0x248
SECTOR_BYTES = 512


@dataclass(frozen=True)
class Kernel:
    release: str
    image: Path
    headers: Path
    # Holds lib/modules/RELEASE; None for a kernel with everything built in.
    root: Path | None


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps two runs from preparing the same folder at once."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def decompress_image(image: Path, vmlinux: Path) -> None:
    """QEMU boots the bare ELF file, which spares every guest seconds of emulated unpacking."""
    data = image.read_bytes()
    offset, length = struct.unpack_from("<II", data, PAYLOAD_FIELDS_OFFSET)
    start = (data[SETUP_SECTORS_OFFSET] + 1) * SECTOR_BYTES + offset
    payload = data[start : start + length - 4]  # The last word is the unpacked size.
    with open(vmlinux, "wb") as file:
        subprocess.run(["zstd", "-dc"], input=payload, stdout=file, check=True)


def download(release: str, root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        tree = Path(scratch, "tree")
        fetch = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download"]
        subprocess.run([*fetch, f"linux-image-{release}"], cwd=scratch, check=True)
        output("dpkg-deb", "-x", next(Path(scratch).glob("*.deb")), tree)
        if not (tree / "lib").exists():
            (tree / "lib").symlink_to("usr/lib")
        output("/sbin/depmod", "-b", tree, release)
        decompress_image(tree / f"boot/vmlinuz-{release}", tree / "vmlinux")
        tree.rename(root)


def find(name: str) -> Kernel:
    """The kernel of that name, downloaded or built on first use."""
    if name == "debug":
        tree = Path(output(ROOT / "tools/vm/build-debug-kernel"))
        release = (tree / "include/config/kernel.release").read_text().strip()
        return Kernel(release, tree / "arch/x86/boot/bzImage", tree, None)
    release = output(ROOT / "tools/vm/kernel-release", name)
    root = Path(output(ROOT / "tools/cache-dir"), "kernels", release)
    with locked(root.parent):
        if not root.exists():
            download(release, root)
    return Kernel(release, root / "vmlinux", Path(f"/usr/src/linux-headers-{release}"), root)


def copy_drivers(kernel: Kernel, names: list[str], folder: Path) -> None:
    """Unpacks the kernel's own modules and what they need, numbered in loading order."""
    folder.mkdir()
    if not kernel.root:
        return
    plan = output(
        "/sbin/modprobe", "-d", kernel.root, "-S", kernel.release, "--show-depends", "-a", *names
    )
    for number, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.MULTILINE))):
        data = Path(path).read_bytes()
        unpacked = lzma.decompress(data) if path.endswith(".xz") else data
        (folder / f"{number:02}.ko").write_bytes(unpacked)


def build_modules(kernel: Kernel, gcov: bool) -> Path:
    """Builds kmpi's modules unless they are newer than every source. Returns their folder."""
    folder = BUILD / "modules" / (kernel.release + ("-gcov" if gcov else ""))
    sources = [ROOT / "Kbuild", *ROOT.glob("kmod/**/*"), *ROOT.glob("uapi/*")]
    inputs = [*sources, kernel.headers / "Module.symvers"]
    state = "".join(f"{path} {path.stat().st_mtime_ns}\n" for path in sorted(inputs))
    stamp = folder / "built-from"
    with locked(folder):
        if not stamp.exists() or stamp.read_text() != state:
            settings = [f"KDIR={kernel.headers}", f"MODULE_DIR={folder}", *["GCOV=1"] * gcov]
            settings.append("CONFIG_DEBUG_INFO_BTF_MODULES=")  # It would only print a complaint.
            make = ["make", "-s", "-j2", "-C", str(ROOT), "modules", *settings]
            subprocess.run(make, check=True, stdout=2, env={**os.environ, "MAKEFLAGS": ""})
            stamp.write_text(state)
    return folder


def copy_modules(source: Path, folder: Path) -> None:
    for module in source.rglob("kmpi*.ko"):
        shutil.copy(module, folder)
        output("strip", "--strip-debug", folder / module.name)
    if not (folder / "kmpi.ko").exists():
        raise FileNotFoundError(f"no kmpi.ko under {source}")
