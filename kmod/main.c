// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Loading and unloading kmpi.ko. */
#include <linux/module.h>

#include "kmod/device.h"
#include "kmod/fault.h"
#include "kmod/netlink.h"

#define CREATE_TRACE_POINTS
#include "kmod/trace.h"

EXPORT_TRACEPOINT_SYMBOL_GPL(kmpi_ack);

static int __init kmpi_load(void)
{
	int error = kmpi_netlink_init();

	if (error)
		return error;
	error = kmpi_device_init();
	if (error) {
		kmpi_netlink_exit();
		return error;
	}
	kmpi_faults_init();
	return 0;
}

static void __exit kmpi_unload(void)
{
	kmpi_faults_exit();
	kmpi_device_exit();
	kmpi_netlink_exit();
	/* A socket may have fetched one of our callbacks just before it was restored. */
	synchronize_rcu();
}

module_init(kmpi_load);
module_exit(kmpi_unload);
MODULE_DESCRIPTION("Message matching and zero-copy transport for MPI");
MODULE_LICENSE("Dual MIT/GPL");
