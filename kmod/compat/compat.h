/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Differences between kernels, so that the rest reads as code for the newest. */
#ifndef KMPI_COMPAT_H
#define KMPI_COMPAT_H

#include <linux/bvec.h>
#include <linux/mm.h>
#include <net/tcp.h>

#ifdef KMPI_HAVE_URING_CMD_HEADER
#include <linux/io_uring/cmd.h>
#else
#include <linux/io_uring.h>
#endif

#ifndef CONFIG_64BIT
#error "kmpi needs a 64-bit kernel"
#endif

#ifndef KMPI_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

/* Queues `size` bytes of pages on a locked socket, by reference. Returns as sendmsg() does. */
static inline int kmpi_tcp_splice_locked(struct sock *sk, const struct bio_vec *vectors,
					 unsigned int count, size_t size, int flags)
{
#ifdef KMPI_HAVE_SENDPAGE
	int total = 0;

	for (unsigned int i = 0; i < count; i++) {
		int more = i + 1 < count ? MSG_MORE | MSG_SENDPAGE_NOTLAST : 0;
		int sent = tcp_sendpage_locked(sk, vectors[i].bv_page, vectors[i].bv_offset,
					       vectors[i].bv_len, flags | more);

		if (sent > 0)
			total += sent;
		if (sent != vectors[i].bv_len)
			return total ?: sent;
	}
	return total;
#else
	struct msghdr message = { .msg_flags = flags | MSG_SPLICE_PAGES };

	iov_iter_bvec(&message.msg_iter, ITER_SOURCE, vectors, count, size);
	return tcp_sendmsg_locked(sk, &message, size);
#endif
}

#endif
