// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A link's life. The engine learns of it only once it is connected, so a dead path holds up none. */
#include <linux/sched/signal.h>

#include "kmod/engine/host.h"
#include "kmod/rdma/rdma.h"

#define CONNECT_TIMEOUT_MS 3000
/* A link that has sent nothing for this long gives back its spares, and probes the peer. */
#define IDLE_MS 3000
#define LINGER_MS 1000
/* For the queues, which the device's driver allocates. */
#define QUEUES_CHARGE_BYTES SZ_128K

static void post_event(struct kmpi_rdma *rdma, enum kmpi_event_kind kind, int error)
{
	struct kmpi_event event = {
		.kind = kind, .peer = rdma->config.peer, .link = rdma->config.id, .error = error
	};

	kmpi_host_event(&rdma->source.context->engine, &event);
}

static void linger(struct kmpi_rdma *rdma)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(LINGER_MS);

	for (;;) {
		kmpi_rdma_poll(rdma);
		if (!rdma->sends_in_flight || READ_ONCE(rdma->error) ||
		    time_after(jiffies, deadline) || fatal_signal_pending(current))
			return;
		usleep_range(100, 200);
	}
}

/* A buffer is given up only once the device can no longer write to it. */
static void close_link(struct kmpi_link *link, int error)
{
	struct kmpi_rdma *rdma = link->transport;

	if (!error)
		linger(rdma);
	kmpi_rdma_disconnect(rdma);
	for (u32 i = rdma->in.finished; i != rdma->in.announced; i++)
		kmpi_rx_abandon(link, &rdma->inbound[i % KMPI_RDMA_TRANSFERS].rx);
	kmpi_rdma_destroy(rdma);
}

static const struct kmpi_link_ops link_ops = {
	.transmit = kmpi_rdma_transmit,
	.close = close_link,
	.is_rdma = true,
};

/* Returns whether the link is the engine's now. If not, it may be gone. */
static bool join_engine(struct kmpi_rdma *rdma)
{
	int error = kmpi_rdma_advance_connection(rdma);

	if (error == -EINPROGRESS)
		return false;
	if (!error)
		error = kmpi_link_add(&rdma->source.context->engine, &rdma->config, &link_ops, rdma,
				      &rdma->link);
	post_event(rdma, error ? KMPI_EVENT_LINK_DOWN : KMPI_EVENT_LINK_UP, error);
	if (error)
		kmpi_rdma_destroy(rdma);
	return !error;
}

static void check_idleness(struct kmpi_rdma *rdma)
{
	if (!rdma->has_sent) {
		kmpi_rdma_packets_trim(rdma);
		kmpi_rdma_regions_trim(rdma);
		kmpi_rdma_probe(rdma);
		kmpi_progress_note_activity(rdma->source.context);
	}
	rdma->has_sent = false;
	/* Rounding lets a rank's links share one wake-up. */
	mod_timer(&rdma->timer, round_jiffies(jiffies + msecs_to_jiffies(IDLE_MS)));
}

static void progress(struct kmpi_source *source)
{
	struct kmpi_rdma *rdma = container_of(source, struct kmpi_rdma, source);
	int error;

	if (unlikely(!rdma->link) && !join_engine(rdma))
		return;
	/* Read first: packets that came before an error are then sure to be seen. */
	error = smp_load_acquire(&rdma->error);
	kmpi_rdma_poll(rdma);
	kmpi_rdma_regions_reap(rdma);
	kmpi_rdma_receive(rdma);
	if (unlikely(error)) {
		kmpi_link_fail(rdma->link, error);
		return;
	}
	if (unlikely(test_and_clear_bit(KMPI_RDMA_TIMER_EXPIRED, &rdma->news)))
		check_idleness(rdma);
	kmpi_rdma_arm(rdma);
	kmpi_link_wake(rdma->link);
}

