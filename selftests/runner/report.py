# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Judges finished cases, prints a line for each, and keeps the totals."""

import re
import threading
from dataclasses import dataclass, field

from runner.plan import Case

SKIPPED = 4
TIMED_OUT = 124
SHOWN_LINES = 60


@dataclass
class Report:
    verbose: bool
    passed: int = 0
    skipped: int = 0
    failures: list[str] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def show(self, heading: str, output: str) -> None:
        lines = output.splitlines()
        if not self.verbose and len(lines) > SHOWN_LINES:
            lines[SHOWN_LINES // 2 : -SHOWN_LINES // 2] = ["..."]
        print(heading, *(f"    {line}" for line in lines), sep="\n", flush=True)

    def fail(self, name: str, cause: str, output: str = "") -> None:
        with self.lock:
            self.failures.append(name)
            self.show(f"FAIL {name}: {cause}", output)

    def judge(self, case: Case, status: int, seconds: float, output: str) -> None:
        reasons = re.findall(r"(?:^|^ok .* # )SKIP (.*)", output, re.MULTILINE)
        skipped = status == SKIPPED and status != case.status and reasons
        if status != case.status and not skipped:
            cause = f"no end after {seconds:.0f} s" if status == TIMED_OUT else f"status {status}"
            # A harness's passing tests would crowd out the failing one.
            rest = re.sub(r"^(ok \d|# +(OK|RUN) ).*\n", "", output, flags=re.MULTILINE)
            self.fail(case.name, cause, f"$ {' '.join(case.command)}\n{rest}")
            return
        with self.lock:
            for reason in dict.fromkeys(reasons):
                self.skipped += 1
                self.show(f"skip {case.name}: {reason}", "")
            if not skipped:
                self.passed += 1
                self.show(f"ok   {case.name} ({seconds:.1f} s)", output if self.verbose else "")

    def finish(self) -> int:
        for name in self.failures:
            print(f"failed: {name}")
        if self.skipped:
            print(f"{self.skipped} skipped")
        print(f"{self.passed} passed, {len(self.failures)} failed")
        return int(bool(self.failures))
