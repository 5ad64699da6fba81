// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turns a rank's records into JSON. They may come from another user, so none is trusted. */
#include <ctype.h>
#include <pwd.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "tools/kmpictl/kmpictl.h"
#include "uapi/stats.h"

#define STAT_NAME(name, meaning) #name,

static const char *const counter_names[] = { KMPI_STATS(STAT_NAME) };

/* A name that a process chose could hold a terminal's escapes or broken UTF-8. */
static json_t *printable(const char *text, size_t room)
{
	char clean[32] = "";

	for (size_t i = 0; i < MIN(room, sizeof(clean) - 1) && text[i]; i++)
		clean[i] = isprint((unsigned char)text[i]) ? text[i] : '?';
	return json_string(clean);
}

/* The file starts "PID (NAME) STATE", and the name may hold anything. */
static void add_process(json_t *rank, pid_t pid)
{
	char path[sizeof("/proc/-2147483648/stat")], line[64] = "";
	const char *start, *end;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	read_start(path, line, sizeof(line));
	start = strchr(line, '(');
	end = strrchr(line, ')');
	if (!start || !end || strlen(end) < strlen(") T"))
		return;
	json_object_set_new(rank, "program", printable(start + 1, end - start - 1));
	if (toupper(end[2]) == 'T')
		rank_set_trouble(rank, "is stopped, by a signal or a debugger");
}

void rank_set_trouble(json_t *rank, const char *trouble)
{
	if (json_is_null(json_object_get(rank, "trouble")))
		json_object_set_new(rank, "trouble", json_string(trouble));
}

json_t *rank_create(pid_t pid, uid_t uid)
{
	static const char *const queues[] = { "posted", "unexpected", "sends" };
	const struct passwd *user = getpwuid(uid);
	json_t *rank =
		json_pack("{sn sn sn sn si so sn sn sn sb s[] s[] s{} s{}}", "job", "rank", "size",
			  "engine", "pid", pid, "user",
			  (user ? json_string(user->pw_name) : NULL) ?: json_sprintf("%u", uid),
			  "program", "trouble", "waiting_ms", "finalizing", false, "blocked_on",
			  "peers", "counters", "rails");

	add_process(rank, pid);
	for (size_t i = 0; i < sizeof(queues) / sizeof(*queues); i++)
		json_object_set_new(rank, queues[i], json_pack("{si s[]}", "count", 0, "oldest"));
	return rank;
}

static json_t *integer(__u64 value)
{
	return json_integer((json_int_t)(value & INT64_MAX));
}

static void increase(json_t *object, const char *key, __u64 amount)
{
	json_object_set_new(object, key, integer(number_of(object, key) + amount));
}

static void add_identity(json_t *rank, const struct kmpi_record *record)
{
	json_object_set_new(rank, "finalizing",
			    json_boolean(record->flags & KMPI_RECORD_F_LEAVING));
	json_object_set_new(rank, "size", json_integer(record->rank.size));
	json_object_set_new(
		rank, "engine",
		json_string(record->flags & KMPI_RECORD_F_MODULE ? "module" : "embedded"));
	if (record->flags & KMPI_RECORD_F_WAITING)
		json_object_set_new(rank, "waiting_ms", integer(record->rank.waiting_ms));
}

/* Null stands for a wildcard. A tag that the library uses for itself would mean nothing. */
static json_t *message(const struct kmpi_record *record, bool is_send)
{
	const struct kmpi_envelope *envelope = &record->message.envelope;
	bool is_private = envelope->tag & KMPI_ENVELOPE_PRIVATE_TAG;

	return json_pack("{ss so so sb sI so}", "kind", is_send ? "send" : "receive", "peer",
			 record->peer < 0 ? json_null() : json_integer(record->peer), "tag",
			 is_private ? json_null() : integer(envelope->tag), "internal",
			 is_private && envelope->tag != KMPI_ENVELOPE_ANY_TAG, "comm",
			 (json_int_t)envelope->comm, "bytes", integer(record->message.size));
}

static void add_queued(json_t *rank, const char *queue, const struct kmpi_record *record)
{
	json_array_append_new(json_object_get(json_object_get(rank, queue), "oldest"),
			      message(record, record->kind == KMPI_RECORD_SEND));
}

