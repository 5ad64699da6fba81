// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Writes a link's frames, a burst at a time. Large frames are spliced. In a burst that is copied,
 * headers and small or scattered payloads are staged first, and the rest goes from where it lies.
 * After a short write the burst is simply built again.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "lib/link/tcp_socket.h"
#include "lib/link/tcp_state.h"

/* Below this, a copy costs less than one more piece for the kernel to walk. */
#define DIRECT_BYTES 1024
/* A smaller burst, or one of smaller frames on average, is copied sooner than its pages are lent. */
#define SPLICED_BURST_BYTES KMPI_KIB(96)
#define SPLICED_FRAME_BYTES 2048
#define BURST_BYTES KMPI_KIB(256)
#define MAX_PIECES 256

struct burst {
	u8 *stage;
	size_t staged;
	size_t bytes;
	bool is_spliced;
	int count;
	struct iovec pieces[MAX_PIECES];
};

static u64 frame_bytes(const struct kmpi_frame *frame)
{
	return (u64)kmpi_header_size(&frame->header) + kmpi_header_payload(&frame->header);
}

/* A bulk link takes no fragment before it can write it, since another rail may be free sooner. */
static void take_frames(struct kmpi_tcp_link *connection)
{
	struct kmpi_link *link = connection->link;
	u64 limit = connection->is_bulk ? DIRECT_BYTES : BURST_BYTES;

	while (connection->frame_count < KMPI_TCP_MAX_FRAMES && connection->unwritten < limit) {
		struct kmpi_frame *frame = kmpi_link_next(link);

		if (!frame)
			return;
		connection->frames[connection->frame_count++] = frame;
		connection->unwritten += frame_bytes(frame);
	}
}

static void add_piece(struct burst *burst, void *bytes, size_t size)
{
	struct iovec *next = &burst->pieces[burst->count];

	burst->bytes += size;
	if (burst->count && (u8 *)next[-1].iov_base + next[-1].iov_len == bytes) {
		next[-1].iov_len += size;
		return;
	}
	*next = (struct iovec){ bytes, size };
	burst->count++;
}

/* Returns how many of the bytes there was room for. */
static u64 stage(struct burst *burst, const struct kmpi_buffer *buffer, u64 offset, u64 size)
{
	u8 *to = burst->stage + burst->staged;

	size = min_t(u64, size, KMPI_TCP_STAGE_BYTES - burst->staged);
	if (!size)
		return 0;
	kmpi_buffer_read(buffer, offset, to, size);
	burst->staged += size;
	add_piece(burst, to, size);
	return size;
}

static u64 find_run(const struct kmpi_buffer *buffer, u64 offset, u64 size, void **bytes)
{
	u64 address = (buffer->local ? (uintptr_t)buffer->local : buffer->address) + offset;

	if (!buffer->local && buffer->layout)
		size = min(size,
			   kmpi_layout_run(buffer->layout, buffer->address, offset, &address));
	*bytes = (void *)(uintptr_t)address;
	return size;
}

/* Returns whether all of it fitted. */
static bool add_bytes(struct burst *burst, const struct kmpi_buffer *buffer, u64 offset, u64 end)
{
	while (offset < end) {
		u64 size = end - offset, run = 0;
		void *bytes = NULL;

		if (burst->count == MAX_PIECES)
			return false;
		if (size >= DIRECT_BYTES)
			run = find_run(buffer, offset, size, &bytes);
		if (run < DIRECT_BYTES)
			return stage(burst, buffer, offset, size) == size;
		add_piece(burst, bytes, run);
		offset += run;
	}
	return true;
}

static bool add_frame(struct burst *burst, struct kmpi_frame *frame, u64 skip)
{
	const struct kmpi_buffer header = { .local = (u8 *)&frame->header };
	u64 header_size = kmpi_header_size(&frame->header);

	return add_bytes(burst, &header, skip, header_size) &&
	       add_bytes(burst, &frame->payload, frame->offset + skip - min(skip, header_size),
			 frame->offset + kmpi_header_payload(&frame->header));
}

/* A counted frame stays as it is, header and all, until the peer has acked it or fenced the link. */
static bool is_stable(const struct kmpi_frame *frame)
{
	return frame->header.type >= KMPI_FRAME_DATA &&
	       (frame->payload.local || !frame->payload.layout);
}

static bool is_worth_splicing(const struct kmpi_tcp_link *connection, u64 bytes, u64 frames)
{
	u64 least = max(connection->tcp->engine->tunables.splice_threshold, SPLICED_BURST_BYTES);

	return bytes >= least && bytes >= frames * SPLICED_FRAME_BYTES;
}

static void start_burst(struct burst *burst, const struct kmpi_tcp_link *connection)
{
	burst->stage = connection->tcp->send_stage;
	burst->staged = 0;
	burst->bytes = 0;
	burst->is_spliced = false;
	burst->count = 0;
}

