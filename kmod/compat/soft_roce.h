/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Before Linux 6.4, Soft-RoCE frees a completion queue whose tasklet is still to run, which crashes
 * the node. So a queue must be quiet for a moment before it goes.
 */
#ifndef KMPI_COMPAT_SOFT_ROCE_H
#define KMPI_COMPAT_SOFT_ROCE_H

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <rdma/rdma_cm.h>

#define KMPI_SOFT_ROCE_FAREWELL_MS 200

/* No header shows the fix, but sendpage went one release after it. */
static inline bool kmpi_frees_busy_queues(const struct ib_device *device)
{
	return __is_defined(KMPI_HAVE_SENDPAGE) && device->ops.driver_id == RDMA_DRIVER_RXE;
}

static inline void kmpi_do_nothing(struct tasklet_struct *tasklet)
{
}

/* A processor runs its tasklets in order. */
static inline long kmpi_follow_tasklets(void *unused)
{
	DECLARE_TASKLET(last, kmpi_do_nothing);

	tasklet_schedule(&last);
	tasklet_kill(&last);
	return 0;
}

/* The second round is for a tasklet that was queued again, as it was running on another processor. */
static inline void kmpi_await_completion_events(const struct ib_device *device)
{
	int cpu;

	if (!kmpi_frees_busy_queues(device))
		return;
	cpus_read_lock();
	for (int round = 0; round < 2; round++)
		for_each_online_cpu(cpu)
			work_on_cpu(cpu, kmpi_follow_tasklets, NULL);
	cpus_read_unlock();
}

/*
 * A removal frees the connection manager's own queue as soon as the last id has gone, which is just
 * when the peer's answer to its farewell comes in. This says farewell while the id holds the device.
 */
static inline void kmpi_leave_removed_device(struct rdma_cm_id *id)
{
	if (kmpi_frees_busy_queues(id->device) && !rdma_disconnect(id))
		msleep(KMPI_SOFT_ROCE_FAREWELL_MS);
}

#endif
