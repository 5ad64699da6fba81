// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Checks views, and finds places in them. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/io/view.h"

#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <sys/param.h>

/* The runs of a shape, or of the entries of its table so far. */
struct order {
	uint64_t run_count;
	int64_t last_start;
	int64_t high;
	bool goes_back;
	bool has_overlaps;
};

static void follow(struct order *order, int64_t start, const struct order *next)
{
	order->goes_back |= next->goes_back || (order->run_count && start < order->last_start);
	order->has_overlaps |= next->has_overlaps || (order->run_count && start < order->high);
	order->high = order->run_count ? MAX(order->high, next->high) : next->high;
	order->last_start = next->last_start;
	order->run_count += next->run_count;
}

static void follow_run(struct order *order, int64_t start, int64_t size)
{
	follow(order, start, &(struct order){ 1, start, start + size, false, false });
}

static void follow_loop(struct order *order, const struct kmpi_layout_loop *loop, int64_t body_low,
			struct order copies)
{
	int64_t last = loop->offset + (int64_t)(loop->count - 1) * loop->stride;

	if (loop->count > 1) {
		copies.goes_back |= loop->stride < copies.last_start - body_low;
		copies.has_overlaps |= loop->stride < copies.high - body_low;
	}
	copies.run_count *= loop->count;
	copies.last_start += last;
	copies.high += last;
	follow(order, loop->offset + body_low, &copies);
}

static void order_shape(const struct kmpi_layout *layout, uint64_t index, struct order *orders)
{
	const struct kmpi_shape *shape = &layout->shapes[index];
	const struct kmpi_layout_loop *loops = kmpi_shape_table(layout, shape);
	const struct kmpi_run *runs = kmpi_shape_table(layout, shape);

	if (shape->kind == KMPI_SHAPE_BLOCK)
		follow_run(&orders[index], 0, shape->high);
	for (uint32_t i = 0; i < shape->length; i++) {
		if (shape->kind == KMPI_SHAPE_RUNS)
			follow_run(&orders[index], runs[i].offset,
				   runs[i].end - (i ? runs[i - 1].end : 0));
		else
			follow_loop(&orders[index], &loops[i], layout->shapes[loops[i].shape].low,
				    orders[loops[i].shape]);
	}
}

static int check_order(struct kmpi_mpi_view *view, bool overlaps)
{
	const struct kmpi_layout *layout = view->tile->layout;
	struct order *orders = calloc(layout->shape_count, sizeof(*orders));
	struct order order;

	if (!orders)
		return kmpi_mpi_errno(-ENOMEM);
	for (uint64_t i = 0; i < layout->shape_count; i++)
		order_shape(layout, i, orders);
	order = orders[layout->shape_count - 1];
	free(orders);
	view->has_overlaps = order.has_overlaps;
	view->mean_run = (MPI_Count)(layout->size / MAX(order.run_count, 1));
	if (view->tile->true_lb < 0)
		return kmpi_mpi_error(MPI_ERR_IO, "filetype has a negative displacement");
	if (order.goes_back)
		return kmpi_mpi_error(MPI_ERR_IO, "filetype's displacements decrease");
	if (order.has_overlaps && !overlaps)
		return kmpi_mpi_error(MPI_ERR_IO, "filetype overlaps itself, in a writable file");
	return MPI_SUCCESS;
}

static int measure_etype(struct kmpi_mpi_view *view)
{
	struct kmpi_mpi_type *stored;
	int error = kmpi_mpi_datarep_translate(view->datarep, view->etype, &stored);

	if (error)
		return error;
	/* A rank with no data may use one empty type for both. */
	view->etype_size = stored->size ?: 1;
	kmpi_mpi_object_put(&stored->object);
	if (view->filetype->size &&
	    (!view->etype->size || view->filetype->size % view->etype->size))
		return kmpi_mpi_error(
			MPI_ERR_ARG, "filetype's %lld bytes are not made of etypes of %lld bytes",
			(long long)view->filetype->size, (long long)view->etype->size);
	return MPI_SUCCESS;
}

int kmpi_mpi_view_init(struct kmpi_mpi_view *view, MPI_Offset displacement,
		       struct kmpi_mpi_type *etype, struct kmpi_mpi_type *filetype,
		       const char *datarep, bool overlaps)
{
	int error;

	*view = (struct kmpi_mpi_view){ displacement, etype, filetype, .mean_run = 0 };
	kmpi_mpi_object_get(&etype->object);
	kmpi_mpi_object_get(&filetype->object);
	if (displacement < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "disp is %lld, but must not be negative",
				      (long long)displacement);
	error = kmpi_mpi_datarep_find(datarep, &view->datarep);
	error = error ?: measure_etype(view);
	error = error ?: kmpi_mpi_datarep_translate(view->datarep, filetype, &view->tile);
	return error || !view->tile->size ? error : check_order(view, overlaps);
}

void kmpi_mpi_view_exit(struct kmpi_mpi_view *view)
{
	kmpi_mpi_object_put((struct kmpi_mpi_object *)view->etype);
	kmpi_mpi_object_put((struct kmpi_mpi_object *)view->filetype);
	kmpi_mpi_object_put((struct kmpi_mpi_object *)view->tile);
}

/* Whether the stream's first `end` bytes all have an offset that a file can have. */
static bool is_in_range(const struct kmpi_mpi_view *view, MPI_Count end)
{
	MPI_Count low, high;

	return kmpi_mpi_type_span(view->tile, (end - 1) / view->tile->size + 1, &low, &high) &&
	       !ckd_add(&high, high, view->displacement) && low + view->displacement >= 0;
}

int kmpi_mpi_view_region(const struct kmpi_mpi_view *view, MPI_Offset position, uint64_t size,
			 struct kmpi_mpi_region *region)
{
	const struct kmpi_mpi_type *tile = view->tile;
	MPI_Count start, end;

	*region = (struct kmpi_mpi_region){ .is_ordered = true };
	if (position < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "offset is %lld, but must not be negative",
				      (long long)position);
	if (!size || !tile->size)
		return MPI_SUCCESS;
	if (ckd_mul(&start, position, view->etype_size) || ckd_add(&end, start, size) ||
	    !is_in_range(view, end))
		return kmpi_mpi_error(MPI_ERR_ARG, "offset %lld leads outside the largest file",
				      (long long)position);
	region->map = kmpi_mpi_data((void *)(uintptr_t)view->displacement,
				    (end - 1) / tile->size + 1, tile);
	region->map.size = end;
	region->start = start;
	region->size = size;
	region->is_ordered = !view->has_overlaps && (tile->extent >= tile->true_extent ||
						     start / tile->size == (end - 1) / tile->size);
	return MPI_SUCCESS;
}

uint64_t kmpi_mpi_region_below(const struct kmpi_mpi_region *region, uint64_t offset)
{
	uint64_t low = 0, high = region->size;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (kmpi_mpi_region_offset(region, middle) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

MPI_Offset kmpi_mpi_view_position_after(const struct kmpi_mpi_view *view, uint64_t offset)
{
	const struct kmpi_mpi_type *tile = view->tile;
	struct kmpi_mpi_region stream = { .size = tile->size };

	if (!tile->size)
		return 0;
	if (tile->extent > 0)
		stream.size = (uint64_t)MIN((__int128)(offset / tile->extent + 1) * tile->size,
					    INT64_MAX);
	stream.map = kmpi_mpi_data((void *)(uintptr_t)view->displacement, 2, tile);
	stream.map.size = stream.size;
	return (MPI_Offset)howmany(kmpi_mpi_region_below(&stream, offset), view->etype_size);
}
