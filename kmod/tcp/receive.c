// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Receiving. Small frames are matched as their packet arrives, so that a spinning rank sees them
 * with no system call. The owner's thread copies all else from the packets straight to its buffers.
 */
#include <linux/sizes.h>

#include "kmod/tcp/tcp.h"

/* Softirq runs at a bystander's expense, so a longer queue is left to the owner. */
#define ATOMIC_BUDGET_BYTES SZ_16K
/* The window reopens, and other links get their turn, this often. */
#define TASK_BUDGET_BYTES SZ_512K
/* While the socket is locked, the reader also gets the work of every packet that arrives. */
#define MAX_LOCKED_BYTES SZ_32K

/* A clone's unread bytes start at this offset. */
#define FIRST_UNREAD(skb) (*(u32 *)(skb)->cb)

static u32 unread_bytes(const struct sock *sk)
{
	return READ_ONCE(tcp_sk(sk)->rcv_nxt) - READ_ONCE(tcp_sk(sk)->copied_seq);
}

/* Splicing cuts a huge page into small ones. Returns the size of those that start with `frag`. */
static u32 joined_size(const skb_frag_t *frag, const skb_frag_t *end)
{
	const u8 *start = skb_frag_address(frag);
	struct page *head = compound_head(skb_frag_page(frag));
	u32 size = skb_frag_size(frag);

	while (++frag < end) {
		if (skb_frag_address_safe(frag) != start + size ||
		    compound_head(skb_frag_page(frag)) != head)
			break;
		size += skb_frag_size(frag);
	}
	return size;
}

/* The contiguous bytes at `offset`, at most *size of them. NULL if they are in device memory. */
static const u8 *bytes_at(const struct sk_buff *skb, u32 offset, u32 *size)
{
	const skb_frag_t *end = skb_shinfo(skb)->frags + skb_shinfo(skb)->nr_frags;
	const struct sk_buff *part;

	if (offset < skb_headlen(skb)) {
		*size = min(*size, skb_headlen(skb) - offset);
		return skb->data + offset;
	}
	offset -= skb_headlen(skb);
	for (const skb_frag_t *frag = skb_shinfo(skb)->frags; frag < end; frag++) {
		if (offset < skb_frag_size(frag)) {
			const u8 *bytes = skb_frag_address_safe(frag);

			if (!bytes)
				return NULL;
			if (*size > skb_frag_size(frag) - offset)
				*size = min(*size, joined_size(frag, end) - offset);
			return bytes + offset;
		}
		offset -= skb_frag_size(frag);
	}
	for (part = skb_shinfo(skb)->frag_list; part; part = part->next) {
		if (offset < part->len)
			return bytes_at(part, offset, size);
		offset -= part->len;
	}
	return NULL;
}

static bool copy_payload(struct kmpi_rx *rx, const struct sk_buff *skb, u32 offset, u32 size)
{
	while (size) {
		u32 piece = size;
		const u8 *bytes = bytes_at(skb, offset, &piece);

		if (!bytes)
			return false;
		kmpi_rx_copy(rx, bytes, piece);
		offset += piece;
		size -= piece;
	}
	return true;
}

/*
 * Returns the frame's size, or 0 to leave it. Over loopback the sender can still change the
 * packet's pages, so the engine gets the very copy of the header that was checked.
 */
static u32 take_whole_frame(struct kmpi_tcp *tcp, const struct sk_buff *skb, u32 offset, u32 size)
{
	struct kmpi_rx *rx = &tcp->atomic_rx;
	u32 payload;

	if (size < KMPI_SHORT_HEADER || skb_copy_bits(skb, offset, &rx->header, KMPI_SHORT_HEADER))
		return 0;
	payload = kmpi_header_payload(&rx->header);
	if (payload > size - KMPI_SHORT_HEADER || !kmpi_frame_is_atomic(tcp->link, &rx->header))
		return 0;
	if (kmpi_rx_begin(tcp->link, rx))
		return 0;
	if (!copy_payload(rx, skb, offset + KMPI_SHORT_HEADER, payload)) {
		kmpi_rx_abandon(tcp->link, rx);
		kmpi_link_fail(tcp->link, -EIO);
		return 0;
	}
	kmpi_rx_end(tcp->link, rx);
	tcp->source.context->engine.stats.frames_on_arrival++;
	return KMPI_SHORT_HEADER + payload;
}

/* Where in a queued packet the stream goes on, once `seen` unread bytes have been passed. */
static u32 offset_after(const struct sock *sk, const struct sk_buff *skb, u32 seen)
{
	return tcp_sk(sk)->copied_seq + seen - TCP_SKB_CB(skb)->seq;
}

static int skip_bytes(read_descriptor_t *reading, struct sk_buff *skb, unsigned int offset,
		      size_t size)
{
	size = min(size, reading->count);
	reading->count -= size;
	return size;
}

void kmpi_tcp_consume(struct sock *sk, size_t size)
{
	read_descriptor_t reading = { .count = size };

	if (size)
		tcp_read_sock(sk, &reading, skip_bytes);
}

static u32 take_whole_frames(struct kmpi_tcp *tcp, struct sock *sk)
{
	struct sk_buff *skb;
	u32 seen = 0;

	skb_queue_walk(&sk->sk_receive_queue, skb)
	{
		for (u32 offset = offset_after(sk, skb, seen); offset < skb->len;) {
			u32 taken = take_whole_frame(tcp, skb, offset, skb->len - offset);

			if (!taken)
				return seen;
			offset += taken;
			seen += taken;
		}
	}
	return seen;
}

