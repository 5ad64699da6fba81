/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Copying into memory that other processors read. */
#ifndef KMPI_COLL_PROCESSOR_H
#define KMPI_COLL_PROCESSOR_H

#include "lib/core/cpu.h"

/* A copy that does not fetch the lines that it overwrites, as memcpy() does below a few KiB. */
static inline void kmpi_overwrite_lines(void *to, const void *from, size_t size)
{
	if (size >= 512 && size <= 8192)
		kmpi_cpu_overwrite(to, from, size);
	else
		memcpy(to, from, size);
}

#endif
