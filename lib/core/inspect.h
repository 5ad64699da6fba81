/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Answers kmpictl, with the records of uapi/netlink.h. */
#ifndef KMPI_CORE_INSPECT_H
#define KMPI_CORE_INSPECT_H

#include "lib/core/context.h"

int kmpi_inspect_init(struct kmpi_context *context);
void kmpi_inspect_exit(struct kmpi_context *context);

#endif
