// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Random descriptors, ioctls, netlink requests and frames from an ordinary user, while a second
 * thread rewrites the rings. The kernel must log nothing, and keep nothing.
 *
 *	descriptors [COUNT [SEED]]
 *
 * links: selftests/guest/support/ends.c
 */
#include <linux/genetlink.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "selftests/guest/support/ends.h"
#include "uapi/layout.h"
#include "uapi/netlink.h"

#define ARENA KMPI_MIB(1)
#define ROUND_STEPS 2500
#define LAYOUT_BYTES (sizeof(struct kmpi_layout) + sizeof(struct kmpi_shape))

static struct pair pair;
static u8 *arena;
static int plain_socket = -1, netlink_socket;
static u16 netlink_family;
static bool is_rewriting;
static thread_local u64 seed;

static u64 below(u64 limit)
{
	return next_random(&seed) % limit;
}

/* Mostly a value that means something, so that operations meet. */
static u64 mostly(u64 limit)
{
	if (below(32))
		return below(limit);
	return below(2) ? next_random(&seed) >> below(64) : -below(4);
}

static void scramble(void *memory, size_t size)
{
	((volatile u8 *)memory)[below(size)] ^= 1 << below(8);
}

static void choose_layout(struct kmpi_descriptor *descriptor)
{
	struct kmpi_layout *layout = (struct kmpi_layout *)(arena + ARENA / 2);
	s64 block = (s64)mostly(40) + 1;

	*layout = (struct kmpi_layout){ LAYOUT_BYTES, block, (s64)mostly(64) - 8, 1 };
	layout->shapes[0] = (struct kmpi_shape){
		.size = block, .high = block, .table = LAYOUT_BYTES, .depth = 1
	};
	if (!below(4))
		scramble(layout, LAYOUT_BYTES);
	descriptor->layout = (uintptr_t)layout;
	descriptor->layout_bytes = below(16) ? LAYOUT_BYTES : below(4096);
}

static u8 choose_opcode(void)
{
	u8 code = below(2) ? below(2) : mostly(KMPI_OP_COUNT);
	bool ends_a_peer = code == KMPI_OP_CLOSE_PEER || code == KMPI_OP_FAIL_PEER;

	return ends_a_peer && below(100) ? KMPI_OP_SEND : code;
}

static void choose_operands(struct kmpi_op *op)
{
	if (op->code >= KMPI_OP_EXPOSE) {
		op->atomic = mostly(KMPI_OP_ATOMIC_COUNT);
		op->width = 4 << mostly(2) % 8;
		op->window.key = mostly(4);
		op->window.offset = 4 * mostly(64);
	} else {
		op->envelope = (struct kmpi_envelope){ mostly(4) - !below(8), mostly(2),
						       (s32)(mostly(2) - !below(8)) };
	}
}

/*
 * The module writes wherever a descriptor says, this program included. So that only the arena
 * suffers, it lies at the bottom of the address space, far from all else.
 */
static struct kmpi_descriptor choose_descriptor(const struct end *end)
{
	struct kmpi_descriptor descriptor = {
		.kind = below(4) ? KMPI_DESCRIPTOR_START : mostly(3),
		.flags = below(8) ? 0 : mostly(2),
		.id = below(1000) ? below(MAX_IDS) : mostly(KMPI_MAX_ID),
		.op = { .code = choose_opcode(), .flags = below(4) ? 0 : mostly(16) },
		.address = (uintptr_t)arena +
			   (below(32) ? 4 * below(ARENA / 4) : ARENA + (u32)mostly(1)),
		.size = below(200) ? below(1ULL << below(18)) : (u32)mostly(ARENA),
		.claim_value = mostly(2),
		.claim_chunk = mostly(1),
		.claim_index = mostly(KMPI_CLAIM_WORDS(0)),
	};

	descriptor.op.peer = below(8) ? end->peer : (s32)mostly(4) - 1;
	choose_operands(&descriptor.op);
	if (descriptor.kind == KMPI_DESCRIPTOR_SEND_INLINE)
		descriptor.address = mostly(KMPI_SEND_AREA);
	else if (!below(8))
		choose_layout(&descriptor);
	return descriptor;
}

