// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sending. Headers and small payloads are gathered into one write. A long payload is spliced from
 * the application's pages, which stay pinned only while the socket takes references of its own,
 * or else from the one copy that kmpi has made of it.
 */
#include <linux/pagemap.h>
#include <linux/sizes.h>

#include "kmod/compat/compat.h"
#include "kmod/engine/host.h"
#include "kmod/fault.h"
#include "kmod/tcp/tcp.h"
#include "kmod/trace.h"

#define STAGE_BYTES SZ_64K
/* The engine's own copy of a payload is not worth a vector below this size. */
#define MIN_VECTOR_BYTES 256
#define MIN_LENT_BYTES BIT(KMPI_MIN_LENT_SHIFT)
#define WINDOW_BYTES SZ_512K
#define WINDOW_PAGES (WINDOW_BYTES / PAGE_SIZE + 1)
/* Other links, and arriving frames, get their turn this often. */
#define BUDGET_BYTES SZ_512K
#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

/* One transmission: copied bytes, and then perhaps runs of pages. */
struct kmpi_tcp_scratch {
	u32 vector_count, copy_bytes, staged_bytes;
	u32 page_count, run_count, splice_bytes;
	void *packed; /* a block of STAGE_BYTES, for the blocks of a layout */
	struct kvec vectors[2 * KMPI_TCP_BATCH];
	struct page *pages[WINDOW_PAGES];
	struct bio_vec runs[WINDOW_PAGES];
	u8 stage[STAGE_BYTES + KMPI_LONG_HEADER];
};

int kmpi_tcp_alloc_scratch(struct kmpi_context *context)
{
	if (context->scratch)
		return 0;
	context->scratch = kmpi_alloc(&context->account, sizeof(*context->scratch));
	if (!context->scratch)
		return -ENOMEM;
	memset(context->scratch, 0, offsetof(struct kmpi_tcp_scratch, vectors));
	return 0;
}

void kmpi_tcp_free_scratch(struct kmpi_context *context)
{
	kmpi_free(&context->account, context->scratch, sizeof(*context->scratch));
}

/* The frame at this place in the link's queue, taken from the engine if need be. */
static struct kmpi_frame *frame_at(struct kmpi_tcp *tcp, u32 index)
{
	struct kmpi_frame **slot = &tcp->frames[(tcp->first + index) % KMPI_TCP_BATCH];

	if (index < tcp->count)
		return *slot;
	*slot = kmpi_link_next(tcp->link);
	if (*slot)
		tcp->count++;
	return *slot;
}

static void add_vector(struct kmpi_tcp_scratch *scratch, void *bytes, u32 size)
{
	struct kvec *next = &scratch->vectors[scratch->vector_count];

	if (!size)
		return;
	scratch->copy_bytes += size;
	if (scratch->vector_count && bytes == scratch->stage + scratch->staged_bytes &&
	    next[-1].iov_base + next[-1].iov_len == bytes)
		next[-1].iov_len += size;
	else
		scratch->vectors[scratch->vector_count++] = (struct kvec){ bytes, size };
}

static void drop_runs(struct kmpi_context *context)
{
	struct kmpi_tcp_scratch *scratch = context->scratch;

	if (scratch->page_count)
		unpin_user_pages(scratch->pages, scratch->page_count);
	if (scratch->packed)
		kmpi_host_free(&context->engine, scratch->packed, STAGE_BYTES);
	scratch->packed = NULL;
	scratch->page_count = 0;
	scratch->run_count = 0;
	scratch->splice_bytes = 0;
}

/* Neighbouring parts of a huge page make one run. Returns false if a page cannot be spliced. */
static bool find_runs(struct kmpi_tcp_scratch *scratch, u32 offset, u32 size)
{
	struct page **pages = scratch->pages;

	for (u32 i = 0; i < scratch->page_count; i++, offset = 0) {
		u32 length = min_t(u32, PAGE_SIZE - offset, size - scratch->splice_bytes);

		if (i && pages[i] == pages[i - 1] + 1 &&
		    page_folio(pages[i]) == page_folio(pages[i - 1]))
			scratch->runs[scratch->run_count - 1].bv_len += length;
		else if (sendpage_ok(pages[i]))
			scratch->runs[scratch->run_count++] = (struct bio_vec){
				.bv_page = pages[i], .bv_len = length, .bv_offset = offset
			};
		else
			return false;
		scratch->splice_bytes += length;
	}
	return true;
}

