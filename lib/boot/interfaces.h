/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which of the node's addresses and ports a rank uses: KMPI_INTERFACES and KMPI_PORTS. */
#ifndef KMPI_BOOT_INTERFACES_H
#define KMPI_BOOT_INTERFACES_H

#include <ifaddrs.h>
#include <net/if.h>

#include "lib/boot/card.h"

#define KMPI_CAUSE_MAX 256

struct kmpi_interfaces {
	int address_count;
	struct kmpi_address addresses[KMPI_MAX_ADDRESSES]; /* without ports */
	char names[KMPI_MAX_ADDRESSES][IF_NAMESIZE]; /* by an address's `interface` */
};

/* Both 0 when the system is to choose. */
struct kmpi_ports {
	int first, last;
};

/* `setting` may be NULL. On failure these fill `cause` with a sentence. */
int kmpi_interfaces_choose(struct kmpi_interfaces *chosen, const struct ifaddrs *all,
			   const char *setting, char cause[KMPI_CAUSE_MAX]);
int kmpi_ports_parse(struct kmpi_ports *ports, const char *setting, char cause[KMPI_CAUSE_MAX]);

#endif
