// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The queues of Soft-RoCE links that ended while their interface was set down.
 *
 * Such an interface may keep the packets that it was sending. To destroy a queue pair the driver
 * waits 50 s for them, unkillably, and then frees what they still point to. So the queues are only
 * stopped, and go once the interface is up and has a route for the connection manager's farewell.
 */
#include <linux/module.h>
#include <linux/netdevice.h>

#include "kmod/compat/soft_roce.h"
#include "kmod/rdma/rdma.h"

#define LOOK_MS 100
/* An interface runs for up to a second before it has its routes. */
#define LOOKS_WHILE_UP 20
/* Nobody is charged for them. */
#define MAX_REMAINS 1024

struct remains {
	struct delayed_work look;
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	u32 looks_while_up;
	bool is_removed;
};

static struct workqueue_struct *workqueue;
static atomic_t count;

static bool is_set_down(const struct rdma_cm_id *id)
{
	const struct rdma_dev_addr *address = &id->route.addr.dev_addr;
	struct net_device *interface;
	bool is_down;

	rcu_read_lock();
	interface = dev_get_by_index_rcu(address->net, address->bound_dev_if);
	is_down = interface && !netif_running(interface);
	rcu_read_unlock();
	return is_down;
}

static void destroy(struct remains *remains)
{
	rdma_destroy_qp(remains->id);
	ib_destroy_cq(remains->cq);
	ib_dealloc_pd(remains->pd);
	rdma_destroy_id(remains->id);
	kfree(remains);
	atomic_dec(&count);
	module_put(THIS_MODULE);
}

static void look(struct work_struct *work)
{
	struct remains *remains = container_of(work, struct remains, look.work);

	remains->looks_while_up = is_set_down(remains->id) ? 0 : remains->looks_while_up + 1;
	if (READ_ONCE(remains->is_removed)) {
		kmpi_leave_removed_device(remains->id);
		destroy(remains);
	} else if (remains->looks_while_up == LOOKS_WHILE_UP) {
		destroy(remains);
	} else {
		queue_delayed_work(workqueue, &remains->look, msecs_to_jiffies(LOOK_MS));
	}
}

static int handle_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		WRITE_ONCE(((struct remains *)id->context)->is_removed, true);
	return 0;
}

static void take_over(struct remains *remains, struct kmpi_rdma *rdma)
{
	rdma_lock_handler(rdma->id);
	rdma->id->event_handler = handle_event;
	rdma->id->context = remains;
	remains->is_removed = test_bit(KMPI_RDMA_DEVICE_REMOVED, &rdma->news);
	rdma_unlock_handler(rdma->id);
	rdma->qp->qp_context = NULL;
	rdma->cq->cq_context = NULL;
	swap(remains->id, rdma->id);
	swap(remains->pd, rdma->pd);
	swap(remains->cq, rdma->cq);
	rdma->qp = NULL;
}

/* Once it is reset, a queue pair touches no memory and completes nothing. */
static bool stop(struct kmpi_rdma *rdma)
{
	struct ib_qp_attr reset = { .qp_state = IB_QPS_RESET };

	if (ib_modify_qp(rdma->qp, &reset, IB_QP_STATE))
		return false;
	kmpi_await_completion_events(rdma->qp->device);
	kmpi_rdma_regions_unmap(rdma);
	kmpi_rdma_packets_unmap(rdma);
	return true;
}

/* The driver can fail a queue pair just before the interface goes down, and does not say why. */
static bool may_be_down(const struct kmpi_rdma *rdma)
{
	return is_set_down(rdma->id) || READ_ONCE(rdma->error) == -EIO;
}

void kmpi_rdma_remains_keep(struct kmpi_rdma *rdma)
{
	struct remains *remains;

	lockdep_assert_held(&rdma->lock);
	if (!rdma->qp || rdma->qp->device->ops.driver_id != RDMA_DRIVER_RXE || !may_be_down(rdma) ||
	    !atomic_add_unless(&count, 1, MAX_REMAINS))
		return;
	remains = kzalloc(sizeof(*remains), GFP_KERNEL);
	if (!remains || !stop(rdma)) {
		kfree(remains);
		atomic_dec(&count);
		return;
	}
	take_over(remains, rdma);
	__module_get(THIS_MODULE);
	INIT_DELAYED_WORK(&remains->look, look);
	queue_delayed_work(workqueue, &remains->look, 0);
}

int kmpi_rdma_remains_init(void)
{
	workqueue = alloc_workqueue("kmpi_rdma", WQ_UNBOUND, 0);
	return workqueue ? 0 : -ENOMEM;
}

/* The last look may still be running, just after it has let go of the module. */
void kmpi_rdma_remains_exit(void)
{
	destroy_workqueue(workqueue);
}
