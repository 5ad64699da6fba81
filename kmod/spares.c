// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The engine's memory. A payload's copy lives for one round trip, so freed blocks are reused. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "kmod/context.h"
#include "kmod/engine/host.h"

/* Under KASAN, a block that is kept would hide its use after being freed. */
#define MAX_SPARE_BYTES (IS_ENABLED(CONFIG_KASAN) ? SZ_1K : SZ_2M)

static bool may_be_spare(size_t size)
{
	return size >= sizeof(void *) && size <= SZ_64K;
}

static void *take_small(struct kmpi_spares *spares, unsigned int shift)
{
	void **block = spares->small[shift];

	if (block) {
		spares->small[shift] = *block;
		spares->bytes -= BIT(shift);
	}
	return block;
}

static bool is_lent(const void *block)
{
	return !is_vmalloc_addr(block) && !PageSlab(virt_to_head_page(block)) &&
	       page_count(virt_to_page(block)) > 1;
}

static void *remove_large(struct kmpi_spares *spares, u32 index)
{
	void *block = spares->large[index];

	spares->bytes -= BIT(spares->large_shifts[index]);
	spares->large_count--;
	spares->large[index] = spares->large[spares->large_count];
	spares->large_shifts[index] = spares->large_shifts[spares->large_count];
	return block;
}

static void *take_large(struct kmpi_spares *spares, unsigned int shift)
{
	for (u32 i = spares->large_count; i--;)
		if (spares->large_shifts[i] == shift && !is_lent(spares->large[i]))
			return remove_large(spares, i);
	return NULL;
}

static bool keep(struct kmpi_spares *spares, void *block, unsigned int shift)
{
	if (spares->bytes >= MAX_SPARE_BYTES)
		return false;
	if (shift < KMPI_MIN_LENT_SHIFT) {
		*(void **)block = spares->small[shift];
		spares->small[shift] = block;
	} else if (spares->large_count < KMPI_LARGE_SPARES) {
		spares->large[spares->large_count] = block;
		spares->large_shifts[spares->large_count++] = shift;
	} else {
		return false;
	}
	spares->bytes += BIT(shift);
	return true;
}

void *kmpi_host_alloc(struct kmpi_engine *engine, size_t size)
{
	struct kmpi_context *context = kmpi_context_of(engine);
	unsigned int shift = order_base_2(size);
	void *block;

	if (!may_be_spare(size))
		return kmpi_alloc(&context->account, size);
	block = shift < KMPI_MIN_LENT_SHIFT ? take_small(&context->spares, shift) :
					      take_large(&context->spares, shift);
	return block ?: kmpi_alloc(&context->account, BIT(shift));
}

void *kmpi_host_alloc_buckets(struct kmpi_engine *engine, size_t size)
{
	struct kmpi_account *account = &kmpi_context_of(engine)->account;
	void *buckets;

	account->may_overdraw = true;
	buckets = kmpi_host_alloc(engine, size);
	account->may_overdraw = false;
	return buckets;
}

bool kmpi_host_pause(void)
{
	/* kmpi_frame_is_atomic() has bounded the work, and `current` is a bystander. */
	if (in_softirq())
		return true;
	if (need_resched())
		cond_resched();
	return !fatal_signal_pending(current);
}

void kmpi_host_free(struct kmpi_engine *engine, void *memory, size_t size)
{
	struct kmpi_context *context = kmpi_context_of(engine);
	unsigned int shift = order_base_2(size);

	if (!memory || !may_be_spare(size))
		kmpi_free(&context->account, memory, size);
	else if (!keep(&context->spares, memory, shift))
		kmpi_free(&context->account, memory, BIT(shift));
}

void kmpi_spares_trim(struct kmpi_context *context)
{
	struct kmpi_spares *spares = &context->spares;

	for (unsigned int shift = 0; shift < KMPI_MIN_LENT_SHIFT; shift++)
		while (spares->small[shift])
			kmpi_free(&context->account, take_small(spares, shift), BIT(shift));
	while (spares->large_count) {
		size_t size = BIT(spares->large_shifts[0]);

		kmpi_free(&context->account, remove_large(spares, 0), size);
	}
}
