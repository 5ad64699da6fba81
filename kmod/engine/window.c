// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One-sided operations: starting them, and serving them on exposed windows. */
#include "internal.h"

struct kmpi_window {
	struct kmpi_node node;
	struct kmpi_list list;
	u64 address, size;
	u32 holds; /* one while exposed, and one for each put or get in progress */
	struct kmpi_work *concealer;
};

static struct kmpi_window *find(struct kmpi_engine *engine, u64 key)
{
	struct kmpi_node *node = kmpi_table_find(engine, &engine->handles,
						 kmpi_handle_key(KMPI_HANDLE_WINDOW, 0, key));

	return node ? container_of(node, struct kmpi_window, node) : NULL;
}

int kmpi_window_add(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_window *window;

	if (work->buffer.layout || work->buffer.local || find(engine, work->op.window.key) ||
	    work->buffer.address + work->buffer.size < work->buffer.address)
		return -EINVAL;
	window = kmpi_host_alloc(engine, sizeof(*window));
	if (!window)
		return -ENOMEM;
	window->address = work->buffer.address;
	window->size = work->buffer.size;
	window->holds = 1;
	window->concealer = NULL;
	kmpi_list_append(&engine->windows, &window->list);
	kmpi_table_insert(engine, &engine->handles, &window->node,
			  kmpi_handle_key(KMPI_HANDLE_WINDOW, 0, work->op.window.key));
	return 0;
}

void kmpi_window_put(struct kmpi_engine *engine, struct kmpi_window *window)
{
	if (--window->holds)
		return;
	if (window->concealer)
		kmpi_work_finish(engine, window->concealer, 0);
	kmpi_host_free(engine, window, sizeof(*window));
}

static void conceal(struct kmpi_engine *engine, struct kmpi_window *window)
{
	kmpi_table_remove(&engine->handles, &window->node);
	kmpi_list_remove(&window->list);
	kmpi_window_put(engine, window);
}

void kmpi_window_remove(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct kmpi_window *window = find(engine, work->op.window.key);

	if (!window) {
		kmpi_work_finish(engine, work, -EINVAL);
		return;
	}
	window->concealer = work;
	conceal(engine, window);
}

void kmpi_windows_exit(struct kmpi_engine *engine)
{
	kmpi_list_for_each(entry, &engine->windows) {
		conceal(engine, container_of(entry, struct kmpi_window, list));
		kmpi_host_pause();
	}
}

u64 kmpi_atomic_apply(const struct kmpi_op *op, u64 old)
{
	u64 mask = op->width == 8 ? U64_MAX : U32_MAX, sign = mask ^ mask >> 1;
	u64 operand = op->window.operand & mask;

	old &= mask;
	switch (op->atomic) {
	case KMPI_OP_ATOMIC_SWAP:
		return operand;
	case KMPI_OP_ATOMIC_COMPARE_SWAP:
		return old == (op->window.compare & mask) ? operand : old;
	case KMPI_OP_ATOMIC_ADD:
		return (old + operand) & mask;
	case KMPI_OP_ATOMIC_AND:
		return old & operand;
	case KMPI_OP_ATOMIC_OR:
		return old | operand;
	case KMPI_OP_ATOMIC_XOR:
		return old ^ operand;
	case KMPI_OP_ATOMIC_MIN:
		return (operand ^ sign) < (old ^ sign) ? operand : old;
	case KMPI_OP_ATOMIC_MAX:
		return (operand ^ sign) > (old ^ sign) ? operand : old;
	case KMPI_OP_ATOMIC_UNSIGNED_MIN:
		return min_t(u64, old, operand);
	case KMPI_OP_ATOMIC_UNSIGNED_MAX:
		return max_t(u64, old, operand);
	default:
		return old;
	}
}

/* The origin */

static enum kmpi_frame_type frame_for(const struct kmpi_op *op)
{
	switch (op->code) {
	case KMPI_OP_PUT:
		return KMPI_FRAME_PUT;
	case KMPI_OP_GET:
		return KMPI_FRAME_GET;
	case KMPI_OP_ATOMIC:
		return KMPI_FRAME_ATOMIC;
	default:
		return KMPI_FRAME_FLUSH;
	}
}

void kmpi_window_submit(struct kmpi_peer *peer, struct kmpi_work *work)
{
	enum kmpi_frame_type type = frame_for(&work->op);
	bool moves_bytes = type == KMPI_FRAME_PUT || type == KMPI_FRAME_GET;

	if (type == KMPI_FRAME_ATOMIC && (work->op.atomic >= KMPI_OP_ATOMIC_COUNT ||
					  (work->op.width != 4 && work->op.width != 8))) {
		kmpi_work_finish(peer->engine, work, -EINVAL);
	} else if (moves_bytes && work->op.window.offset > U64_MAX - work->buffer.size) {
		kmpi_work_finish(peer->engine, work, -ERANGE);
	} else if (moves_bytes && !work->buffer.size) {
		kmpi_work_finish(peer->engine, work, 0);
	} else {
		kmpi_work_attach(work, peer, type != KMPI_FRAME_PUT);
		work->length = moves_bytes ? work->buffer.size : 0;
		kmpi_outbox_add(work, type);
	}
}

static void fill_put(struct kmpi_work *work, struct kmpi_frame *frame)
{
	struct kmpi_peer *peer = work->peer;

	kmpi_frame_load(
		frame, work,
		min_t(u64, work->length - work->moved, peer->engine->tunables.max_fragment));
	if (work->moved == work->length)
		kmpi_work_finish(peer->engine, work, 0);
	else
		kmpi_list_prepend(&peer->outbox, &work->queue);
}

