/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Makes allocations, copies and pins fail on request, in kernels built for fault injection. */
#ifndef KMPI_FAULT_H
#define KMPI_FAULT_H

#include <linux/types.h>

enum kmpi_fault {
	KMPI_FAULT_ALLOC,
	KMPI_FAULT_COPY,
	KMPI_FAULT_PIN,
	KMPI_FAULT_COUNT,
};

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
void kmpi_faults_init(void);
void kmpi_faults_exit(void);
bool kmpi_should_fail(enum kmpi_fault fault);
#else
static inline void kmpi_faults_init(void)
{
}

static inline void kmpi_faults_exit(void)
{
}

static inline bool kmpi_should_fail(enum kmpi_fault fault)
{
	return false;
}
#endif

#endif
