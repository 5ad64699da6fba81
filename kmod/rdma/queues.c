// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A link's queue pair, and the completion queue and protection domain that serve it alone. */
#include "kmod/compat/soft_roce.h"
#include "kmod/rdma/rdma.h"

/* Beside packets and writes: each region's fence, registration and invalidation, and the probe. */
#define OTHER_REQUESTS (3 * KMPI_RDMA_LINK_REGIONS + 1)
#define POLL_BATCH 8

/* Queues that outlive their link have no `rdma`. */
static void handle_completion_event(struct ib_cq *cq, void *rdma)
{
	if (rdma)
		kmpi_source_signal(&((struct kmpi_rdma *)rdma)->source);
}

static void handle_queue_event(struct ib_event *event, void *rdma)
{
	if (!rdma)
		return;
	if (event->event == IB_EVENT_CQ_ERR || event->event == IB_EVENT_QP_FATAL ||
	    event->event == IB_EVENT_QP_REQ_ERR || event->event == IB_EVENT_QP_ACCESS_ERR)
		kmpi_rdma_note_error(rdma, -EIO);
}

/* Packets come first. Writes get what is left of the send queue, which may shorten the regions. */
static int fit_to_device(struct kmpi_rdma *rdma, const struct ib_device_attr *limits)
{
	u32 fragment_pages = PFN_UP(rdma->source.context->engine.tunables.max_fragment) + 1;
	int room = min(limits->max_qp_wr, limits->max_cqe / 2) - (int)OTHER_REQUESTS;
	u32 writes;

	if (room < (int)KMPI_RDMA_MIN_CREDITS)
		return -EOPNOTSUPP;
	rdma->depth = min_t(u32, room, KMPI_RDMA_MAX_CREDITS);
	rdma->write_segments = clamp(limits->max_send_sge, 1, KMPI_RDMA_WRITE_SEGMENTS);
	writes = min((room - rdma->depth) / KMPI_RDMA_TRANSFERS, fragment_pages);
	if (limits->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS)
		rdma->region_pages = min3(limits->max_fast_reg_page_list_len, fragment_pages,
					  writes * rdma->write_segments);
	return 0;
}

static u32 send_queue_size(const struct kmpi_rdma *rdma)
{
	return rdma->depth + OTHER_REQUESTS +
	       KMPI_RDMA_TRANSFERS * DIV_ROUND_UP(rdma->region_pages, rdma->write_segments);
}

static int create_cq(struct kmpi_rdma *rdma, struct ib_device *device)
{
	struct ib_cq_init_attr attributes = {
		.cqe = send_queue_size(rdma) + rdma->depth,
		.comp_vector = raw_smp_processor_id() % max(device->num_comp_vectors, 1),
	};
	struct ib_cq *cq = ib_create_cq(device, handle_completion_event, handle_queue_event, rdma,
					&attributes);

	if (!IS_ERR(cq))
		rdma->cq = cq;
	return PTR_ERR_OR_ZERO(cq);
}

static int create_qp(struct kmpi_rdma *rdma)
{
	struct ib_qp_init_attr attributes = {
		.event_handler = handle_queue_event,
		.qp_context = rdma,
		.send_cq = rdma->cq,
		.recv_cq = rdma->cq,
		.cap = { .max_send_wr = send_queue_size(rdma),
			 .max_recv_wr = rdma->depth,
			 .max_send_sge = rdma->write_segments,
			 .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int error = rdma_create_qp(rdma->id, rdma->pd, &attributes);

	if (!error)
		rdma->qp = rdma->id->qp;
	return error;
}

/* What a failure leaves behind goes with the link. */
int kmpi_rdma_queues_create(struct kmpi_rdma *rdma)
{
	struct ib_device *device = rdma->id->device;
	int error = fit_to_device(rdma, &device->attrs);
	struct ib_pd *pd;

	lockdep_assert_held(&rdma->lock);
	if (error)
		return error;
	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	rdma->pd = pd;
	return create_cq(rdma, device) ?: create_qp(rdma);
}

void kmpi_rdma_queues_destroy(struct kmpi_rdma *rdma)
{
	lockdep_assert_held(&rdma->lock);
	if (rdma->qp) {
		if (test_bit(KMPI_RDMA_DEVICE_REMOVED, &rdma->news))
			kmpi_leave_removed_device(rdma->id);
		rdma_destroy_qp(rdma->id);
		kmpi_rdma_regions_unmap(rdma);
		kmpi_rdma_packets_unmap(rdma);
	}
	if (rdma->cq) {
		kmpi_await_completion_events(rdma->cq->device);
		ib_destroy_cq(rdma->cq);
	}
	if (rdma->pd)
		ib_dealloc_pd(rdma->pd);
	rdma->qp = NULL;
	rdma->cq = NULL;
	rdma->pd = NULL;
}

void kmpi_rdma_post(struct kmpi_rdma *rdma, const struct ib_send_wr *request)
{
	lockdep_assert_held(&rdma->lock);
	/* After a refused write, the packet that vouches for it must not go. */
	if (likely(!READ_ONCE(rdma->error)) && unlikely(ib_post_send(rdma->qp, request, NULL)))
		kmpi_rdma_note_error(rdma, -EIO);
}

static void complete_request(struct kmpi_rdma *rdma, struct ib_wc *result)
{
	if (likely(result->status == IB_WC_SUCCESS))
		result->wr_cqe->done(rdma->cq, result);
	else
		kmpi_rdma_note_error(rdma,
				     result->status == IB_WC_RETRY_EXC_ERR ? -ETIMEDOUT : -EIO);
}

/* The loop is bounded, since receives are posted again only afterwards. */
void kmpi_rdma_poll(struct kmpi_rdma *rdma)
{
	struct ib_wc results[POLL_BATCH];
	int count;

	if (!kmpi_rdma_lock_queues(rdma))
		return;
	do {
		count = ib_poll_cq(rdma->cq, POLL_BATCH, results);
		for (int i = 0; i < count; i++)
			complete_request(rdma, &results[i]);
	} while (count == POLL_BATCH);
	mutex_unlock(&rdma->lock);
	if (unlikely(count < 0))
		kmpi_rdma_note_error(rdma, -EIO);
}

/* Every packet is solicited. The end of a send is worth a wake-up only if something waits for it. */
void kmpi_rdma_arm(struct kmpi_rdma *rdma)
{
	bool wants_all = rdma->lacks_packet || rdma->busy_regions;

	if (!kmpi_rdma_lock_queues(rdma))
		return;
	if (ib_req_notify_cq(rdma->cq, (wants_all ? IB_CQ_NEXT_COMP : IB_CQ_SOLICITED) |
					       IB_CQ_REPORT_MISSED_EVENTS) > 0)
		kmpi_source_signal(&rdma->source);
	mutex_unlock(&rdma->lock);
}

static void probe_done(struct ib_cq *cq, struct ib_wc *result)
{
	container_of(result->wr_cqe, struct kmpi_rdma, probe)->is_probing = false;
}

/* A write of no bytes needs neither a key nor a credit. */
void kmpi_rdma_probe(struct kmpi_rdma *rdma)
{
	struct ib_rdma_wr request = { .wr = { .wr_cqe = &rdma->probe,
					      .opcode = IB_WR_RDMA_WRITE,
					      .send_flags = IB_SEND_SIGNALED } };

	if (rdma->is_probing || !kmpi_rdma_lock_queues(rdma))
		return;
	rdma->probe.done = probe_done;
	rdma->is_probing = true;
	kmpi_rdma_post(rdma, &request.wr);
	mutex_unlock(&rdma->lock);
}