static void add_stable_frame(struct burst *burst, struct kmpi_frame *frame, u64 skip)
{
	u64 header_size = kmpi_header_size(&frame->header);
	u64 done = skip - min(skip, header_size), left = kmpi_header_payload(&frame->header) - done;
	void *bytes;

	if (skip < header_size)
		add_piece(burst, (u8 *)&frame->header + skip, header_size - skip);
	if (left) {
		find_run(&frame->payload, frame->offset + done, left, &bytes);
		add_piece(burst, bytes, left);
	}
}

/* Puts the first frames in the pipe. Returns false if they are to be copied. */
static bool build_spliced(struct burst *burst, const struct kmpi_tcp_link *connection)
{
	u32 count = 0;

	if (!is_worth_splicing(connection, connection->written + connection->unwritten, 1))
		return false;
	start_burst(burst, connection);
	for (; count < min_t(u32, connection->frame_count, MAX_PIECES / 2) &&
	       is_stable(connection->frames[count]);
	     count++)
		add_stable_frame(burst, connection->frames[count], count ? 0 : connection->written);
	if (!count || !is_worth_splicing(connection, connection->written + burst->bytes, count))
		return false;
	burst->bytes = kmpi_splicer_fill(&connection->tcp->splicer, burst->pieces, burst->count);
	burst->is_spliced = true;
	return burst->bytes;
}

static void build_copied(struct burst *burst, const struct kmpi_tcp_link *connection)
{
	start_burst(burst, connection);
	for (u32 i = 0; i < connection->frame_count; i++) {
		struct kmpi_frame *frame = connection->frames[i];

		if (i && is_stable(frame) && is_worth_splicing(connection, frame_bytes(frame), 1))
			return;
		if (!add_frame(burst, frame, i ? 0 : connection->written))
			return;
	}
}

static ssize_t write_burst(struct kmpi_tcp_link *connection, struct burst *burst)
{
	struct msghdr message = { .msg_iov = burst->pieces, .msg_iovlen = burst->count };
	int fd = connection->watch.fd;

	if (burst->is_spliced)
		return kmpi_splicer_send(&connection->tcp->splicer, fd, burst->bytes);
	if (burst->count == 1)
		return send(fd, burst->pieces[0].iov_base, burst->bytes, MSG_NOSIGNAL);
	return sendmsg(fd, &message, MSG_NOSIGNAL);
}

/* A burst's tail waits for the next burst. With MSG_MORE, any ack would push it out alone. */
static void set_cork(struct kmpi_tcp_link *connection, bool is_corked)
{
	if (is_corked != connection->is_corked)
		kmpi_socket_set(connection->watch.fd, IPPROTO_TCP, TCP_CORK, is_corked);
	connection->is_corked = is_corked;
}

static void count_payload(struct kmpi_tcp_link *connection, const struct kmpi_frame *frame,
			  bool is_spliced)
{
	struct kmpi_stats *stats = &connection->tcp->engine->stats;

	if (is_spliced && frame->work)
		stats->bytes_spliced += kmpi_header_payload(&frame->header);
	else
		stats->bytes_copied += kmpi_header_payload(&frame->header);
}

static void report_written(struct kmpi_tcp_link *connection, u64 bytes, bool is_spliced)
{
	struct kmpi_frame **frames = connection->frames;
	u32 done = 0;

	connection->unwritten -= bytes;
	connection->written += bytes;
	while (done < connection->frame_count && connection->written >= frame_bytes(frames[done])) {
		connection->written -= frame_bytes(frames[done]);
		count_payload(connection, frames[done], is_spliced);
		kmpi_link_sent(connection->link, frames[done++]);
	}
	connection->frame_count -= done;
	if (connection->frame_count)
		memmove(frames, frames + done,
			connection->frame_count * sizeof(struct kmpi_frame *));
}

/* What a peer sent before it left must still be read, so the reading side ends a broken link. */
static void note_error(struct kmpi_tcp_link *connection, int error)
{
	if (error == EAGAIN)
		connection->must_wait = true;
	else if (error == EPIPE || error == ECONNRESET)
		connection->is_broken = true;
	else if (error == EFAULT)
		kmpi_peer_fail(connection->link->peer, -EFAULT);
	else
		kmpi_link_fail(connection->link, -error);
}

/* Returns the bytes written. */
static size_t write_once(struct kmpi_tcp_link *connection)
{
	struct burst burst;
	ssize_t written;

	if (!build_spliced(&burst, connection))
		build_copied(&burst, connection);
	if (burst.bytes < connection->unwritten)
		set_cork(connection, true);
	written = write_burst(connection, &burst);
	if (written < 0) {
		note_error(connection, errno);
		return 0;
	}
	report_written(connection, written, burst.is_spliced);
	connection->must_wait = (size_t)written < burst.bytes;
	return written;
}

bool kmpi_tcp_send(struct kmpi_tcp_link *connection)
{
	size_t total = 0, written;

	take_frames(connection);
	if (!connection->frame_count)
		return false;
	do {
		written = write_once(connection);
		total += written;
		if (written && !connection->must_wait && !connection->frame_count) {
			take_frames(connection);
			connection->must_wait =
				connection->frame_count && total >= KMPI_TCP_TURN_BYTES;
		}
	} while (written && !connection->must_wait && connection->frame_count);
	set_cork(connection, false);
	return true;
}
