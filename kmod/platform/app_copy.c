// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The engine's access to the application's memory. */
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "kmod/engine/host.h"
#include "kmod/fault.h"

/* Past this size, a call for each block costs less than a loop over its words. */
#define MAX_LOOPED_BLOCK 128

/* In softirq, the current address space is some stranger's. */
static bool must_refuse(void)
{
	return WARN_ON_ONCE(in_softirq()) || kmpi_should_fail(KMPI_FAULT_COPY);
}

int kmpi_app_read(void *to, u64 address, size_t size)
{
	return must_refuse() || copy_from_user(to, u64_to_user_ptr(address), size) ? -EFAULT : 0;
}

int kmpi_app_write(u64 address, const void *from, size_t size)
{
	return must_refuse() || copy_to_user(u64_to_user_ptr(address), from, size) ? -EFAULT : 0;
}

/* The range that holds all the blocks. Returns false if it wraps. */
static bool find_span(u64 address, size_t block, s64 stride, u64 count, u64 *start, u64 *size)
{
	u64 distance;

	if (check_mul_overflow(stride < 0 ? -(u64)stride : (u64)stride, count - 1, &distance))
		return false;
	*start = address;
	if (stride < 0 && check_sub_overflow(address, distance, start))
		return false;
	return !check_add_overflow(distance, (u64)block, size);
}

/* Packed bytes have no alignment. */
typedef u64 __aligned(1) loose_u64;
typedef u32 __aligned(1) loose_u32;

/* `gather` and `width` are constants, so one instruction remains. */
static __always_inline bool move_word(bool gather, size_t width, void *word, u64 address)
{
	/* NOLINTBEGIN(bugprone-branch-clone): inside the kernel's macros */
	if (gather && width == 8)
		unsafe_get_user(*(loose_u64 *)word, (u64 __user *)address, fault);
	else if (gather && width == 4)
		unsafe_get_user(*(loose_u32 *)word, (u32 __user *)address, fault);
	else if (gather)
		unsafe_get_user(*(u8 *)word, (u8 __user *)address, fault);
	else if (width == 8)
		unsafe_put_user(*(loose_u64 *)word, (u64 __user *)address, fault);
	else if (width == 4)
		unsafe_put_user(*(loose_u32 *)word, (u32 __user *)address, fault);
	else
		unsafe_put_user(*(u8 *)word, (u8 __user *)address, fault);
	/* NOLINTEND(bugprone-branch-clone) */
	return true;
fault:
	return false;
}

static __always_inline bool move_four(bool gather, size_t width, void *words, u64 address,
				      u64 stride)
{
	return move_word(gather, width, words, address) &&
	       move_word(gather, width, words + width, address + stride) &&
	       move_word(gather, width, words + 2 * width, address + 2 * stride) &&
	       move_word(gather, width, words + 3 * width, address + 3 * stride);
}

/* Moves blocks that are made of whole words, within one window of user access. */
static __always_inline int move_words(bool gather, size_t width, void *packed, u64 address,
				      size_t block, s64 stride, u64 count)
{
	u64 start, size;

	if (!find_span(address, block, stride, count, &start, &size) ||
	    !user_access_begin(u64_to_user_ptr(start), size))
		return -EFAULT;
	for (; block == width && count >= 8; count -= 8, packed += 8 * width) {
		if (!move_four(gather, width, packed, address, stride) ||
		    !move_four(gather, width, packed + 4 * width, address + 4ULL * stride, stride))
			goto fault;
		address += 8ULL * stride;
	}
	for (; count; count--, packed += block, address += stride)
		for (size_t at = 0; at < block; at += width)
			if (!move_word(gather, width, packed + at, address + at))
				goto fault;
	user_access_end();
	return 0;
fault:
	user_access_end();
	return -EFAULT;
}

static __always_inline int move_blocks(bool gather, void *packed, u64 address, size_t block,
				       s64 stride, u64 count)
{
	if (!count)
		return 0;
	if (must_refuse())
		return -EFAULT;
	if (block % 8 == 0 && block <= MAX_LOOPED_BLOCK)
		return move_words(gather, 8, packed, address, block, stride, count);
	if (block % 4 == 0 && block <= MAX_LOOPED_BLOCK / 2)
		return move_words(gather, 4, packed, address, block, stride, count);
	if (block <= MAX_LOOPED_BLOCK / 8)
		return move_words(gather, 1, packed, address, block, stride, count);
	for (; count; count--, packed += block, address += stride)
		if (gather ? copy_from_user(packed, u64_to_user_ptr(address), block) :
			     copy_to_user(u64_to_user_ptr(address), packed, block))
			return -EFAULT;
	return 0;
}

int kmpi_app_gather(void *to, u64 address, size_t block, s64 stride, u64 count)
{
	return move_blocks(true, to, address, block, stride, count);
}

int kmpi_app_scatter(u64 address, const void *from, size_t block, s64 stride, u64 count)
{
	return move_blocks(false, (void *)from, address, block, stride, count);
}

static bool try_atomic(void *word, const struct kmpi_op *op, u64 *old)
{
	if (op->width == sizeof(u64)) {
		*old = READ_ONCE(*(u64 *)word);
		return cmpxchg64((u64 *)word, *old, kmpi_atomic_apply(op, *old)) == *old;
	}
	*old = READ_ONCE(*(u32 *)word);
	return cmpxchg((u32 *)word, (u32)*old, (u32)kmpi_atomic_apply(op, *old)) == *old;
}

int kmpi_host_atomic(struct kmpi_engine *engine, u64 address, const struct kmpi_op *op, u64 *old)
{
	struct page *page;
	int error = 0;

	if (must_refuse() || (op->width != 4 && op->width != 8) || !IS_ALIGNED(address, op->width))
		return -EFAULT;
	if (pin_user_pages_fast(address & PAGE_MASK, 1, FOLL_WRITE, &page) != 1)
		return -EFAULT;
	/* The owner's other threads can win every round, so the loop must be killable. */
	while (!error && !try_atomic(page_address(page) + offset_in_page(address), op, old)) {
		error = fatal_signal_pending(current) ? -EFAULT : 0;
		cond_resched();
	}
	unpin_user_pages_dirty_lock(&page, 1, true);
	return error;
}