static void add_peer(json_t *rank, const char *engine, const struct kmpi_record *record)
{
	const char *error = strerror((int)-(unsigned int)record->connection.error);
	const char *state = record->connection.error ? "failed" : "closed";

	json_array_append_new(
		json_object_get(rank, "peers"),
		json_pack("{si ss ss ss? sI s[]}", "rank", record->peer, "engine", engine, "state",
			  record->flags & KMPI_RECORD_F_GONE ? state : "open", "error",
			  record->connection.error ? error : NULL, "failovers",
			  (json_int_t)record->connection.failovers, "links"));
}

static const char *link_key(char key[48], int peer, __u64 id)
{
	snprintf(key, 48, "%d %llu", peer, id);
	return key;
}

/* The library made the links and knows their rails, which it gives before any link. */
static void add_rail(json_t *rank, const struct kmpi_record *record)
{
	char key[48];

	json_object_set_new(json_object_get(rank, "rails"),
			    link_key(key, record->peer, record->rail.link),
			    printable(record->rail.interface, sizeof(record->rail.interface)));
}

static json_t *network_link(json_t *rank, const struct kmpi_record *record)
{
	char key[48];
	json_t *rail = json_object_get(json_object_get(rank, "rails"),
				       link_key(key, record->peer, record->link.id));

	return json_pack("{ss sO? sb so so so}", "transport",
			 record->flags & KMPI_RECORD_F_RDMA ? "rdma" : "tcp", "rail", rail, "bulk",
			 !!(record->flags & KMPI_RECORD_F_BULK), "bytes_sent",
			 integer(record->link.bytes_sent), "bytes_received",
			 integer(record->link.bytes_received), "bytes_per_second",
			 integer(record->link.bytes_per_second));
}

/* Shared memory's fast paths count no bytes. */
static void add_link(json_t *rank, const struct kmpi_record *record)
{
	json_t *peers = json_object_get(rank, "peers");
	json_t *peer = json_array_get(peers, json_array_size(peers) - 1);

	json_array_append_new(json_object_get(peer, "links"),
			      record->flags & KMPI_RECORD_F_SHM ?
				      json_pack("{ss}", "transport", "shm") :
				      network_link(rank, record));
}

static void add_record(json_t *rank, const char *engine, const struct kmpi_record *record)
{
	switch (record->kind) {
	case KMPI_RECORD_RANK:
		add_identity(rank, record);
		break;
	case KMPI_RECORD_WAIT:
		json_array_append_new(json_object_get(rank, "blocked_on"),
				      message(record, record->flags & KMPI_RECORD_F_SEND));
		break;
	case KMPI_RECORD_WAIT_FOR_PEER:
		json_array_append_new(
			json_object_get(rank, "blocked_on"),
			json_pack("{ss si}", "kind", "collective", "peer", record->peer));
		break;
	case KMPI_RECORD_QUEUES:
		increase(json_object_get(rank, "posted"), "count", record->queues.posted);
		increase(json_object_get(rank, "unexpected"), "count", record->queues.unexpected);
		increase(json_object_get(rank, "sends"), "count", record->queues.sends);
		break;
	case KMPI_RECORD_POSTED:
		add_queued(rank, "posted", record);
		break;
	case KMPI_RECORD_UNEXPECTED:
		add_queued(rank, "unexpected", record);
		break;
	case KMPI_RECORD_SEND:
		add_queued(rank, "sends", record);
		break;
	case KMPI_RECORD_COUNTER:
		if (record->counter.index < KMPI_STAT_COUNT)
			increase(json_object_get(rank, "counters"),
				 counter_names[record->counter.index], record->counter.value);
		break;
	case KMPI_RECORD_PEER:
		add_peer(rank, engine, record);
		break;
	case KMPI_RECORD_LINK:
		add_link(rank, record);
		break;
	case KMPI_RECORD_RAIL:
		add_rail(rank, record);
		break;
	default:
		break;
	}
}

void rank_add_records(json_t *rank, const char *engine, const void *records, size_t size)
{
	struct kmpi_record record;

	for (size_t offset = 0; offset + sizeof(record) <= size; offset += sizeof(record)) {
		memcpy(&record, (const char *)records + offset, sizeof(record));
		if (record.kind == KMPI_RECORD_RANK &&
		    record.rank.version != KMPI_INSPECT_VERSION) {
			json_object_set_new(rank, "trouble",
					    json_sprintf("speaks version %u, and this kmpictl %d",
							 record.rank.version,
							 KMPI_INSPECT_VERSION));
			return;
		}
		add_record(rank, engine, &record);
	}
}