/* This also runs inside a task's own send, as it releases a socket whose packets had to wait. */
void kmpi_tcp_data_ready(struct sock *sk)
{
	struct kmpi_tcp *tcp = sk->sk_user_data;
	struct kmpi_context *context = tcp->source.context;
	u32 unread = unread_bytes(sk), seen = 0;

	/* The progress that is due has yet to take the socket's lock, and so will see these bytes. */
	if (test_bit(0, &tcp->source.is_signalled))
		return;
	if (unread > ATOMIC_BUDGET_BYTES || tcp_sk(sk)->urg_data ||
	    !kmpi_context_try_hold_atomic(context)) {
		kmpi_source_signal(&tcp->source);
		return;
	}
	if (!tcp->link->error && kmpi_link_is_between_frames(tcp->link))
		seen = take_whole_frames(tcp, sk);
	kmpi_progress_note_activity(context);
	if (seen < unread)
		kmpi_source_signal(&tcp->source);
	/* The owner may be about to answer, and need not wait for TCP's bookkeeping. */
	kmpi_context_release_atomic(context);
	kmpi_tcp_consume(sk, seen);
}

static bool can_take_more(const struct kmpi_tcp *tcp)
{
	return !tcp->link->error && !tcp->is_short_of_memory;
}

/* Returns the bytes that the engine took. */
static u32 feed_packet(struct kmpi_tcp *tcp, const struct sk_buff *skb, u32 first)
{
	u32 offset = first;

	while (offset < skb->len && can_take_more(tcp)) {
		u32 piece = skb->len - offset, taken;
		const u8 *bytes = bytes_at(skb, offset, &piece);

		if (!bytes) {
			kmpi_link_fail(tcp->link, -EIO);
			break;
		}
		taken = kmpi_link_feed(tcp->link, bytes, piece);
		tcp->is_short_of_memory = taken < piece;
		offset += taken;
	}
	return offset - first;
}

/* Passes the first `seen` unread bytes, and returns their new number. */
static u32 feed_locked(struct kmpi_tcp *tcp, struct sock *sk, u32 seen)
{
	struct sk_buff *skb;

	skb_queue_walk(&sk->sk_receive_queue, skb)
	{
		if (seen >= TASK_BUDGET_BYTES)
			break;
		seen += feed_packet(tcp, skb, offset_after(sk, skb, seen));
	}
	return seen;
}

static void clone_packets(struct sock *sk, struct sk_buff_head *clones)
{
	struct sk_buff *skb, *clone;
	u32 seen = 0;

	skb_queue_walk(&sk->sk_receive_queue, skb)
	{
		u32 offset = offset_after(sk, skb, seen);

		if (offset >= skb->len)
			continue;
		clone = seen < TASK_BUDGET_BYTES ? skb_clone(skb, GFP_NOWAIT | __GFP_NOWARN) : NULL;
		if (!clone)
			break;
		FIRST_UNREAD(clone) = offset;
		__skb_queue_tail(clones, clone);
		seen += skb->len - offset;
	}
}

/* Lets go of the socket's lock meanwhile. The bytes stay unread, and charged to the socket. */
static u32 feed_clones(struct kmpi_tcp *tcp, struct sock *sk, struct sk_buff_head *clones)
{
	struct sk_buff *clone;
	u32 seen = 0;

	release_sock(sk);
	while ((clone = __skb_dequeue(clones))) {
		seen += feed_packet(tcp, clone, FIRST_UNREAD(clone));
		consume_skb(clone);
	}
	lock_sock(sk);
	return seen;
}

static u32 feed(struct kmpi_tcp *tcp, struct sock *sk)
{
	struct sk_buff_head clones;
	u32 seen;

	__skb_queue_head_init(&clones);
	if (unread_bytes(sk) > MAX_LOCKED_BYTES)
		clone_packets(sk, &clones);
	if (skb_queue_empty(&clones))
		return feed_locked(tcp, sk, 0);
	seen = feed_clones(tcp, sk, &clones);
	/* A message's short end has often come meanwhile. */
	return unread_bytes(sk) - seen <= MAX_LOCKED_BYTES ? feed_locked(tcp, sk, seen) : seen;
}

/* What has ended the socket, or 0. */
static int find_end(struct kmpi_tcp *tcp, struct sock *sk)
{
	if (tcp->send_error)
		return tcp->send_error;
	if (sk->sk_err)
		return -sk->sk_err;
	return sk->sk_shutdown & RCV_SHUTDOWN ? -EPIPE : 0;
}

void kmpi_tcp_receive(struct kmpi_tcp *tcp)
{
	struct sock *sk = tcp->socket->sk;
	u32 seen;

	if (tcp->link->error)
		return;
	tcp->is_short_of_memory = false;
	lock_sock(sk);
	seen = feed(tcp, sk);
	kmpi_tcp_consume(sk, seen);
	if (seen || tcp->is_short_of_memory)
		kmpi_progress_note_activity(tcp->source.context);
	/* tcp_read_sock() never gets past urgent data. */
	if (tcp_sk(sk)->urg_data)
		kmpi_link_fail(tcp->link, -EPROTO);
	else if (seen && unread_bytes(sk) && can_take_more(tcp))
		kmpi_source_signal(&tcp->source);
	else if (find_end(tcp, sk))
		kmpi_link_fail(tcp->link, find_end(tcp, sk));
	release_sock(sk);
}