/* Pins the start of these bytes, or returns false, and then they have to be copied. */
static bool pin_window(struct kmpi_context *context, u64 address, u32 size)
{
	struct kmpi_tcp_scratch *scratch = context->scratch;
	u32 offset = offset_in_page(address);
	int count;

	size = min_t(u32, size, WINDOW_BYTES);
	if (kmpi_should_fail(KMPI_FAULT_PIN) || !access_ok(u64_to_user_ptr(address), size))
		return false;
	count = pin_user_pages_fast(address - offset, PFN_UP(offset + size), 0, scratch->pages);
	if (count <= 0)
		return false;
	scratch->page_count = count;
	if (find_runs(scratch, offset, size))
		return true;
	drop_runs(context);
	return false;
}

/* Splices part of a block of kmpi_host_alloc()'s, which is not reused while a socket refers to it. */
static bool lend(struct kmpi_tcp_scratch *scratch, const void *bytes, u32 size)
{
	struct page *head = is_vmalloc_addr(bytes) ? NULL : virt_to_head_page(bytes);

	if (!head || !PageHead(head) || !sendpage_ok(head))
		return false;
	scratch->runs[scratch->run_count++] = (struct bio_vec){
		.bv_page = virt_to_page(bytes), .bv_len = size, .bv_offset = offset_in_page(bytes)
	};
	scratch->splice_bytes = size;
	return true;
}

/* Packing into the stage would cost a second copy, into the socket. */
static bool lend_packed(struct kmpi_context *context, const struct kmpi_buffer *payload, u64 offset,
			u32 size)
{
	struct kmpi_tcp_scratch *scratch = context->scratch;

	size = min_t(u32, size, STAGE_BYTES);
	scratch->packed = kmpi_host_alloc(&context->engine, STAGE_BYTES);
	if (scratch->packed && lend(scratch, scratch->packed, size) &&
	    !kmpi_buffer_read(payload, offset, scratch->packed, size))
		return true;
	drop_runs(context);
	return false;
}

/*
 * Adds as much of the payload from `done` on as fits, leaving `gap` bytes in the stage before it.
 * Returns the bytes staged, or -EFAULT. `direct` gets what can be sent from where it lies.
 */
static int take_payload(struct kmpi_context *context, const struct kmpi_frame *frame, u32 done,
			u32 gap, struct kvec *direct)
{
	struct kmpi_tcp_scratch *scratch = context->scratch;
	const struct kmpi_buffer *payload = &frame->payload;
	u32 size = kmpi_header_payload(&frame->header), left = size - done, piece;
	u64 offset = frame->offset + done;

	if (!left)
		return 0;
	if (left >= MIN_LENT_BYTES &&
	    (payload->local ? lend(scratch, payload->local + offset, left) :
			      payload->layout && lend_packed(context, payload, offset, left)))
		return 0;
	if (payload->local && left >= MIN_VECTOR_BYTES) {
		*direct = (struct kvec){ payload->local + offset, left };
		return 0;
	}
	piece = min_t(u32, left, STAGE_BYTES - scratch->staged_bytes);
	if (!payload->local && !payload->layout) {
		u64 address = payload->address + offset;

		if (payload->size >= context->engine.tunables.splice_threshold &&
		    pin_window(context, address, left))
			piece = scratch->splice_bytes;
		/* A fault that shows only after the header has gone would cost the link. */
		if (!done && piece < left &&
		    fault_in_readable(u64_to_user_ptr(address + piece), left - piece)) {
			drop_runs(context);
			return -EFAULT;
		}
		if (scratch->splice_bytes)
			return 0;
	}
	return kmpi_buffer_read(payload, offset, scratch->stage + scratch->staged_bytes + gap, piece) ?:
		       piece;
}

/* Adds a frame but for its first `skip` bytes. Returns 1 if another may follow, 0, or -EFAULT. */
static int add_frame(struct kmpi_context *context, struct kmpi_frame *frame, u32 skip)
{
	struct kmpi_tcp_scratch *scratch = context->scratch;
	u32 header_done = min(skip, kmpi_header_size(&frame->header));
	u32 header_left = kmpi_header_size(&frame->header) - header_done;
	u32 done = skip - header_done;
	u8 *stage = scratch->stage + scratch->staged_bytes;
	struct kvec direct = {};
	int staged = take_payload(context, frame, done, header_left, &direct);

	if (unlikely(staged < 0)) {
		kmpi_frame_spoil(frame);
		/* Too late to tell the peer on this link: the replay will. */
		if (skip)
			return staged;
		staged = 0;
	}
	memcpy(stage, (u8 *)&frame->header + header_done, header_left);
	add_vector(scratch, stage, header_left + staged);
	scratch->staged_bytes += header_left + staged;
	add_vector(scratch, direct.iov_base, direct.iov_len);
	return done + staged + direct.iov_len == kmpi_header_payload(&frame->header) &&
	       scratch->copy_bytes < STAGE_BYTES;
}