/* The device decides when a link is dead, but a failed send need not signal. */
static bool tick(struct kmpi_source *source)
{
	struct kmpi_rdma *rdma = container_of(source, struct kmpi_rdma, source);

	if (!rdma->link || rdma->link->error)
		return false;
	kmpi_rdma_poll(rdma);
	if (rdma->is_unanswered)
		kmpi_link_warn_siblings(rdma->link);
	rdma->is_unanswered = rdma->sends_in_flight;
	if (!list_empty(&rdma->arrived_packets) || !list_empty(&rdma->finished_regions) ||
	    rdma->lacks_packet) {
		kmpi_source_signal(source);
		return true;
	}
	return rdma->sends_in_flight || rdma->is_probing;
}

static const struct kmpi_source_ops source_ops = { .progress = progress, .tick = tick };

static void timer_expired(struct timer_list *timer)
{
	struct kmpi_rdma *rdma = container_of(timer, struct kmpi_rdma, timer);

	set_bit(KMPI_RDMA_TIMER_EXPIRED, &rdma->news);
	kmpi_source_signal(&rdma->source);
}

static void give_device_back(struct work_struct *removal)
{
	kmpi_rdma_disconnect(container_of(removal, struct kmpi_rdma, removal));
}

static void init_link(struct kmpi_rdma *rdma)
{
	memset(rdma, 0, sizeof(*rdma));
	mutex_init(&rdma->lock);
	timer_setup(&rdma->timer, timer_expired, 0);
	INIT_WORK(&rdma->removal, give_device_back);
	rdma->sends.direction = DMA_TO_DEVICE;
	rdma->receives.direction = DMA_FROM_DEVICE;
	INIT_LIST_HEAD(&rdma->sends.all);
	INIT_LIST_HEAD(&rdma->receives.all);
	INIT_LIST_HEAD(&rdma->spare_packets);
	INIT_LIST_HEAD(&rdma->arrived_packets);
	INIT_LIST_HEAD(&rdma->regions);
	INIT_LIST_HEAD(&rdma->spare_regions);
	INIT_LIST_HEAD(&rdma->finished_regions);
}

static struct kmpi_rdma *alloc_link(struct kmpi_account *account)
{
	struct kmpi_rdma *rdma;

	if (!kmpi_account_charge(account, QUEUES_CHARGE_BYTES))
		return NULL;
	rdma = kmpi_alloc(account, sizeof(*rdma));
	if (!rdma)
		kmpi_account_uncharge(account, QUEUES_CHARGE_BYTES);
	return rdma;
}

struct kmpi_rdma *kmpi_rdma_create(struct kmpi_context *context, struct kmpi_rdma_share *share,
				   const struct kmpi_link_config *config)
{
	int error = share->link_count < KMPI_RDMA_CONTEXT_LINKS ? kmpi_context_count_link(context) :
								  -EMFILE;
	struct kmpi_rdma *rdma;

	if (error)
		return ERR_PTR(error);
	rdma = alloc_link(&context->account);
	if (!rdma) {
		kmpi_context_uncount_link(context);
		return ERR_PTR(-ENOMEM);
	}
	init_link(rdma);
	rdma->config = *config;
	rdma->share = share;
	share->link_count++;
	list_add(&rdma->all, &share->links);
	kmpi_source_add(context, &rdma->source, &source_ops);
	mod_timer(&rdma->timer, jiffies + msecs_to_jiffies(CONNECT_TIMEOUT_MS));
	return rdma;
}

void kmpi_rdma_destroy(struct kmpi_rdma *rdma)
{
	struct kmpi_context *context = rdma->source.context;

	kmpi_rdma_disconnect(rdma);
	cancel_work_sync(&rdma->removal);
	timer_delete_sync(&rdma->timer);
	kmpi_source_remove(&rdma->source);
	kmpi_rdma_regions_free(rdma);
	kmpi_rdma_packets_free(rdma);
	list_del(&rdma->all);
	rdma->share->link_count--;
	mutex_destroy(&rdma->lock);
	kmpi_free(&context->account, rdma, sizeof(*rdma));
	kmpi_account_uncharge(&context->account, QUEUES_CHARGE_BYTES);
	kmpi_context_uncount_link(context);
}
