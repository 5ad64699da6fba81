/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The generic netlink family of uapi/netlink.h. */
#ifndef KMPI_NETLINK_H
#define KMPI_NETLINK_H

int kmpi_netlink_init(void);
void kmpi_netlink_exit(void);

#endif
