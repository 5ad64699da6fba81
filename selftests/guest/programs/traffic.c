// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sends one long message through the module, and then loses the link.
 *
 * links: selftests/guest/support/ends.c
 */
#include "selftests/guest/support/ends.h"

int main(void)
{
	static struct pair pair;
	u64 size = KMPI_MIB(1);

	pair_open(&pair, NULL);
	CHECK_OK(pair_transfer(&pair, map_bytes(size, 1), map_bytes(size, 0), size));
	end_close(&pair.a);
	AWAIT(pair.b.links_down, end_poll(&pair.b));
	return 0;
}