static int gather(struct kmpi_tcp *tcp, struct kmpi_context *context)
{
	struct kmpi_tcp_scratch *scratch = context->scratch;
	int has_room = 1;

	scratch->vector_count = 0;
	scratch->copy_bytes = 0;
	scratch->staged_bytes = 0;
	for (u32 i = 0; has_room > 0 && i < KMPI_TCP_BATCH; i++) {
		struct kmpi_frame *frame = frame_at(tcp, i);

		if (!frame)
			break;
		has_room = add_frame(context, frame, i ? 0 : tcp->sent_bytes);
	}
	return min(has_room, 0);
}

/* Moves past bytes that the socket took, and reports the frames that they finish. */
static void advance(struct kmpi_tcp *tcp, struct kmpi_stats *stats, u32 size)
{
	tcp->sent_bytes += size;
	while (tcp->count) {
		struct kmpi_frame *frame = tcp->frames[tcp->first];
		u32 payload = kmpi_header_payload(&frame->header);
		u32 whole = kmpi_header_size(&frame->header) + payload;

		if (tcp->sent_bytes < whole)
			return;
		stats->bytes_spliced += tcp->spliced_bytes;
		stats->bytes_copied += payload - tcp->spliced_bytes;
		tcp->spliced_bytes = 0;
		tcp->sent_bytes -= whole;
		tcp->first = (tcp->first + 1) % KMPI_TCP_BATCH;
		tcp->count--;
		if (frame->header.type == KMPI_FRAME_ACK ||
		    frame->header.type == KMPI_FRAME_MATCHED)
			trace_kmpi_ack(tcp->link, &frame->header);
		kmpi_link_sent(tcp->link, frame);
	}
}

/* Returns the bytes that the socket took, or an error: -EAGAIN if it took less than all. */
static int write_out(struct kmpi_tcp *tcp, struct kmpi_context *context)
{
	struct kmpi_tcp_scratch *scratch = context->scratch;
	struct kmpi_stats *stats = &context->engine.stats;
	struct sock *sk = tcp->socket->sk;
	int sent;

	stats->transmissions++;
	if (scratch->copy_bytes) {
		struct msghdr message = { .msg_flags = SEND_FLAGS |
						       (scratch->splice_bytes ? MSG_MORE : 0) };

		iov_iter_kvec(&message.msg_iter, ITER_SOURCE, scratch->vectors,
			      scratch->vector_count, scratch->copy_bytes);
		sent = tcp_sendmsg_locked(sk, &message, scratch->copy_bytes);
		if (sent < 0)
			return sent;
		advance(tcp, stats, sent);
		if (sent < scratch->copy_bytes)
			return -EAGAIN;
	}
	if (scratch->splice_bytes) {
		sent = kmpi_tcp_splice_locked(sk, scratch->runs, scratch->run_count,
					      scratch->splice_bytes, SEND_FLAGS);
		if (sent < 0)
			return sent;
		tcp->spliced_bytes += scratch->page_count ? sent : 0;
		advance(tcp, stats, sent);
		if (sent < scratch->splice_bytes)
			return -EAGAIN;
	}
	return scratch->copy_bytes + scratch->splice_bytes;
}

/* Returns the bytes sent, 0 when there was no frame, or an error. */
static int transmit_once(struct kmpi_tcp *tcp, struct kmpi_context *context)
{
	int result;

	if (!frame_at(tcp, 0))
		return 0;
	result = gather(tcp, context);
	if (result)
		return result;
	lock_sock(tcp->socket->sk);
	result = write_out(tcp, context);
	release_sock(tcp->socket->sk);
	drop_runs(context);
	tcp->has_bytes_in_flight = true;
	kmpi_progress_note_activity(context);
	return result;
}

void kmpi_tcp_transmit(struct kmpi_link *link)
{
	struct kmpi_tcp *tcp = link->transport;
	int budget = BUDGET_BYTES, result;

	if (tcp->is_blocked || tcp->send_error)
		return;
	do {
		result = transmit_once(tcp, tcp->source.context);
		budget -= result;
	} while (result > 0 && budget > 0);
	if (!result)
		return;
	if (result > 0 || result == -EAGAIN) {
		tcp->is_blocked = true;
		if (test_bit(SOCK_NOSPACE, &tcp->socket->flags))
			return;
	} else {
		/* The link fails only once what has arrived is read. */
		tcp->send_error = result;
	}
	kmpi_source_signal(&tcp->source);
}
