// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Drives /dev/kmpi directly, with no library between. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <grp.h>
#include <netinet/tcp.h>

#include "selftests/guest/support/ends.h"

int end_try_open(struct end *end, int rank, struct kmpi_setup *wishes)
{
	struct kmpi_setup plain = {}, *setup = wishes ? wishes : &plain;
	int error = 0;

	memset(end, 0, sizeof(*end));
	end->peer = !rank;
	end->fd = open(KMPI_DEVICE, O_RDWR);
	CHECK(end->fd >= 0);
	setup->ranks = 3;
	setup->wire_version = KMPI_WIRE_VERSION;
	if (!ioctl(end->fd, KMPI_IOC_SETUP, setup))
		end->shared = mmap(NULL, sizeof(*end->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
				   end->fd, 0);
	if (!end->shared || end->shared == MAP_FAILED) {
		error = -errno;
		close(end->fd);
	}
	return error;
}

void end_close(struct end *end)
{
	munmap(end->shared, sizeof(*end->shared));
	close(end->fd);
}

int end_adopt(struct end *end, int fd, int peer, u32 id)
{
	struct kmpi_adoption adoption = { .fd = fd, .config = { .peer = peer, .id = id } };
	int error = ioctl(end->fd, KMPI_IOC_ADOPT, &adoption) ? -errno : 0;

	if (adoption.fd >= 0)
		close(fd);
	return error;
}

void end_ring(struct end *end)
{
	CHECK_OK(ioctl(end->fd, KMPI_IOC_DOORBELL, 0));
}

void end_push(struct end *end, const struct kmpi_descriptor *descriptor)
{
	struct kmpi_rings *shared = end->shared;

	AWAIT(shared->descriptor_tail - shared->descriptor_head < KMPI_DESCRIPTORS, end_ring(end));
	if (descriptor->kind != KMPI_DESCRIPTOR_CANCEL && descriptor->id < MAX_IDS)
		end->operations[descriptor->id] =
			(struct operation){ .buffer = (void *)(uintptr_t)descriptor->address };
	shared->descriptors[shared->descriptor_tail % KMPI_DESCRIPTORS] = *descriptor;
	__atomic_store_n(&shared->descriptor_tail, shared->descriptor_tail + 1, __ATOMIC_RELEASE);
}

static void take(struct end *end, const struct kmpi_completion *completion)
{
	struct operation *operation = &end->operations[completion->id % MAX_IDS];

	if (completion->kind == KMPI_COMPLETION_EVENT) {
		end->last_event = completion->event;
		end->links_down += completion->event.kind == KMPI_EVENT_LINK_DOWN;
		end->peers_gone += completion->event.kind == KMPI_EVENT_PEER_GONE;
		return;
	}
	if (completion->id >= MAX_IDS) {
		end->stray_completions++;
		return;
	}
	operation->is_done = true;
	operation->result = completion->result;
	operation->inline_size = completion->inline_size;
	if (!completion->inline_size)
		return;
	memcpy(operation->buffer,
	       end->shared->receive_area + completion->inline_position % KMPI_RECEIVE_AREA,
	       completion->inline_size);
	__atomic_store_n(&end->shared->receive_area_head,
			 completion->inline_position + completion->inline_size, __ATOMIC_RELEASE);
}

void end_reap(struct end *end)
{
	struct kmpi_rings *shared = end->shared;

	while (shared->completion_head !=
	       __atomic_load_n(&shared->completion_tail, __ATOMIC_ACQUIRE)) {
		take(end, &shared->completions[shared->completion_head % KMPI_COMPLETIONS]);
		__atomic_store_n(&shared->completion_head, shared->completion_head + 1,
				 __ATOMIC_RELEASE);
	}
}

void end_poll(struct end *end)
{
	if (end->shared->descriptor_head != end->shared->descriptor_tail ||
	    __atomic_load_n(&end->shared->needs_doorbell, __ATOMIC_ACQUIRE))
		end_ring(end);
	end_reap(end);
}

struct kmpi_stats end_stats(struct end *end)
{
	struct kmpi_stats stats;

	CHECK_OK(ioctl(end->fd, KMPI_IOC_STATS, &stats));
	return stats;
}

struct kmpi_descriptor describe(const struct end *end, u32 id, enum kmpi_opcode code, u64 tag,
				const void *buffer, u64 size)
{
	return (struct kmpi_descriptor){
		.id = id,
		.op = { .code = code, .peer = end->peer, .envelope.tag = tag },
		.address = (uintptr_t)buffer,
		.size = size,
	};
}

void end_send(struct end *end, u32 id, const void *buffer, u64 size)
{
	struct kmpi_descriptor descriptor = describe(end, id, KMPI_OP_SEND, id, buffer, size);

	end_push(end, &descriptor);
}

void end_receive(struct end *end, u32 id, void *buffer, u64 size)
{
	struct kmpi_descriptor descriptor = describe(end, id, KMPI_OP_RECEIVE, id, buffer, size);

	end_push(end, &descriptor);
}

void end_send_inline(struct end *end, u64 tag, u32 offset, const void *bytes, u32 size)
{
	struct kmpi_descriptor descriptor = describe(end, MAX_IDS, KMPI_OP_SEND, tag, NULL, size);

	descriptor.kind = KMPI_DESCRIPTOR_SEND_INLINE;
	descriptor.address = offset;
	memcpy(end->shared->send_area + offset, bytes, size);
	end_push(end, &descriptor);
}

void connect_sockets(int fds[2])
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
	socklen_t size = sizeof(address);

	fds[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(listener >= 0 && fds[0] >= 0);
	CHECK_OK(bind(listener, (struct sockaddr *)&address, size));
	CHECK_OK(listen(listener, 1));
	CHECK_OK(getsockname(listener, (struct sockaddr *)&address, &size));
	CHECK_OK(connect(fds[0], (struct sockaddr *)&address, size));
	fds[1] = accept(listener, NULL, NULL);
	close(listener);
	for (int i = 0; i < 2; i++)
		CHECK_OK(setsockopt(fds[i], IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes)));
}

