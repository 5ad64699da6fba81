// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Parses host lists and hostfiles. It does no I/O. */
#include "tools/kmpirun/hosts.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "lib/boot/pmi_line.h"
#include "tools/kmpirun/memory.h"

#define NAME_LENGTH_MAX 300
#define WORD_MAX 320
#define BLANKS " \t\v\f"
#define ENTRY_ENDS ",;\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
	struct host_list *list;
	const char *next;
	int line;
	bool has_host; /* a host began this entry, so a count or setting may follow */
	bool has_slots;
};

void host_list_add(struct host_list *list, const char *name, int slots)
{
	struct host host = { allocated(strdup(name)), slots };

	for (char *letter = strchr(host.name, '@') ?: host.name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	/* The array doubles whenever the count reaches a power of two. */
	if (!(list->count & (list->count - 1)))
		list->hosts =
			allocated(reallocarray(list->hosts, 2 * list->count + 1, sizeof(host)));
	list->hosts[list->count++] = host;
}

void host_list_clear(struct host_list *list)
{
	for (int i = 0; i < list->count; i++)
		free(list->hosts[i].name);
	free(list->hosts);
	*list = (struct host_list){};
}

static char *complain(const struct parser *parser, const char *word, const char *problem)
{
	return format_text("line %d: '%s' %s", parser->line, word, problem);
}

static char *take_word(struct parser *parser, char word[WORD_MAX])
{
	size_t length;

	parser->next += strspn(parser->next, BLANKS);
	length = strcspn(parser->next, BLANKS ENTRY_ENDS "#=");
	snprintf(word, WORD_MAX, "%.*s", (int)length, parser->next);
	parser->next += length;
	parser->next += strspn(parser->next, BLANKS);
	return length < WORD_MAX ? NULL : complain(parser, word, "is too long");
}

static char *set_slots(struct parser *parser, const char *word)
{
	int slots;

	if (kmpi_parse_int(word, &slots) || slots < 1 || slots > MAX_RANKS)
		return complain(parser, word, "is not a number of slots");
	if (!parser->has_host)
		return complain(parser, word, "is a number of slots with no host before it");
	if (parser->has_slots)
		return complain(parser, word, "is a second number of slots for one host");
	parser->list->hosts[parser->list->count - 1].slots = slots;
	parser->has_slots = true;
	return NULL;
}

static char *take_slots_after_colon(struct parser *parser, const char *rest)
{
	char word[WORD_MAX];

	if (*rest)
		return set_slots(parser, rest);
	return take_word(parser, word) ?: set_slots(parser, word);
}

static bool is_among(const char *word, const char *const *words)
{
	while (*words && strcasecmp(word, *words) != 0)
		words++;
	return *words;
}

/* As in Hydra's "binding=user:0,1". A number with a dot in it is the next host. */
static void skip_further_numbers(struct parser *parser)
{
	while (*parser->next == ',') {
		size_t length = strspn(parser->next + 1, "0123456789+-");

		if (!length || !strchr(BLANKS ENTRY_ENDS "#", parser->next[1 + length]))
			return;
		parser->next += 1 + length;
	}
}

static char *take_setting(struct parser *parser, const char *key)
{
	static const char *const counts[] = { "slots", "slot", "cpu", "cpus", "count", NULL };
	static const char *const harmless[] = { "max_slots", "max-slots", "ifhn", "binding", NULL };
	char value[WORD_MAX];
	char *complaint;

	parser->next++;
	complaint = take_word(parser, value);
	if (complaint)
		return complaint;
	if (is_among(key, counts))
		return set_slots(parser, value);
	if (is_among(key, harmless) && parser->has_host) {
		skip_further_numbers(parser);
		return NULL;
	}
	return complain(parser, key,
			"is not a setting of a host; write 'host:4' or 'host slots=4'");
}

/* Names reach ssh's command line, where a leading dash would be an option. */
static bool is_host_name(const char *name)
{
	if (strlen(name) > NAME_LENGTH_MAX)
		return false;
	if (!isalnum((unsigned char)*name) && *name != ':' && *name != '_')
		return false;
	for (; *name; name++) {
		if (!isalnum((unsigned char)*name) && !strchr(".-_:@%", *name))
			return false;
	}
	return true;
}

/* Takes "name", "name:4", an IPv6 address, or "[address]:4". */
static char *take_host(struct parser *parser, char *word)
{
	char *colon = strchr(word, ':');
	char *bracket = strchr(word, ']');

	if (*word == '[' && bracket && (!bracket[1] || bracket[1] == ':')) {
		word++;
		*bracket = '\0';
		colon = bracket[1] ? bracket + 1 : NULL;
	} else if (colon != strrchr(word, ':')) {
		colon = NULL;
	}
	if (colon)
		*colon = '\0';
	if (colon != word) {
		if (!is_host_name(word))
			return complain(parser, word, "is not a host name");
		if (parser->list->count == MAX_RANKS)
			return complain(parser, word, "is one host too many");
		host_list_add(parser->list, word, 1);
		parser->has_host = true;
		parser->has_slots = false;
	}
	return colon ? take_slots_after_colon(parser, colon + 1) : NULL;
}

static char *take_token(struct parser *parser)
{
	char word[WORD_MAX];
	char *complaint = take_word(parser, word);

	if (complaint)
		return complaint;
	if (*parser->next == '=')
		return take_setting(parser, word);
	if (!word[strspn(word, "0123456789")])
		return set_slots(parser, word);
	return take_host(parser, word);
}

static char *parse(struct parser *parser)
{
	char *complaint = NULL;

	if (!strncmp(parser->next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		parser->next += strlen(BYTE_ORDER_MARK);
	while (*parser->next && !complaint) {
		if (*parser->next == '#') {
			parser->next += strcspn(parser->next, "\r\n");
		} else if (strchr(ENTRY_ENDS, *parser->next)) {
			parser->line += *parser->next++ == '\n';
			parser->has_host = false;
		} else if (strchr(BLANKS, *parser->next)) {
			parser->next++;
		} else {
			complaint = take_token(parser);
		}
	}
	return complaint;
}

char *host_list_parse(struct host_list *list, const char *text, size_t size)
{
	struct parser parser = { .list = list, .line = 1 };
	int count_before = list->count;
	char *terminated, *complaint;

	if (memchr(text, '\0', size))
		return format_text("it holds a zero byte; save it as ASCII or UTF-8 text");
	terminated = allocated(strndup(text, size));
	parser.next = terminated;
	complaint = parse(&parser);
	free(terminated);
	if (!complaint && list->count == count_before)
		return format_text("it names no host");
	return complaint;
}

int host_list_parse_slurm(struct host_list *list, const char *text)
{
	char *end;

	do {
		long slots = strtol(text, &end, 10), nodes = 1;

		if (!strncmp(end, "(x", 2)) {
			nodes = strtol(end + 2, &end, 10);
			if (*end++ != ')')
				return -EINVAL;
		}
		if (slots < 1 || slots > MAX_RANKS || nodes < 1 || nodes > MAX_RANKS - list->count)
			return -EINVAL;
		while (nodes--) {
			char name[sizeof("node-2147483648")];

			snprintf(name, sizeof(name), "node%d", list->count);
			host_list_add(list, name, (int)slots);
		}
		text = end + 1;
	} while (*end == ',');
	return *end ? -EINVAL : 0;
}
