/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Each part compiles only against a kernel that has the feature. Only probes.mk uses this file. */

#ifdef KMPI_HAVE_SENDPAGE
/* Such kernels may define MSG_SPLICE_PAGES too, but their TCP ignores it and copies. */
#include <linux/net.h>
static_assert(sizeof_field(const struct proto_ops, sendpage));
#endif

#ifdef KMPI_HAVE_VM_FLAGS_SET
#include <linux/mm.h>
static_assert(sizeof(typeof(vm_flags_set) *));
#endif

#ifdef KMPI_HAVE_URING_CMD_HEADER
#include <linux/io_uring/cmd.h>
#endif
