// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The engines' host: their memory, their calls, and the faults that either can meet. */
#include "rig.h"

#define BLOCK_BYTES 40
#define STRIDE_BYTES 48

struct rig rig;

struct submission {
	struct kmpi_work work;
	struct call *call;
};

struct allocation {
	size_t size;
	max_align_t bytes[];
};

static const union {
	struct kmpi_layout layout;
	struct {
		u64 bytes, size;
		s64 extent;
		u64 shape_count;
		struct kmpi_shape shape;
	} fields;
} strided = { .fields = {
		      .bytes = sizeof(strided),
		      .size = BLOCK_BYTES,
		      .extent = STRIDE_BYTES,
		      .shape_count = 1,
		      .shape = { .size = BLOCK_BYTES,
				 .high = BLOCK_BYTES,
				 .table = sizeof(strided),
				 .depth = 1 },
	      } };

bool fault_strikes(struct fault *fault)
{
	fault->count++;
	if (fault->count < fault->first || fault->count > fault->last)
		return false;
	fault->strikes++;
	return true;
}

void fault_arm(struct fault *fault, u64 nth, u64 count)
{
	fault->first = fault->count + nth;
	fault->last = fault->first + count - 1;
}

u64 rig_random(u64 *state, u64 bound)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 32) * bound >> 32;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	*now = (struct timespec){ 1 + rig.now_ns / NSEC_PER_SEC, rig.now_ns % NSEC_PER_SEC };
	return 0;
}

typeof(kmpi_layout_pack) __real_kmpi_layout_pack;
typeof(kmpi_layout_unpack) __real_kmpi_layout_unpack;

int __wrap_kmpi_layout_pack(const struct kmpi_layout *layout, u64 base, u64 offset, void *to,
			    u64 size)
{
	if (size && fault_strikes(&rig.copies))
		return -EFAULT;
	return __real_kmpi_layout_pack(layout, base, offset, to, size);
}

int __wrap_kmpi_layout_unpack(const struct kmpi_layout *layout, u64 base, u64 offset,
			      const void *from, u64 size)
{
	if (size && fault_strikes(&rig.copies))
		return -EFAULT;
	return __real_kmpi_layout_unpack(layout, base, offset, from, size);
}

static struct node *node_of(struct kmpi_engine *engine)
{
	return container_of(engine, struct node, engine);
}

void *kmpi_host_alloc(struct kmpi_engine *engine, size_t size)
{
	struct node *node = node_of(engine);
	struct allocation *allocation;

	if (fault_strikes(&rig.allocations))
		return NULL;
	allocation = malloc(sizeof(*allocation) + size);
	CHECK(allocation);
	allocation->size = size;
	node->allocated_bytes += size;
	node->largest_allocation = max_t(u64, node->largest_allocation, size);
	return memset(allocation->bytes, RIG_JUNK, size);
}

/* The module gives `size` back to the user's account, so it has to be exact. */
void kmpi_host_free(struct kmpi_engine *engine, void *memory, size_t size)
{
	struct allocation *allocation = container_of(memory, struct allocation, bytes);

	CHECK_EQ(size, allocation->size);
	node_of(engine)->allocated_bytes -= size;
	free(allocation);
}

void *kmpi_host_alloc_buckets(struct kmpi_engine *engine, size_t size)
{
	return kmpi_host_alloc(engine, size);
}

bool kmpi_host_pause(void)
{
	return !rig.is_being_killed;
}

void kmpi_host_matched(struct kmpi_engine *engine, struct kmpi_work *work)
{
	CHECK(work->result.size <= work->buffer.size);
}

void kmpi_host_event(struct kmpi_engine *engine, const struct kmpi_event *event)
{
	struct node *node = node_of(engine);

	node->events[event->kind]++;
	node->last_event = *event;
	if (rig.observer.event)
		rig.observer.event(node, event);
}

int kmpi_host_atomic(struct kmpi_engine *engine, u64 address, const struct kmpi_op *op, u64 *old)
{
	u64 *wide = (u64 *)(uintptr_t)address;
	u32 *narrow = (u32 *)(uintptr_t)address;

	if (fault_strikes(&rig.copies))
		return -EFAULT;
	*old = op->width == 8 ? *wide : *narrow;
	if (op->width == 8)
		*wide = kmpi_atomic_apply(op, *old);
	else
		*narrow = kmpi_atomic_apply(op, *old);
	return 0;
}

static u64 place_of(u64 offset, bool is_strided)
{
	return is_strided ? offset / BLOCK_BYTES * STRIDE_BYTES + offset % BLOCK_BYTES : offset;
}

static struct kmpi_buffer make_buffer(const struct call_options *options)
{
	u64 span = options->size ? place_of(options->size - 1, options->is_strided) + 1 : 0;
	u8 *memory = malloc(span ? span : 1);

