/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* PMI-1's wire format, for client and server: lines of "key=value" words. */
#ifndef KMPI_BOOT_PMI_LINE_H
#define KMPI_BOOT_PMI_LINE_H

#include <stddef.h>

/* The protocol's customary limits, each with its terminator. */
#define KMPI_PMI_KEY_MAX 64
#define KMPI_PMI_NAME_MAX 256
#define KMPI_PMI_VALUE_MAX 1024
#define KMPI_PMI_LINE_MAX 2048

/* Bytes read from a connection that do not make a whole line yet. */
struct kmpi_pmi_input {
	size_t used;
	char bytes[KMPI_PMI_LINE_MAX];
};

/* Each word ends with a NUL. */
struct kmpi_pmi_line {
	size_t size;
	char words[KMPI_PMI_LINE_MAX];
};

/* Takes the first line off `input`: -EAGAIN without one, -EPROTO if it is too long or no command. */
int kmpi_pmi_line_take(struct kmpi_pmi_input *input, struct kmpi_pmi_line *line);
/* The value of the first word with this key, or NULL. */
const char *kmpi_pmi_line_get(const struct kmpi_pmi_line *line, const char *key);
bool kmpi_pmi_line_is(const struct kmpi_pmi_line *line, const char *command);
/* Reads a decimal int that is all of `text`, which may be NULL. Returns -EINVAL otherwise. */
int kmpi_parse_int(const char *text, int *number);

#endif
