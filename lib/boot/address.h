/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An IP address of either family, in the form that cards carry. */
#ifndef KMPI_BOOT_ADDRESS_H
#define KMPI_BOOT_ADDRESS_H

#include <netinet/in.h>

#include "kmpi_platform.h"

#define KMPI_ADDRESS_BITS 128
#define KMPI_ADDRESS_TEXT_MAX INET6_ADDRSTRLEN

struct kmpi_address {
	struct in6_addr ip; /* IPv4 is mapped into ::ffff:0:0/96 */
	in_port_t port; /* in network order */
	u8 prefix; /* of the subnet, out of 128 bits */
	u8 interface; /* numbered within its card */
	__le32 megabits; /* the interface's speed, or 0 */
};

union kmpi_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static inline int kmpi_address_family(const struct kmpi_address *address)
{
	return IN6_IS_ADDR_V4MAPPED(&address->ip) ? AF_INET : AF_INET6;
}

static inline bool kmpi_address_equals(const struct kmpi_address *a, const struct kmpi_address *b)
{
	return IN6_ARE_ADDR_EQUAL(&a->ip, &b->ip);
}

bool kmpi_address_is_loopback(const struct kmpi_address *address);
bool kmpi_subnet_contains(const struct kmpi_address *subnet, const struct kmpi_address *address);

/* Takes the address and the port. Returns false for any family but IPv4 and IPv6. */
bool kmpi_address_import(struct kmpi_address *address, const struct sockaddr *from);
/* Returns the length of `to`. */
socklen_t kmpi_address_export(const struct kmpi_address *address, union kmpi_sockaddr *to);

/* Reads ADDRESS or ADDRESS/BITS. */
int kmpi_address_parse(struct kmpi_address *address, const char *text);
const char *kmpi_address_format(const struct kmpi_address *address,
				char text[KMPI_ADDRESS_TEXT_MAX]);

#endif
