/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The commands of kmpi_rdma.ko, given through KMPI_IOC_PROVIDER.
 *
 * One end listens, and its library passes the invitation to the other over an authenticated
 * socket. After either call has succeeded, KMPI_EVENT_LINK_UP tells that the link carries frames,
 * and KMPI_EVENT_LINK_DOWN that it has died or never came up.
 */
#ifndef KMPI_UAPI_RDMA_H
#define KMPI_UAPI_RDMA_H

#include "uapi/ops.h"

#define KMPI_RDMA_TOKEN_BYTES 16

/* Each takes a struct kmpi_rdma_request, and fails with -EADDRNOTAVAIL if no device has `local`. */
enum kmpi_rdma_command {
	KMPI_RDMA_PROBE, /* does nothing more */
	KMPI_RDMA_LISTEN, /* fills the invitation */
	KMPI_RDMA_CONNECT,
};

/* Admits one connection. Addresses are IPv6, with IPv4 mapped into ::ffff:0:0/96. */
struct kmpi_rdma_invitation {
	__u8 address[16];
	__u8 token[KMPI_RDMA_TOKEN_BYTES];
	__be16 port;
	__u16 reserved;
};

struct kmpi_rdma_request {
	struct kmpi_link_config config;
	__u8 local[16];
	struct kmpi_rdma_invitation invitation;
};

#endif
