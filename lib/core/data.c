// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Local copies of buffers that may have a layout. */
#include "lib/core/kmpi.h"

#include "kmod/engine/layout.h"

void kmpi_data_pack(const struct kmpi_data *data, uint64_t offset, void *to, uint64_t size)
{
	if (data->layout)
		kmpi_layout_pack(data->layout, (uintptr_t)data->base, offset, to, size);
	else
		kmpi_app_read(to, (uintptr_t)data->base + offset, size);
}

void kmpi_data_unpack(const struct kmpi_data *data, uint64_t offset, const void *from,
		      uint64_t size)
{
	if (data->layout)
		kmpi_layout_unpack(data->layout, (uintptr_t)data->base, offset, from, size);
	else
		kmpi_app_write((uintptr_t)data->base + offset, from, size);
}

void kmpi_data_copy(const struct kmpi_data *to, const struct kmpi_data *from, uint64_t size)
{
	alignas(64) char piece[16384];

	if (!to->layout) {
		kmpi_data_pack(from, 0, to->base, size);
		return;
	}
	if (!from->layout) {
		kmpi_data_unpack(to, 0, from->base, size);
		return;
	}
	for (uint64_t done = 0; done < size; done += sizeof(piece)) {
		uint64_t bytes = min(size - done, (uint64_t)sizeof(piece));

		kmpi_data_pack(from, done, piece, bytes);
		kmpi_data_unpack(to, done, piece, bytes);
	}
}

uint64_t kmpi_data_run(const struct kmpi_data *data, uint64_t offset, uintptr_t *address)
{
	u64 start = (uintptr_t)data->base + offset;
	uint64_t size = data->size - offset;
	uint64_t run = size;

	if (data->layout)
		run = kmpi_layout_run(data->layout, (uintptr_t)data->base, offset, &start);
	*address = start;
	return min(run, size);
}

bool kmpi_layout_is_valid(const struct kmpi_layout *layout, uint64_t bytes)
{
	return !kmpi_layout_validate(layout, bytes);
}
