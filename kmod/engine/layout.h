/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Walking layouts. `base` is the application's address of the first element, and `offset` counts
 * packed bytes from there, across elements. Seeking never walks the bytes before it.
 */
#ifndef KMPI_ENGINE_LAYOUT_H
#define KMPI_ENGINE_LAYOUT_H

#include "kmpi_platform.h"
#include "uapi/layout.h"

/* Checks an untrusted description that fills `bytes`. The walkers trust one that passed. */
int kmpi_layout_validate(const struct kmpi_layout *layout, u64 bytes);

/* These return -EFAULT when the application's memory is not mapped. */
int kmpi_layout_pack(const struct kmpi_layout *layout, u64 base, u64 offset, void *to, u64 size);
int kmpi_layout_unpack(const struct kmpi_layout *layout, u64 base, u64 offset, const void *from,
		       u64 size);

/* The length of the contiguous run that starts at `offset`, and its address. */
u64 kmpi_layout_run(const struct kmpi_layout *layout, u64 base, u64 offset, u64 *address);

#endif
