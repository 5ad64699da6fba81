// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Splits PMI-1 input into lines and words. It does no I/O and allocates nothing. */
#include "lib/boot/pmi_line.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

int kmpi_pmi_line_take(struct kmpi_pmi_input *input, struct kmpi_pmi_line *line)
{
	const char *end = memchr(input->bytes, '\n', input->used);

	if (!end)
		return input->used == sizeof(input->bytes) ? -EPROTO : -EAGAIN;

	line->size = end - input->bytes + 1;
	memcpy(line->words, input->bytes, line->size);
	for (size_t i = 0; i < line->size; i++) {
		if (line->words[i] == ' ' || line->words[i] == '\n')
			line->words[i] = '\0';
	}
	input->used -= line->size;
	memmove(input->bytes, end + 1, input->used);
	return kmpi_pmi_line_get(line, "cmd") ? 0 : -EPROTO;
}

const char *kmpi_pmi_line_get(const struct kmpi_pmi_line *line, const char *key)
{
	const char *end = line->words + line->size;
	size_t length = strlen(key);

	for (const char *word = line->words; word < end; word += strlen(word) + 1) {
		if (!strncmp(word, key, length) && word[length] == '=')
			return word + length + 1;
	}
	return NULL;
}

bool kmpi_pmi_line_is(const struct kmpi_pmi_line *line, const char *command)
{
	return !strcmp(kmpi_pmi_line_get(line, "cmd"), command);
}

int kmpi_parse_int(const char *text, int *number)
{
	long long value;
	char *end;

	if (!text)
		return -EINVAL;
	value = strtoll(text, &end, 10);
	if (end == text || *end || value < INT_MIN || value > INT_MAX)
		return -EINVAL;
	*number = (int)value;
	return 0;
}
