// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Hostfiles. What is accepted must reach an agent unchanged.
 *
 * links: tools/kmpirun/hosts.c lib/boot/pmi_line.c
 */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "tools/kmpirun/hosts.h"
#include "tools/kmpirun/memory.h"

static void check_round_trip(const struct host *host)
{
	char *text = format_text("[%s]:%d,", host->name, host->slots);
	struct host_list again = {};
	const char *complaint = host_list_parse(&again, text, strlen(text));

	assert(*host->name != '-' && host->slots > 0);
	assert(!complaint && again.count == 1);
	assert(!strcmp(again.hosts->name, host->name) && again.hosts->slots == host->slots);
	host_list_clear(&again);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct host_list list = {};
	char *complaint = host_list_parse(&list, (const char *)bytes, size);
	char *text = allocated(strndup((const char *)bytes, size < 8 ? size : 8));

	for (int i = 0; !complaint && i < list.count; i++)
		check_round_trip(&list.hosts[i]);
	free(complaint);
	host_list_clear(&list);

	host_list_parse_slurm(&list, text);
	host_list_clear(&list);
	free(text);
	return 0;
}
