/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Where a payload lies, and copies to and from it. */
#ifndef KMPI_ENGINE_BUFFER_H
#define KMPI_ENGINE_BUFFER_H

#include "layout.h"

struct kmpi_buffer {
	u8 *local; /* memory that the engine can address. When set, it is the buffer */
	u64 address; /* or else, the application's */
	u64 size;
	const struct kmpi_layout *layout; /* validated; NULL when the bytes are contiguous */
};

/* Callers keep within the size. These return -EFAULT, and may sleep unless the buffer is local. */

static inline int kmpi_buffer_read(const struct kmpi_buffer *buffer, u64 offset, void *to, u64 size)
{
	if (buffer->local) {
		memcpy(to, buffer->local + offset, size);
		return 0;
	}
	if (buffer->layout)
		return kmpi_layout_pack(buffer->layout, buffer->address, offset, to, size);
	return size ? kmpi_app_read(to, buffer->address + offset, size) : 0;
}

static inline int kmpi_buffer_write(const struct kmpi_buffer *buffer, u64 offset, const void *from,
				    u64 size)
{
	if (buffer->local) {
		memcpy(buffer->local + offset, from, size);
		return 0;
	}
	if (buffer->layout)
		return kmpi_layout_unpack(buffer->layout, buffer->address, offset, from, size);
	return size ? kmpi_app_write(buffer->address + offset, from, size) : 0;
}

#endif
