// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reading the KMPI_ variables, and refusing those that mean nothing. */
#include "lib/core/settings.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "KMPI_"
#define SEPARATORS ", \t\r\n"

#define TUNABLE_ROW(name, scope, lowest, highest, initial, meaning) \
	{ #name, lowest, highest, initial, meaning },

const struct kmpi_tunable_row kmpi_tunable_rows[KMPI_TUNABLE_COUNT] = { KMPI_TUNABLES(
	TUNABLE_ROW) };

static const char *const engines[] = { "auto", "module", "embedded", NULL };
static const char *const transports[] = { "shm", "rdma", "tcp", NULL };
static const char *const switches[] = { "0", "1", "no", "yes", "off", "on", "false", "true", NULL };
/* These belong to the compiler wrappers and the benchmarks. */
static const char *const other_tools[] = { "CC", "CXX", "FC", "PEERS", NULL };

void kmpi_say(const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "kmpi: %s\n", line);
}

static int find_word(const char *const *words, const char *text, size_t length)
{
	for (int i = 0; words[i]; i++)
		if (strlen(words[i]) == length && !strncasecmp(words[i], text, length))
			return i;
	return -1;
}

/* A bit for each of the words that the text lists, or 0 if it has any other. */
static unsigned int parse_words(const char *const *words, const char *text)
{
	unsigned int found = 0;

	for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
		size_t length = strcspn(text, SEPARATORS);
		int index = find_word(words, text, length);

		if (index < 0)
			return 0;
		found |= 1U << index;
		text += length;
	}
	return found;
}

static int parse_choice(const char *const *words, const char *text)
{
	unsigned int found = parse_words(words, text);

	return __builtin_popcount(found) == 1 ? __builtin_ctz(found) : -1;
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, " \t\r\n")];
}

static bool parse_number(const char *text, u64 *value)
{
	static const char *const units[] = { "k",   "kb", "kib", "m",	"mb",
					     "mib", "g",  "gb",	 "gib", NULL };
	char *end;
	int unit;

	while (isspace((unsigned char)*text))
		text++;
	if (!isdigit((unsigned char)*text))
		return false;
	*value = strtoull(text, &end, 10);
	if (is_blank(end))
		return true;
	unit = parse_choice(units, end);
	return unit >= 0 && !check_mul_overflow(*value, 1ULL << 10 * (unit / 3 + 1), value);
}

/* These return NULL, or what the value should have been. */

static const char *set_tunable(struct kmpi_settings *settings, size_t index, const char *text)
{
	const struct kmpi_tunable_row *row = &kmpi_tunable_rows[index];
	static char expected[64];
	u64 *value = &settings->values[index];

	settings->overridden |= 1ULL << index;
	if (parse_number(text, value) && *value >= row->lowest && *value <= row->highest)
		return NULL;
	snprintf(expected, sizeof(expected), "must be a number from %llu to %llu",
		 (unsigned long long)row->lowest, (unsigned long long)row->highest);
	return expected;
}

static bool is_named(const char *name, size_t length, const char *wanted)
{
	return find_word((const char *const[]){ wanted, NULL }, name, length) == 0;
}

static const char *set(struct kmpi_settings *settings, const char *name, size_t length,
		       const char *text)
{
	for (size_t i = 0; i < KMPI_TUNABLE_COUNT; i++)
		if (is_named(name, length, kmpi_tunable_rows[i].name))
			return set_tunable(settings, i, text);
	if (is_named(name, length, "ENGINE")) {
		int choice = parse_choice(engines, text);

		settings->engine = choice;
		return choice < 0 ? "must be auto, module or embedded" : NULL;
	}
	if (is_named(name, length, "TRANSPORTS")) {
		settings->transports = parse_words(transports, text);
		return settings->transports ? NULL : "must list some of shm, rdma and tcp";
	}
	if (is_named(name, length, "VERBOSE")) {
		int choice = parse_choice(switches, text);

		settings->verbose = choice & 1;
		return choice < 0 ? "must be 0 or 1" : NULL;
	}
	if (is_named(name, length, "INTERFACES"))
		settings->interfaces = text;
	else if (is_named(name, length, "PORTS"))
		settings->ports = text;
	else if (find_word(other_tools, name, length) < 0)
		return "is not a setting of kmpi; the tuning manual lists them";
	return NULL;
}

int kmpi_settings_read(struct kmpi_settings *settings, char *why, size_t size)
{
	*settings = (struct kmpi_settings){
		.transports = KMPI_TRANSPORT_SHM | KMPI_TRANSPORT_RDMA | KMPI_TRANSPORT_TCP,
	};
	for (size_t i = 0; i < KMPI_TUNABLE_COUNT; i++)
		settings->values[i] = kmpi_tunable_rows[i].initial;
	for (char **entry = environ; entry && *entry; entry++) {
		const char *name = *entry + strlen(PREFIX), *equals = strchr(*entry, '='), *fault;

		if (strncmp(*entry, PREFIX, strlen(PREFIX)) != 0 || !equals || is_blank(equals + 1))
			continue;
		fault = set(settings, name, equals - name, equals + 1);
		if (fault) {
			snprintf(why, size, "%.*s %s", (int)strcspn(*entry, "\r\n"), *entry, fault);
			return -EINVAL;
		}
	}
	return 0;
}
