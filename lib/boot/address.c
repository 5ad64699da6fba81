// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compares and converts IP addresses. */
#include "lib/boot/address.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "lib/boot/pmi_line.h"

#define V4_BITS 32
#define V4_FIRST_BYTE 12

static void map_v4(struct kmpi_address *address, struct in_addr ip)
{
	address->ip = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), ip.s_addr } };
}

bool kmpi_address_is_loopback(const struct kmpi_address *address)
{
	if (kmpi_address_family(address) == AF_INET)
		return address->ip.s6_addr[V4_FIRST_BYTE] == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&address->ip);
}

bool kmpi_subnet_contains(const struct kmpi_address *subnet, const struct kmpi_address *address)
{
	unsigned int bytes = subnet->prefix / 8, bits = subnet->prefix % 8;

	if (kmpi_address_family(subnet) != kmpi_address_family(address) ||
	    memcmp(&subnet->ip, &address->ip, bytes) != 0)
		return false;
	return !bits || !((subnet->ip.s6_addr[bytes] ^ address->ip.s6_addr[bytes]) >> (8 - bits));
}

bool kmpi_address_import(struct kmpi_address *address, const struct sockaddr *from)
{
	if (from->sa_family == AF_INET) {
		map_v4(address, ((const struct sockaddr_in *)from)->sin_addr);
		address->port = ((const struct sockaddr_in *)from)->sin_port;
		return true;
	}
	if (from->sa_family == AF_INET6) {
		address->ip = ((const struct sockaddr_in6 *)from)->sin6_addr;
		address->port = ((const struct sockaddr_in6 *)from)->sin6_port;
		return true;
	}
	return false;
}

socklen_t kmpi_address_export(const struct kmpi_address *address, union kmpi_sockaddr *to)
{
	if (kmpi_address_family(address) == AF_INET) {
		to->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
					       .sin_port = address->port,
					       .sin_addr.s_addr = address->ip.s6_addr32[3] };
		return sizeof(to->v4);
	}
	to->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
					.sin6_port = address->port,
					.sin6_addr = address->ip };
	return sizeof(to->v6);
}

int kmpi_address_parse(struct kmpi_address *address, const char *text)
{
	const char *slash = strchrnul(text, '/');
	char ip[KMPI_ADDRESS_TEXT_MAX];
	int width = KMPI_ADDRESS_BITS;
	struct in_addr v4;
	int bits;

	if ((size_t)(slash - text) >= sizeof(ip))
		return -EINVAL;
	snprintf(ip, sizeof(ip), "%.*s", (int)(slash - text), text);
	if (inet_pton(AF_INET, ip, &v4) == 1) {
		map_v4(address, v4);
		width = V4_BITS;
	} else if (inet_pton(AF_INET6, ip, &address->ip) != 1) {
		return -EINVAL;
	}
	bits = width;
	if (*slash && (kmpi_parse_int(slash + 1, &bits) || bits < 0 || bits > width))
		return -EINVAL;
	address->prefix = KMPI_ADDRESS_BITS - width + bits;
	return 0;
}

const char *kmpi_address_format(const struct kmpi_address *address,
				char text[KMPI_ADDRESS_TEXT_MAX])
{
	int family = kmpi_address_family(address);

	return inet_ntop(family, &address->ip.s6_addr[family == AF_INET ? V4_FIRST_BYTE : 0], text,
			 KMPI_ADDRESS_TEXT_MAX);
}