static bool add_link(struct pair *pair)
{
	u32 id = 2 * pair->links_made++;
	int fds[2], error;

	connect_sockets(fds);
	error = end_adopt(&pair->a, fds[0], 1, id);
	return !end_adopt(&pair->b, fds[1], 0, id) && !error;
}

void pair_open(struct pair *pair, struct kmpi_setup *wishes)
{
	pair->links_made = 0;
	pair->reconnects = false;
	CHECK_OK(end_try_open(&pair->a, 0, wishes));
	CHECK_OK(end_try_open(&pair->b, 1, wishes));
	CHECK(add_link(pair));
	pair_poll(pair);
}

void pair_close(struct pair *pair)
{
	end_close(&pair->a);
	end_close(&pair->b);
}

void pair_poll(struct pair *pair)
{
	end_poll(&pair->a);
	end_poll(&pair->b);
	if (pair->reconnects && (pair->a.links_down || pair->b.links_down) && add_link(pair)) {
		pair->a.links_down = 0;
		pair->b.links_down = 0;
	}
}

int pair_wait(struct pair *pair, struct end *end, u32 id)
{
	AWAIT(end->operations[id].is_done, pair_poll(pair));
	return end->operations[id].result.error;
}

int pair_transfer(struct pair *pair, const void *from, void *to, u64 size)
{
	int send_error, receive_error;

	end_receive(&pair->b, 1, to, size);
	end_send(&pair->a, 1, from, size);
	send_error = pair_wait(pair, &pair->a, 1);
	receive_error = pair_wait(pair, &pair->b, 1);
	return send_error ? send_error : receive_error;
}

double now_s(void)
{
	return (double)kmpi_clock_ns() / NSEC_PER_SEC;
}

u64 read_field(const char *path, const char *key)
{
	FILE *file = fopen(path, "r");
	char line[256] = "";

	CHECK(file);
	do
		CHECK(fgets(line, sizeof(line), file));
	while (strncmp(line, key, strlen(key)) != 0);
	fclose(file);
	return strtoull(line + strlen(key), NULL, 10);
}

u64 read_number(const char *path)
{
	return read_field(path, "");
}

void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	CHECK(fd >= 0);
	CHECK_EQ(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

u64 pinned_pages(void)
{
	write_text("/proc/sys/vm/stat_refresh", "1");
	return read_field("/proc/vmstat", "nr_foll_pin_acquired") -
	       read_field("/proc/vmstat", "nr_foll_pin_released");
}

void become_user(uid_t uid)
{
	CHECK_OK(setgroups(0, NULL));
	CHECK_OK(setgid(uid));
	CHECK_OK(setuid(uid));
}

u64 next_random(u64 *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state ^ *state >> 32;
}

void fill_bytes(u8 *bytes, size_t size, u64 seed)
{
	for (size_t at = 0; at < size; at += sizeof(u64)) {
		u64 word = next_random(&seed);

		if (size - at >= sizeof(word))
			memcpy(bytes + at, &word, sizeof(word));
		else
			memcpy(bytes + at, &word, size - at);
	}
}

u8 *map_bytes(size_t size, u64 seed)
{
	u8 *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(bytes != MAP_FAILED);
	if (seed)
		fill_bytes(bytes, size, seed);
	return bytes;
}
