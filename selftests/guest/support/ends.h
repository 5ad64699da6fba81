/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Drives /dev/kmpi directly, with no library between. A step that cannot fail ends the test. */
#ifndef KMPI_SELFTESTS_ENDS_H
#define KMPI_SELFTESTS_ENDS_H

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "kmod/engine/wire.h"
#include "selftests/check.h"
#include "uapi/ring.h"

#define SYSFS "/sys/class/misc/kmpi/"
#define MAX_IDS 4096
#define PATIENCE_S 60
#define UNMAPPED ((void *)4096)
#define TUNABLE_BIT(name) (1ULL << offsetof(struct kmpi_tunables, name) / sizeof(u64))

/* A context of rank 0 or 1, in a job of three. */
struct end {
	int fd;
	int peer;
	struct kmpi_rings *shared;
	u32 links_down, peers_gone, stray_completions;
	struct kmpi_event last_event;
	struct operation {
		bool is_done;
		u32 inline_size;
		void *buffer;
		struct kmpi_result result;
	} operations[MAX_IDS];
};

struct pair {
	struct end a, b;
	u32 links_made;
	bool reconnects;
};

/* Returns 0 or a negative errno. `wishes` may be NULL. */
int end_try_open(struct end *end, int rank, struct kmpi_setup *wishes);
void end_close(struct end *end);
/* Returns 0 or a negative errno. The socket is closed either way. */
int end_adopt(struct end *end, int fd, int peer, u32 id);
void end_push(struct end *end, const struct kmpi_descriptor *descriptor);
void end_ring(struct end *end);
/* Reads completions, with no system call. */
void end_reap(struct end *end);
/* Rings if that is needed, and reaps. */
void end_poll(struct end *end);
struct kmpi_stats end_stats(struct end *end);

struct kmpi_descriptor describe(const struct end *end, u32 id, enum kmpi_opcode code, u64 tag,
				const void *buffer, u64 size);
/* These queue an operation, whose tag is its id, and do not ring. */
void end_send(struct end *end, u32 id, const void *buffer, u64 size);
void end_receive(struct end *end, u32 id, void *buffer, u64 size);
void end_send_inline(struct end *end, u64 tag, u32 offset, const void *bytes, u32 size);

void connect_sockets(int fds[2]);
void pair_open(struct pair *pair, struct kmpi_setup *wishes);
void pair_close(struct pair *pair);
void pair_poll(struct pair *pair);
/* Drives both ends until the operation is done, and returns its error. */
int pair_wait(struct pair *pair, struct end *end, u32 id);
/* Sends from `a` to `b`. Returns the first error of the two. */
int pair_transfer(struct pair *pair, const void *from, void *to, u64 size);

double now_s(void);
#define AWAIT(condition, step)                                             \
	for (double deadline = now_s() + PATIENCE_S; !(condition); (step)) \
	CHECK(now_s() < deadline)

u64 read_number(const char *path);
/* The number after `key` in a file such as /proc/vmstat. */
u64 read_field(const char *path, const char *key);
void write_text(const char *path, const char *text);
u64 pinned_pages(void);
void become_user(uid_t uid);

u64 next_random(u64 *state);
/* Page-aligned. With a seed of 0 the bytes are zero, and otherwise they follow from it. */
u8 *map_bytes(size_t size, u64 seed);
void fill_bytes(u8 *bytes, size_t size, u64 seed);

#endif
