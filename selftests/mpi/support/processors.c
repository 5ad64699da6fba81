// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Linked into a test, this makes the library believe in $TEST_PROCESSORS processors. So the methods
 * for crowded and for roomy nodes both run, whatever the machine has.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
	const char *count = getenv("TEST_PROCESSORS");

	CPU_ZERO_S(size, set);
	if (!count)
		return syscall(SYS_sched_getaffinity, pid, size, set) < 0 ? -1 : 0;
	for (long cpu = strtol(count, NULL, 10); cpu-- > 0;)
		CPU_SET_S(cpu, size, set);
	return 0;
}
