// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the commands share in reading and printing. */
#include <err.h>
#include <limits.h>
#include <stdlib.h>

#include "tools/kmpictl/kmpictl.h"

json_t *rank_excerpt(json_t *from, ...)
{
	static const char *const naming[] = { "job",	 "rank",       "pid",	    "program",
					      "trouble", "waiting_ms", "finalizing" };
	json_t *excerpt = json_object();
	const char *key;
	va_list keys;

	for (size_t i = 0; i < sizeof(naming) / sizeof(*naming); i++)
		json_object_set(excerpt, naming[i], json_object_get(from, naming[i]));
	va_start(keys, from);
	while ((key = va_arg(keys, const char *)))
		json_object_set(excerpt, key, json_object_get(from, key));
	va_end(keys);
	return excerpt;
}

void emit(const struct request *request, json_t *document, void (*show)(json_t *document))
{
	if (request->json) {
		json_dumpf(document, stdout, 0);
		putchar('\n');
	} else {
		show(document);
	}
	json_decref(document);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
}

void show_state(json_t *rank)
{
	if (json_is_string(json_object_get(rank, "trouble")))
		puts(text_of(rank, "trouble"));
	else if (truth_of(rank, "finalizing"))
		puts("waits for the others to finalize");
	else if (json_is_integer(json_object_get(rank, "waiting_ms")))
		printf("has waited for %.1f s\n", (double)number_of(rank, "waiting_ms") / 1000);
	else
		puts("is running");
}

void show_heading(json_t *rank)
{
	if (json_is_integer(json_object_get(rank, "rank")))
		printf("job %s rank %lld ", text_of(rank, "job"), number_of(rank, "rank"));
	printf("(%s, pid %lld) ", text_of(rank, "program"), number_of(rank, "pid"));
	show_state(rank);
}

const char *human_bytes(char text[16], double bytes)
{
	static const char units[] = "KMGTPE";
	int unit = -1;

	for (; bytes >= 1024 && units[unit + 1]; unit++)
		bytes /= 1024;
	if (unit < 0)
		snprintf(text, 16, "%.0f B", bytes);
	else
		snprintf(text, 16, "%.1f %ciB", bytes, units[unit]);
	return text;
}

void read_start(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "re");
	size_t length;

	if (!file)
		return;
	length = fread(text, 1, size - 1, file);
	if (length)
		text[length] = '\0';
	fclose(file);
}

long long read_number(const char *folder, const char *name)
{
	char path[PATH_MAX], text[32] = "-1";

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	read_start(path, text, sizeof(text));
	return strtoll(text, NULL, 10);
}