static void fill_result(struct kmpi_work *work, struct kmpi_header *header)
{
	header->handle = cpu_to_le32(work->remote_handle);
	header->value = cpu_to_le64(work->result.tag);
	header->flags = work->result.error ? KMPI_FRAME_F_REFUSED : 0;
	kmpi_work_finish(work->peer->engine, work, 0);
}

static void fill_question(struct kmpi_work *work, struct kmpi_header *header)
{
	header->handle = kmpi_work_name(work);
	if (header->type == KMPI_FRAME_GET) {
		header->window.operand = cpu_to_le64(work->length);
		work->result.size = work->length;
		kmpi_host_matched(work->peer->engine, work);
	} else if (header->type == KMPI_FRAME_ATOMIC) {
		header->atomic = work->op.atomic;
		header->flags = work->op.width == 8 ? KMPI_FRAME_F_WIDE : 0;
		header->window.operand = cpu_to_le64(work->op.window.operand);
		header->window.compare = cpu_to_le64(work->op.window.compare);
	}
}

void kmpi_window_fill(struct kmpi_work *work, struct kmpi_frame *frame)
{
	struct kmpi_header *header = &frame->header;

	if (header->type == KMPI_FRAME_RESULT) {
		fill_result(work, header);
		return;
	}
	header->window.key = cpu_to_le64(work->op.window.key);
	header->window.offset = cpu_to_le64(work->op.window.offset + work->moved);
	if (header->type == KMPI_FRAME_PUT)
		fill_put(work, frame);
	else
		fill_question(work, header);
}

static int take_result(struct kmpi_peer *peer, const struct kmpi_header *header)
{
	struct kmpi_work *work = kmpi_work_named(peer, header->handle);
	bool is_refused = header->flags & KMPI_FRAME_F_REFUSED;

	if (!work || (work->op.code != KMPI_OP_ATOMIC && work->op.code != KMPI_OP_FLUSH &&
		      (work->op.code != KMPI_OP_GET || !is_refused)))
		return -EPROTO;
	work->result.tag = le64_to_cpu(header->value);
	kmpi_work_finish(peer->engine, work, is_refused ? -ERANGE : 0);
	return 0;
}

/* The target */

/* The window that holds `size` bytes at the header's offset, with those bytes as `range`. */
static struct kmpi_window *reach(struct kmpi_engine *engine, const struct kmpi_header *header,
				 u64 size, struct kmpi_buffer *range)
{
	struct kmpi_window *window = find(engine, le64_to_cpu(header->window.key));
	u64 offset = le64_to_cpu(header->window.offset);

	if (!window || !size || offset > window->size || size > window->size - offset)
		return NULL;
	*range = (struct kmpi_buffer){ .address = window->address + offset, .size = size };
	engine->stats.one_sided_served++;
	return window;
}

static void serve_put(struct kmpi_peer *peer, struct kmpi_rx *rx)
{
	rx->window = reach(peer->engine, &rx->header, rx->size, &rx->sink);
	if (!rx->window) {
		peer->refused_put = true;
		return;
	}
	rx->window->holds++;
	rx->keep = rx->size;
}

static int serve_get(struct kmpi_work *reply, const struct kmpi_header *header)
{
	reply->length = le64_to_cpu(header->window.operand);
	reply->window = reach(reply->peer->engine, header, reply->length, &reply->buffer);
	if (!reply->window)
		return -ERANGE;
	reply->window->holds++;
	return 0;
}

static int serve_atomic(struct kmpi_engine *engine, const struct kmpi_header *header, u64 *old)
{
	struct kmpi_op op = {
		.atomic = header->atomic,
		.width = header->flags & KMPI_FRAME_F_WIDE ? 8 : 4,
		.window.operand = le64_to_cpu(header->window.operand),
		.window.compare = le64_to_cpu(header->window.compare),
	};
	struct kmpi_buffer word;

	if (op.atomic >= KMPI_OP_ATOMIC_COUNT || !reach(engine, header, op.width, &word) ||
	    word.address & (op.width - 1))
		return -ERANGE;
	return kmpi_host_atomic(engine, word.address, &op, old);
}

static int answer(struct kmpi_peer *peer, const struct kmpi_header *header)
{
	struct kmpi_work *reply;
	int error = kmpi_work_create_reply(peer, header, &reply);

	if (error)
		return error;
	if (header->type == KMPI_FRAME_ATOMIC) {
		reply->result.error = serve_atomic(peer->engine, header, &reply->result.tag);
	} else if (header->type == KMPI_FRAME_FLUSH) {
		reply->result.error = peer->refused_put ? -ERANGE : 0;
		peer->refused_put = false;
	} else {
		reply->result.error = serve_get(reply, header);
	}
	if (reply->window)
		kmpi_send_stream(reply);
	else
		kmpi_outbox_add(reply, KMPI_FRAME_RESULT);
	return 0;
}

int kmpi_window_begin(struct kmpi_peer *peer, struct kmpi_rx *rx)
{
	if (rx->header.type == KMPI_FRAME_RESULT)
		return take_result(peer, &rx->header);
	if (rx->header.type != KMPI_FRAME_PUT)
		return answer(peer, &rx->header);
	serve_put(peer, rx);
	return 0;
}