static void submit(struct end *end)
{
	struct kmpi_rings *shared = end->shared;
	u32 tail = __atomic_load_n(&shared->descriptor_tail, __ATOMIC_RELAXED);

	shared->descriptors[tail % KMPI_DESCRIPTORS] = choose_descriptor(end);
	__atomic_store_n(&shared->descriptor_tail, tail + 1, __ATOMIC_RELEASE);
}

static void ring_and_discard(struct end *end)
{
	struct kmpi_rings *shared = end->shared;

	end_ring(end);
	shared->descriptor_tail = shared->descriptor_head;
	if (below(8))
		shared->completion_head = shared->completion_tail;
}

static void add_links(void)
{
	u32 id = pair.links_made++;
	int fds[2];

	connect_sockets(fds);
	if (below(2)) {
		end_adopt(&pair.a, fds[0], 1, id);
		end_adopt(&pair.b, fds[1], 0, below(8) ? id : mostly(id + 1));
		return;
	}
	end_adopt(&pair.b, fds[0], below(8) ? 2 : (int)mostly(3), id);
	close(plain_socket);
	plain_socket = fds[1];
}

static void send_frame(void)
{
	struct {
		struct kmpi_header header;
		u8 payload[64];
	} frame = { .header = { .type = mostly(KMPI_FRAME_TYPE_COUNT),
				.version = KMPI_WIRE_VERSION } };
	struct kmpi_header *header = &frame.header;
	u32 size = header->type == KMPI_FRAME_EAGER || !below(4) ? below(sizeof(frame.payload)) : 0;

	header->flags = below(4) ? 0 : below(256);
	header->size = cpu_to_le32(size);
	header->handle = cpu_to_le32(mostly(4));
	header->message.tag = cpu_to_le64(mostly(4));
	header->message.length = cpu_to_le64(mostly(128));
	if (!below(8))
		scramble(header, sizeof(*header));
	send(plain_socket, &frame, kmpi_header_size(header) + size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void call_ioctl(const struct end *end)
{
	static const unsigned long commands[] = { KMPI_IOC_VERSION, KMPI_IOC_SETUP, KMPI_IOC_ADOPT,
						  KMPI_IOC_STATS, KMPI_IOC_PROVIDER };
	unsigned long command = commands[below(ARRAY_SIZE(commands))];
	u32 *words = (u32 *)arena;

	for (int i = 0; i < 16; i++)
		words[i] = mostly(3);
	/* The module would close a real socket under this program's feet. */
	if (command == KMPI_IOC_ADOPT)
		words[0] = below(2) ? end->fd : -1;
	ioctl(end->fd, below(8) ? command : command ^ 1UL << (16 + below(16)),
	      below(8) ? arena : UNMAPPED);
}

struct netlink_request {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	struct nlattr attribute;
	char value[8];
};

static void open_netlink(void)
{
	struct netlink_request request = {
		.header = { sizeof(request), GENL_ID_CTRL, NLM_F_REQUEST },
		.generic.cmd = CTRL_CMD_GETFAMILY,
		.attribute = { NLA_HDRLEN + sizeof(KMPI_GENL_NAME), CTRL_ATTR_FAMILY_NAME },
		.value = KMPI_GENL_NAME,
	};
	struct nlattr *found = (struct nlattr *)(arena + NLMSG_HDRLEN + GENL_HDRLEN);

	netlink_socket = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	CHECK_EQ(write(netlink_socket, &request, sizeof(request)), sizeof(request));
	CHECK(read(netlink_socket, arena, ARENA) > 0);
	while (found->nla_len && found->nla_type != CTRL_ATTR_FAMILY_ID)
		found += NLA_ALIGN(found->nla_len) / sizeof(*found);
	CHECK(found->nla_len);
	netlink_family = *(u16 *)(found + 1);
}

/* Dumps are read a piece at a time, so contexts change and end in the middle of them. */
static void use_netlink(void)
{
	struct netlink_request request = {
		.header = { NLMSG_HDRLEN + GENL_HDRLEN, netlink_family,
			    NLM_F_REQUEST | NLM_F_DUMP },
		.generic = { below(8) ? KMPI_CMD_DESCRIBE : mostly(4), mostly(2) },
		.attribute = { mostly(16), mostly(KMPI_A_COUNT) },
	};

	if (!below(8))
		request.header.nlmsg_len = below(sizeof(request) + 8);
	if (!below(8))
		scramble(&request.header.nlmsg_flags, sizeof(u16));
	if (!below(4))
		send(netlink_socket, &request, sizeof(request), MSG_DONTWAIT);
	else
		recv(netlink_socket, arena, below(32768), MSG_DONTWAIT);
}

/* Keeps addresses within 32 bits, as choose_descriptor() does. */
static void rewrite(struct kmpi_rings *shared)
{
	struct kmpi_descriptor *descriptor =
		&shared->descriptors[(shared->descriptor_head + below(16)) % KMPI_DESCRIPTORS];

	if (!below(64))
		scramble(shared, offsetof(struct kmpi_rings, descriptors));
	else if (below(2))
		scramble(descriptor, offsetof(struct kmpi_descriptor, address));
	else if (below(2))
		scramble(&descriptor->claim_value, 2 * sizeof(u64));
	else
		*(volatile u64 *)&descriptor->size ^= 1ULL << below(20);
}

static void *rewrite_rings(void *first_seed)
{
	seed = (uintptr_t)first_seed;
	while (__atomic_load_n(&is_rewriting, __ATOMIC_RELAXED)) {
		for (int i = 0; i < 8; i++)
			rewrite(below(2) ? pair.a.shared : pair.b.shared);
		usleep(200);
	}
	return NULL;
}

static void step(void)
{
	struct end *end = below(2) ? &pair.a : &pair.b;

	submit(end);
	if (!below(8))
		ring_and_discard(end);
	if (!below(16))
		call_ioctl(end);
	if (!below(32))
		send_frame();
	if (!below(64))
		use_netlink();
	if (!below(256))
		add_links();
}

static void run_round(void)
{
	struct kmpi_setup wishes = {
		.overridden = below(2) * (TUNABLE_BIT(eager_limit) | TUNABLE_BIT(free_list_max) |
					  TUNABLE_BIT(splice_threshold)),
		.tunables = { .eager_limit = below(4096),
			      .free_list_max = 1 + below(8),
			      .splice_threshold = 1 + below(4096) },
	};
	size_t claims_size = KMPI_CLAIM_WORDS(0) * sizeof(u64);
	pthread_t thread;
	void *claims;

	pair_open(&pair, &wishes);
	claims = mmap(NULL, claims_size, PROT_READ, MAP_SHARED, pair.b.fd, KMPI_CLAIM_OFFSET(0));
	is_rewriting = below(4);
	CHECK_OK(pthread_create(&thread, NULL, rewrite_rings,
				(void *)(uintptr_t)next_random(&seed)));
	for (int i = 0; i < ROUND_STEPS; i++)
		step();
	__atomic_store_n(&is_rewriting, false, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	munmap(claims, claims_size);
	pair_close(&pair);
}

static void fuzz(long count)
{
	arena = mmap((void *)KMPI_MIB(256), ARENA, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	CHECK(arena != MAP_FAILED);
	become_user(4242);
	open_netlink();
	for (long done = 0; done < count; done += ROUND_STEPS)
		run_round();
	_exit(0);
}

int main(int argc, char **argv)
{
	u64 memory_bytes = read_number(SYSFS "stats/memory_bytes"), pins = pinned_pages();
	u64 matched = read_number(SYSFS "stats/messages_matched");
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 20000;
	int status;

	seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
	printf("%ld descriptors from seed %llu\n", count, seed);
	fflush(stdout);
	if (!fork())
		fuzz(count);
	CHECK(wait(&status) > 0);
	CHECK_EQ(status, 0);
	CHECK_EQ(read_number(SYSFS "stats/memory_bytes"), memory_bytes);
	CHECK_EQ(pinned_pages(), pins);
	matched = read_number(SYSFS "stats/messages_matched") - matched;
	printf("%llu messages matched\n", matched);
	CHECK(matched);
	return 0;
}
