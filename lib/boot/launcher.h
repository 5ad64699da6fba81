/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The launcher's client: PMI-1, PMIx, or a job of one rank when there is no launcher.
 * Calls block, return zero or a negative errno, and may come from any thread. A get does not
 * wait behind another thread's barrier for longer than the protocol forces it to.
 */
#ifndef KMPI_BOOT_LAUNCHER_H
#define KMPI_BOOT_LAUNCHER_H

#include <stddef.h>

/* Values are printable text without spaces or '=', shorter than this. */
#define KMPI_LAUNCHER_VALUE_MAX 1024

struct kmpi_job {
	int rank;
	int size;
	int program_index;
};

/* On failure it has printed one line that names the cause. */
int kmpi_launcher_init(struct kmpi_job *job);
void kmpi_launcher_exit(void);
/* Publishes a value under this rank and a short key. Others can get it after the next barrier. */
int kmpi_launcher_put(const char *key, const char *value);
int kmpi_launcher_get(int rank, const char *key, char value[KMPI_LAUNCHER_VALUE_MAX]);
/* Waits for every rank that is still alive. */
int kmpi_launcher_barrier(void);
/* Asks the launcher to end the job with this status, and exits. Works before init too. */
[[noreturn]] void kmpi_launcher_abort(int status);

#endif
