// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Chooses the addresses that go on a rank's card, and the ports that it may listen on. */
#include "lib/boot/interfaces.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/boot/pmi_line.h"

#define BLANKS " \t\r\n"
#define MAX_RULES 64
#define MAX_PORT 65535

struct rule {
	bool excludes;
	const char *pattern; /* NULL for a block */
	struct kmpi_address block;
};

struct rules {
	int count;
	bool has_inclusion;
	struct rule items[MAX_RULES];
};

/* A name may hold a colon, as in eth0:1, but no address starts like one. */
static bool looks_like_block(const char *word)
{
	return strchr(word, '/') || !word[strspn(word, "0123456789.")];
}

static int parse_rule(struct rule *rule, const char *word, char *cause)
{
	if (!kmpi_address_parse(&rule->block, word))
		return 0;
	rule->pattern = word;
	if (!looks_like_block(word))
		return 0;
	snprintf(cause, KMPI_CAUSE_MAX,
		 "KMPI_INTERFACES: \"%s\" is neither an interface nor a block such as 10.1.0.0/16",
		 word);
	return -EINVAL;
}

/* A ^ excludes its word and all that follow. The rules point into `text`. */
static int parse_rules(struct rules *rules, char *text, char *cause)
{
	bool excludes = false;
	char *word;

	while ((word = strsep(&text, "," BLANKS))) {
		struct rule *rule = &rules->items[rules->count];

		excludes |= *word == '^';
		word += *word == '^';
		if (!*word)
			continue;
		if (rules->count++ == MAX_RULES) {
			snprintf(cause, KMPI_CAUSE_MAX, "KMPI_INTERFACES has more than %d entries",
				 MAX_RULES);
			return -E2BIG;
		}
		if (parse_rule(rule, word, cause))
			return -EINVAL;
		rule->excludes = excludes;
		rules->has_inclusion |= !excludes;
	}
	return 0;
}

static bool rules_allow(const struct rules *rules, const char *name,
			const struct kmpi_address *address)
{
	bool is_included = !rules->has_inclusion;

	for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
		if (rule->pattern ? fnmatch(rule->pattern, name, FNM_CASEFOLD) != 0 :
				    !kmpi_subnet_contains(&rule->block, address))
			continue;
		if (rule->excludes)
			return false;
		is_included = true;
	}
	return is_included;
}

/* A link-local address means nothing without the peer's own name for the link. */
static bool read_address(struct kmpi_address *address, const struct ifaddrs *entry)
{
	struct kmpi_address mask;
	int first_word;

	*address = (struct kmpi_address){};
	if (!(entry->ifa_flags & IFF_UP) || !entry->ifa_addr || !entry->ifa_netmask ||
	    !kmpi_address_import(address, entry->ifa_addr) ||
	    !kmpi_address_import(&mask, entry->ifa_netmask) || IN6_IS_ADDR_LINKLOCAL(&address->ip))
		return false;
	first_word = entry->ifa_addr->sa_family == AF_INET ? 3 : 0;
	address->prefix = first_word * 32;
	for (int i = first_word; i < 4; i++)
		address->prefix += __builtin_popcount(mask.ip.s6_addr32[i]);
	return true;
}

static u32 read_megabits(const char *name)
{
	char path[64], text[16];
	int megabits = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/net/%s/speed", name);
	file = fopen(path, "re");
	if (!file)
		return 0;
	if (fscanf(file, "%15s", text) != 1 || kmpi_parse_int(text, &megabits))
		megabits = 0;
	fclose(file);
	return max(megabits, 0);
}

/* An alias such as eth0:1 is the same cable as eth0. */
static int number_interface(struct kmpi_interfaces *chosen, const char *label)
{
	char name[IF_NAMESIZE];
	int number = 0;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(label, ":"), label);
	while (*chosen->names[number] && strcmp(chosen->names[number], name) != 0)
		number++;
	memcpy(chosen->names[number], name, sizeof(name));
	return number;
}

/* More addresses in an interface's subnet, such as IPv6's temporary ones, reach no one new. */
static void add_address(struct kmpi_interfaces *chosen, const char *label,
			struct kmpi_address *address)
{
	address->interface = number_interface(chosen, label);
	for (int i = 0; i < chosen->address_count; i++)
		if (chosen->addresses[i].interface == address->interface &&
		    kmpi_subnet_contains(&chosen->addresses[i], address))
			return;
	address->megabits = cpu_to_le32(read_megabits(chosen->names[address->interface]));
	chosen->addresses[chosen->address_count++] = *address;
}

static void add_addresses(struct kmpi_interfaces *chosen, const struct ifaddrs *all,
			  const struct rules *rules, unsigned int running)
{
	struct kmpi_address address;

	for (; all && chosen->address_count < KMPI_MAX_ADDRESSES; all = all->ifa_next)
		if ((all->ifa_flags & IFF_RUNNING) == running && read_address(&address, all) &&
		    rules_allow(rules, all->ifa_name, &address))
			add_address(chosen, all->ifa_name, &address);
}

int kmpi_interfaces_choose(struct kmpi_interfaces *chosen, const struct ifaddrs *all,
			   const char *setting, char cause[KMPI_CAUSE_MAX])
{
	char *text = strdup(setting ?: "");
	struct rules rules = {};
	int error;

	*chosen = (struct kmpi_interfaces){};
	if (!text) {
		snprintf(cause, KMPI_CAUSE_MAX, "no memory to read KMPI_INTERFACES");
		return -ENOMEM;
	}
	error = parse_rules(&rules, text, cause);
	if (!error) {
		/* An unplugged interface may yet become a rail, but it comes last. */
		add_addresses(chosen, all, &rules, IFF_RUNNING);
		add_addresses(chosen, all, &rules, 0);
	}
	free(text);
	if (error || chosen->address_count)
		return error;
	if (rules.count)
		snprintf(cause, KMPI_CAUSE_MAX,
			 "KMPI_INTERFACES=%s matches no interface that is up and has an address",
			 setting);
	else
		snprintf(cause, KMPI_CAUSE_MAX, "no network interface is up and has an address");
	return -ENODEV;
}

static bool parse_port(const char **text, int *port)
{
	char *end;
	long value = strtol(*text, &end, 10);

	*text = end + strspn(end, BLANKS);
	*port = (int)value;
	return value > 0 && value <= MAX_PORT;
}

int kmpi_ports_parse(struct kmpi_ports *ports, const char *setting, char cause[KMPI_CAUSE_MAX])
{
	const char *text = setting;
	bool is_valid;

	*ports = (struct kmpi_ports){};
	if (!text || !text[strspn(text, BLANKS)])
		return 0;
	is_valid = parse_port(&text, &ports->first);
	ports->last = ports->first;
	if (is_valid && (*text == '-' || *text == ':')) {
		text++;
		is_valid = parse_port(&text, &ports->last);
	}
	if (is_valid && !*text && ports->first <= ports->last)
		return 0;
	snprintf(cause, KMPI_CAUSE_MAX, "KMPI_PORTS=%s is not a range of ports such as 50000-50999",
		 setting);
	return -EINVAL;
}
