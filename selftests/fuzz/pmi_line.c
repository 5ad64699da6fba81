// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * PMI-1 input, cut into reads of the size that the first byte gives.
 *
 * links: lib/boot/pmi_line.c
 */
#include <assert.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "lib/boot/pmi_line.h"

static void check_line(const struct kmpi_pmi_line *line)
{
	const char *value = kmpi_pmi_line_get(line, "value");
	int number;

	assert(kmpi_pmi_line_is(line, kmpi_pmi_line_get(line, "cmd")));
	assert(!value ||
	       (value + strlen(value) < line->words + line->size && !strpbrk(value, " \n")));
	kmpi_parse_int(value, &number);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct kmpi_pmi_input input = {};
	struct kmpi_pmi_line line;
	int error = -EAGAIN;

	for (size_t done = 1; done < size && error == -EAGAIN;) {
		size_t piece =
			MIN(MIN(size - done, bytes[0] + 1U), sizeof(input.bytes) - input.used);

		/* A reader that is told to go on must have room, or it would take 0 for the end. */
		assert(piece);
		memcpy(input.bytes + input.used, bytes + done, piece);
		input.used += piece;
		done += piece;
		while (!(error = kmpi_pmi_line_take(&input, &line)))
			check_line(&line);
	}
	return 0;
}
