// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Prints the tables that end docs/tuning.md. */
#include <stdio.h>

#include "uapi/stats.h"
#include "uapi/tunables.h"

#define SHOW_TUNABLE(name, scope, lowest, highest, initial, meaning) \
	show_tunable(#name, KMPI_SCOPE_##scope, lowest, highest, initial, meaning);
#define SHOW_COUNTER(name, meaning) printf("| `%s` | %s |\n", #name, meaning);

static void show_tunable(const char *name, enum kmpi_tunable_scope scope, __u64 lowest,
			 __u64 highest, __u64 initial, const char *meaning)
{
	printf("| `%s` | %llu | %llu to %llu | %s | %s |\n", name, initial, lowest, highest,
	       scope == KMPI_SCOPE_LIMIT ? "yes" : "", meaning);
}

int main(void)
{
	puts("\n## Tunables\n\n| name | default | range | limit | meaning |\n|---|---|---|---|---|");
	KMPI_TUNABLES(SHOW_TUNABLE)
	puts("\n## Counters\n\n| name | meaning |\n|---|---|");
	KMPI_STATS(SHOW_COUNTER)
	return 0;
}