	CHECK(memory);
	memset(memory, RIG_BLANK, span);
	for (u64 i = 0; options->pattern && i < options->size; i++)
		memory[place_of(i, options->is_strided)] = pattern_byte(options->pattern, i);
	return (struct kmpi_buffer){ .address = (uintptr_t)memory,
				     .size = options->size,
				     .layout = options->is_strided ? &strided.layout : NULL };
}

static void keep_bytes(struct call *call, bool is_strided)
{
	u8 *packed = malloc(call->size + 1);

	CHECK(packed);
	if (!is_strided)
		memcpy(packed, call->memory, call->size);
	for (u64 i = 0; is_strided && i < call->size; i++) {
		packed[i] = call->memory[place_of(i, true)];
		if (i && i % BLOCK_BYTES == 0)
			CHECK_EQ(call->memory[place_of(i, true) - 1], RIG_BLANK);
	}
	free(call->memory);
	call->memory = packed;
}

void kmpi_host_complete(struct kmpi_engine *engine, struct kmpi_work *work)
{
	struct submission *submission = container_of(work, struct submission, work);
	struct call *call = submission->call;

	CHECK(call->work == work && call->node == node_of(engine));
	call->result = work->result;
	call->work = NULL;
	if (call->memory)
		keep_bytes(call, work->buffer.layout);
	free(submission);
}

struct call *call_start(struct node *node, struct kmpi_op op, struct call_options options)
{
	struct submission *submission = malloc(sizeof(*submission));
	struct call *call = calloc(1, sizeof(*call));
	struct kmpi_work *work;

	CHECK(submission && call);
	memset(submission, RIG_JUNK, sizeof(*submission));
	submission->call = call;
	work = &submission->work;
	work->op = op;
	work->claim = options.claim;
	work->claim_value = 0;
	*call = (struct call){ .node = node, .work = work, .size = options.size };
	if (options.window) {
		work->buffer = (struct kmpi_buffer){ .address = (uintptr_t)options.window,
						     .size = options.size };
	} else {
		work->buffer = make_buffer(&options);
		call->memory = (u8 *)(uintptr_t)work->buffer.address;
	}
	kmpi_list_append(&rig.calls, &call->all);
	kmpi_engine_submit(&node->engine, work);
	return call;
}

void call_cancel(struct call *call)
{
	if (call->work)
		kmpi_engine_cancel(&call->node->engine, call->work);
}

void call_free(struct call *call)
{
	CHECK(call_is_done(call));
	kmpi_list_remove(&call->all);
	free(call->memory);
	free(call);
}

bool call_holds(const struct call *call, u64 pattern, u64 size)
{
	CHECK(call_is_done(call) && size <= call->size);
	for (u64 i = 0; i < call->size; i++)
		if (call->memory[i] != (i < size ? pattern_byte(pattern, i) : RIG_BLANK))
			return false;
	return true;
}

int node_send_now(struct node *node, int peer, struct kmpi_envelope envelope,
		  struct call_options options)
{
	struct kmpi_buffer buffer = make_buffer(&options);
	int error = kmpi_engine_send_now(&node->engine, peer, &envelope, &buffer);

	free((void *)(uintptr_t)buffer.address);
	return error;
}

#define DEFAULT_OF(name, scope, lowest, highest, value, meaning) .name = value,

struct kmpi_tunables rig_defaults(void)
{
	return (struct kmpi_tunables){ KMPI_TUNABLES(DEFAULT_OF) };
}

struct kmpi_tunables rig_miniature(void)
{
	struct kmpi_tunables tunables = rig_defaults();

	tunables.eager_limit = 100;
	tunables.min_fragment = 110;
	tunables.max_fragment = 150;
	tunables.free_list_initial = 0;
	tunables.free_list_increment = 1;
	return tunables;
}

void rig_start(int node_count, u32 ranks, const struct kmpi_tunables *tunables)
{
	static const u64 secret[2] = { 0x243f6a8885a308d3, 0x13198a2e03707344 };

	memset(&rig, 0, sizeof(rig));
	rig.node_count = node_count;
	kmpi_list_init(&rig.calls);
	kmpi_list_init(&rig.ends);
	for (int rank = 0; rank < node_count; rank++) {
		rig.nodes[rank].rank = rank;
		CHECK_OK(kmpi_engine_init(&rig.nodes[rank].engine, ranks, tunables, secret));
	}
}

static void stop_node(struct node *node)
{
	struct kmpi_engine *engine = &node->engine;

	kmpi_engine_exit(engine);
	CHECK_EQ(node->allocated_bytes, 0);
	CHECK_EQ(engine->frames.in_use + engine->messages.in_use + engine->works.in_use, 0);
	CHECK_EQ(engine->posted.keys + engine->unexpected.keys + engine->handles.keys, 0);
	CHECK_EQ(engine->copied_bytes, 0);
}

void rig_stop(void)
{
	rig.observer = (struct observer){};
	for (int rank = 0; rank < rig.node_count; rank++)
		stop_node(&rig.nodes[rank]);
	rig.node_count = 0;
	cables_free();
	kmpi_list_for_each(entry, &rig.calls)
		call_free(container_of(entry, struct call, all));
}
