/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Layouts: where the bytes of one element of a buffer lie. */
#ifndef KMPI_UAPI_LAYOUT_H
#define KMPI_UAPI_LAYOUT_H

#include <linux/types.h>

/* One position-independent block of memory, which this head opens. */
struct kmpi_layout {
	__u64 bytes; /* of the whole description, this head included */
	__u64 size; /* packed bytes in one element */
	__s64 extent; /* from one element to the next */
};

#endif
