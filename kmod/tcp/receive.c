// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Receiving. Small frames are matched as their packet arrives, so that a spinning rank sees them
 * with no system call. The owner's thread copies all else from the packets straight to its buffers.
 */
#include <linux/sizes.h>

#include "kmod/tcp/tcp.h"

/* Softirq runs at a bystander's expense, so a longer queue is left to the owner. */
#define ATOMIC_BUDGET_BYTES SZ_16K
/* The window reopens, and packets that waited for the socket's lock come in, this often. */
#define TASK_BUDGET_BYTES SZ_512K

static u32 unread_bytes(const struct sock *sk)
{
	return READ_ONCE(tcp_sk(sk)->rcv_nxt) - READ_ONCE(tcp_sk(sk)->copied_seq);
}

/* The contiguous bytes at `offset`, at most *size of them. NULL if they are in device memory. */
static const u8 *bytes_at(const struct sk_buff *skb, u32 offset, u32 *size)
{
	const struct sk_buff *part;

	if (offset < skb_headlen(skb)) {
		*size = min(*size, skb_headlen(skb) - offset);
		return skb->data + offset;
	}
	offset -= skb_headlen(skb);
	for (int i = 0; i < skb_shinfo(skb)->nr_frags; i++) {
		const skb_frag_t *frag = &skb_shinfo(skb)->frags[i];

		if (offset < skb_frag_size(frag)) {
			const u8 *bytes = skb_frag_address_safe(frag);

			*size = min(*size, skb_frag_size(frag) - offset);
			return bytes ? bytes + offset : NULL;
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

static int take_whole_frames(read_descriptor_t *reading, struct sk_buff *skb, unsigned int offset,
			     size_t size)
{
	struct kmpi_tcp *tcp = reading->arg.data;
	u32 used = 0;

	while (reading->count && used < size) {
		u32 taken = tcp->link->error ?
				    0 :
				    take_whole_frame(tcp, skb, offset + used, size - used);

		if (!taken)
			reading->count = 0;
		used += taken;
	}
	return used;
}

/* This also runs inside a task's own send, as it releases a socket whose packets had to wait. */
void kmpi_tcp_data_ready(struct sock *sk)
{
	struct kmpi_tcp *tcp = sk->sk_user_data;
	struct kmpi_context *context = tcp->source.context;
	read_descriptor_t reading = { .arg.data = tcp, .count = 1 };

	/* The progress that is due has yet to take the socket's lock, and so will see these bytes. */
	if (test_bit(0, &tcp->source.is_signalled))
		return;
	if (unread_bytes(sk) > ATOMIC_BUDGET_BYTES || !kmpi_context_try_hold_atomic(context)) {
		kmpi_source_signal(&tcp->source);
		return;
	}
	if (kmpi_link_is_between_frames(tcp->link))
		tcp_read_sock(sk, &reading, take_whole_frames);
	kmpi_progress_note_activity(context);
	if (unread_bytes(sk))
		kmpi_source_signal(&tcp->source);
	kmpi_context_release_atomic(context);
}

static int feed_engine(read_descriptor_t *reading, struct sk_buff *skb, unsigned int offset,
		       size_t size)
{
	struct kmpi_tcp *tcp = reading->arg.data;
	u32 used = 0;

	while (used < size && !tcp->link->error && !tcp->is_short_of_memory) {
		u32 piece = size - used, taken;
		const u8 *bytes = bytes_at(skb, offset + used, &piece);

		if (!bytes) {
			kmpi_link_fail(tcp->link, -EIO);
			break;
		}
		taken = kmpi_link_feed(tcp->link, bytes, piece);
		tcp->is_short_of_memory = taken < piece;
		used += taken;
	}
	reading->count -= min_t(size_t, reading->count, used);
	return used;
}

/* What has ended the socket, or 0. */
static int find_end(struct kmpi_tcp *tcp, struct sock *sk)
{
	/* tcp_read_sock() never gets past urgent data. */
	if (tcp_sk(sk)->urg_data)
		return -EPROTO;
	if (tcp->send_error)
		return tcp->send_error;
	if (sk->sk_err)
		return -sk->sk_err;
	return sk->sk_shutdown & RCV_SHUTDOWN ? -EPIPE : 0;
}

void kmpi_tcp_receive(struct kmpi_tcp *tcp)
{
	read_descriptor_t reading = { .arg.data = tcp, .count = TASK_BUDGET_BYTES };
	struct sock *sk = tcp->socket->sk;
	int error;

	if (tcp->link->error)
		return;
	tcp->is_short_of_memory = false;
	lock_sock(sk);
	if (tcp_read_sock(sk, &reading, feed_engine) > 0 || tcp->is_short_of_memory)
		kmpi_progress_note_activity(tcp->source.context);
	error = find_end(tcp, sk);
	if (!reading.count && unread_bytes(sk) && !tcp->is_short_of_memory)
		kmpi_source_signal(&tcp->source);
	else if (error)
		kmpi_link_fail(tcp->link, error);
	release_sock(sk);
}
