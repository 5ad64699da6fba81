/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An engine's state as records, a batch at a time, so that looking never stalls a job. */
#ifndef KMPI_ENGINE_DESCRIBE_H
#define KMPI_ENGINE_DESCRIBE_H

#include "engine.h"
#include "uapi/netlink.h"

#define KMPI_DESCRIBE_BATCH 48

/*
 * Fills up to KMPI_DESCRIBE_BATCH records and returns their number, which is 0 only at the end.
 * `cursor` starts at 0. The caller holds the engine, and may let it run between calls.
 */
u32 kmpi_engine_describe(struct kmpi_engine *engine, u32 *cursor, struct kmpi_record *records);

#endif
