// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Writing N to debugfs' kmpi/fail_alloc, fail_copy or fail_pin fails the Nth such step from now. */
#include <linux/debugfs.h>
#include <linux/export.h>

#include "kmod/fault.h"

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS

static atomic_t countdowns[KMPI_FAULT_COUNT];
static struct dentry *folder;

void kmpi_faults_init(void)
{
	folder = debugfs_create_dir("kmpi", NULL);
	debugfs_create_atomic_t("fail_alloc", 0600, folder, &countdowns[KMPI_FAULT_ALLOC]);
	debugfs_create_atomic_t("fail_copy", 0600, folder, &countdowns[KMPI_FAULT_COPY]);
	debugfs_create_atomic_t("fail_pin", 0600, folder, &countdowns[KMPI_FAULT_PIN]);
}

void kmpi_faults_exit(void)
{
	debugfs_remove(folder);
}

bool kmpi_should_fail(enum kmpi_fault fault)
{
	return atomic_dec_if_positive(&countdowns[fault]) == 0;
}
EXPORT_SYMBOL_GPL(kmpi_should_fail);

#endif
