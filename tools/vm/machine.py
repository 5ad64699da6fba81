# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Starts one QEMU guest, and wires guests together."""

import re
import socket
import subprocess
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

from kernels import Kernel

BOOT_ARGUMENTS = (
    "console=ttyS0 loglevel=5 printk.time=1 oops=panic panic=-1 tsc=reliable no_timer_check "
    "cryptomgr.notests audit=0 ima_appraise=off "
    # A busy host stops a guest's processor for long, which is no fault of the guest's.
    "watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120 "
    # QEMU 7 can keep running code that another processor has patched, as a kernel does all
    # through its boot. So guest/node starts the other processors last.
    "maxcpus=1 noreplace-smp "
    # After cmpxchg16b, QEMU 7.2 can leave an operand in the flags; an interrupt then double-faults.
    "clearcpuid=cx16"
)
CHECK_ARGUMENTS = "slub_debug=FZPU page_poison=1"
KERNEL_WARNING = re.compile(
    r"^\[[ \d.]+\] (?:watchdog: |rcu: |kernel )?"
    r"(?:WARNING:|BUG\b|Oops|UBSAN:|INFO: (?:task|rcu|trying)|Kernel panic|general protection"
    r"|unreferenced object|unregister_netdevice: waiting|------------\[ cut here)",
    re.MULTILINE,
)
CONSOLE_TAIL_LINES = 30
WARNING_LINES = 120
WIRE_BUFFER_BYTES = 4 << 20

# For each rail of a node, the sockets that lead to other nodes.
Wires = list[list[socket.socket]]


def make_wires(nodes: int, rails: int) -> list[Wires]:
    """Each rail is a star around node0. No wire leads anywhere but to another guest."""
    wires: list[Wires] = [[[] for _ in range(rails)] for _ in range(nodes)]
    for node in range(1, nodes):
        for rail in range(rails):
            ends = socket.socketpair(type=socket.SOCK_DGRAM)
            for owner, end in zip((0, node), ends, strict=True):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, WIRE_BUFFER_BYTES)
                wires[owner][rail].append(end)
    return wires


def rail_arguments(node: int, rail: int, ends: list[socket.socket]) -> list[str]:
    name = f"rail{rail}"
    card = f"-device virtio-net-pci,mac=52:54:00:00:{rail:02x}:{node + 1:02x},romfile="
    if not ends:
        # An empty hub would take no packets, and the guest would warn that its card is stuck.
        return [card]
    if len(ends) == 1:
        backends = [f"socket,id={name},fd={ends[0].fileno()}"]
    else:
        backends = [f"hubport,id={name},hubid={rail}"]
        for end in ends:
            wire = f"wire{end.fileno()}"
            backends.append(f"socket,id={wire},fd={end.fileno()}")
            backends.append(f"hubport,id={wire}-port,hubid={rail},netdev={wire}")
    return [*(f"-netdev {backend}" for backend in backends), f"{card},netdev={name}"]


def escape(path: Path) -> str:
    """QEMU's options are separated by commas."""
    return str(path).replace(",", ",,")


def share_arguments(shares: list[Path]) -> list[str]:
    common = "local,security_model=none,multidevs=remap"
    return [
        f"-virtfs {common},path=/,mount_tag=root,readonly=on",
        *(f"-virtfs {common},path={escape(p)},mount_tag=share{n}" for n, p in enumerate(shares)),
    ]


def clock_argument() -> str:
    """A guest shares the host's cycle counter, and on a busy host would misjudge its rate."""
    bogomips = re.findall(r"^bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text(), re.M)[0]
    return f"tsc_early_khz={round(float(bogomips) * 500)}"


def processor_arguments(cpus: int) -> list[str]:
    # Without vmx or svm, /dev/kvm can exist and still not run a guest.
    capable = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    if capable and Path("/dev/kvm").exists():
        accelerators = ["-accel kvm", "-accel tcg,thread=multi", "-cpu max"]
    else:
        # Emulated `rep movsb` is so slow that it would flatter zero-copy.
        accelerators = ["-accel tcg,thread=multi", "-cpu max,-erms,-fsrm"]
    return ["-M q35,sata=off,smbus=off,i8042=off", f"-smp {cpus}", *accelerators]


@dataclass
class Machine:
    """A guest. Its ports are streams between this process and the guest's /dev/vport*."""

    node: int
    folder: Path
    ports: dict[str, socket.socket] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None

    @property
    def name(self) -> str:
        return f"node{self.node}"

    @property
    def console(self) -> Path:
        return self.folder / f"{self.name}.log"

    def port_arguments(self, guest_ends: list[socket.socket]) -> list[str]:
        arguments = ["-device virtio-serial-pci,max_ports=5"]
        for number, name in enumerate(("control", "stdin", "stdout", "stderr"), 1):
            self.ports[name], end = socket.socketpair()
            guest_ends.append(end)
            arguments.append(f"-chardev socket,id={name},fd={end.fileno()}")
            arguments.append(f"-device virtserialport,chardev={name},nr={number}")
        return arguments

    def start(self, kernel: Kernel, initramfs: Path, wires: Wires, options: Namespace) -> None:
        inherited = [end for rail in wires for end in rail]
        checks = CHECK_ARGUMENTS if options.check and kernel.root else ""
        arguments = [
            *("-nodefaults", "-no-user-config", "-no-reboot", "-display none", "-nic none"),
            *processor_arguments(options.cpus),
            f"-m {options.memory}",
            f"-kernel {kernel.image}",
            f"-initrd {initramfs}",
            f"-append {BOOT_ARGUMENTS} {clock_argument()} {checks} {options.append} "
            f"NODE={self.node}",
            f"-chardev file,id=console,append=on,path={escape(self.console)}",
            "-serial chardev:console",
            *self.port_arguments(inherited),
            *share_arguments(options.share),
            *(word for n, ends in enumerate(wires) for word in rail_arguments(self.node, n, ends)),
        ]
        words = [word for argument in arguments for word in argument.split(" ", 1)]
        self.console.write_bytes(b"")
        with open(self.console, "ab") as log:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", *words],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[end.fileno() for end in inherited],
            )
        for end in inherited:
            end.close()

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def log(self) -> str:
        return self.console.read_text(errors="replace")

    def log_tail(self) -> str:
        return "\n".join(self.log().splitlines()[-CONSOLE_TAIL_LINES:])

    def first_warning(self) -> str | None:
        log = self.log()
        found = KERNEL_WARNING.search(log)
        return "\n".join(log[found.start() :].splitlines()[:WARNING_LINES]) if found else None
