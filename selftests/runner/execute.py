# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs cases: several at a time on the host, and in as few boots as possible in guests."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from runner.plan import BUILD, Case
from runner.report import Report

PROCESSORS = len(os.sched_getaffinity(0))
GUESTS = ["--nodes", "2", "--rails", "2", "--check"]
BOOT_ALLOWANCE_S = 600


def wrapped(case: Case) -> list[str]:
    """`timeout` leads a process group of its own, and ends all of it."""
    settings = {"BUILD": str(BUILD.absolute())} | case.environment
    limit = ["timeout", "--kill-after=5", str(case.timeout_s)]
    return ["env", *(f"{name}={value}" for name, value in settings.items()), *limit, *case.command]


def run_here(case: Case, report: Report) -> None:
    search_path = f"{BUILD.absolute()}/bin:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory(prefix="kmpi-") as scratch, tempfile.TemporaryFile() as log:
        began = time.monotonic()
        process = subprocess.Popen(
            wrapped(case),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {"PATH": search_path, "TMPDIR": scratch, "MAKEFLAGS": ""},
        )
        # Until the leader is reaped, the group's number cannot pass to a stranger.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        output = log.read().decode(errors="replace")
        report.judge(case, process.wait(), time.monotonic() - began, output)


def run_on_host(cases: list[Case], report: Report) -> None:
    with ThreadPoolExecutor(min(PROCESSORS, 8)) as pool:
        list(pool.map(lambda case: run_here(case, report), (c for c in cases if not c.alone)))
    for case in (case for case in cases if case.alone):
        run_here(case, report)


def batch_script(cases: list[Case], folder: Path) -> str:
    """Prints each case's status when it ends. Output goes by way of a local file, for speed."""
    return "".join(
        f"{shlex.join(wrapped(case))} >/run/test-{number}.log 2>&1\n"
        f"status=$?; mv /run/test-{number}.log {shlex.quote(str(folder))}; echo $status\n"
        for number, case in enumerate(cases)
    )


def run_batch(cases: list[Case], vm_options: list[str], report: Report) -> None:
    patience_s = sum(case.timeout_s for case in cases) + BOOT_ALLOWANCE_S
    options = ["--kernel", cases[0].place, *GUESTS, *vm_options, *cases[0].vm_options]
    with tempfile.TemporaryDirectory(prefix="kmpi-") as scratch:
        folder = Path(scratch)
        (folder / "batch").write_text("echo booted\n" + batch_script(cases, folder))
        limits = ["--share", scratch, "--timeout", str(patience_s)]
        command = ["tools/vm/run", *options, *limits, "--", "sh", str(folder / "batch")]
        pending = list(enumerate(cases))
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as guests:
            assert guests.stdout
            guests.stdout.readline()
            began = time.monotonic()
            for line in guests.stdout:
                number, case = pending.pop(0)
                output = (folder / f"test-{number}.log").read_text(errors="replace")
                report.judge(case, int(line), time.monotonic() - began, output)
                began = time.monotonic()
    for _, case in pending:
        report.fail(case.name, "the guests ended first")
    if guests.returncode:
        report.fail(f"guests ({' '.join(options)})", f"status {guests.returncode}; see above")


def run_in_guests(cases: list[Case], vm_options: list[str], report: Report) -> None:
    batches: dict[tuple[str, ...], list[Case]] = {}
    for case in cases:
        batches.setdefault((case.place, *case.vm_options), []).append(case)
    for batch in batches.values():
        run_batch(batch, vm_options, report)
