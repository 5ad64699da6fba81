// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * How much of a node's time and memory one user can take.
 *
 * links: selftests/guest/support/ends.c
 */
#include <sched.h>
#include <sys/stat.h>

#include "selftests/guest/support/fixture.h"
#include "uapi/layout.h"

/* Gives the buffer a layout of single bytes, one apart, whose elements all lie in one place. */
static void describe_runs(struct kmpi_descriptor *descriptor, u32 count)
{
	size_t table = sizeof(struct kmpi_layout) + sizeof(struct kmpi_shape);
	size_t bytes = table + count * sizeof(struct kmpi_run);
	struct kmpi_layout *layout = (void *)map_bytes(bytes, 0);
	struct kmpi_run *runs = (void *)((u8 *)layout + table);

	*layout = (struct kmpi_layout){ .bytes = bytes, .size = count, .shape_count = 1 };
	layout->shapes[0] = (struct kmpi_shape){ .size = count,
						 .high = 2L * count - 1,
						 .table = table,
						 .length = count,
						 .run_size = 1,
						 .kind = KMPI_SHAPE_RUNS,
						 .depth = 1 };
	for (u32 i = 0; i < count; i++)
		runs[i] = (struct kmpi_run){ (s32)(2 * i), i + 1 };
	descriptor->layout = (uintptr_t)layout;
	descriptor->layout_bytes = bytes;
}

static double processor_seconds(pid_t process)
{
	struct timespec time;
	clockid_t clock;

	CHECK_OK(clock_getcpuclockid(process, &clock));
	CHECK_OK(clock_gettime(clock, &time));
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Each frame of this put takes a million copies, and then fails without using any budget. */
static void put_for_hours(int report)
{
	struct kmpi_setup wishes = { .overridden = TUNABLE_BIT(eager_limit),
				     .tunables.eager_limit = KMPI_MIB(1) };
	u8 *bytes = map_bytes(2 * KMPI_MIB(1), 0);
	struct kmpi_descriptor put;

	CHECK_OK(mprotect(bytes + 2 * KMPI_MIB(1) - 4096, 4096, PROT_NONE));
	CHECK_OK(end_try_open(a, 0, &wishes));
	put = describe(a, 1, KMPI_OP_PUT, 0, bytes, KMPI_MIB(1 << 16));
	describe_runs(&put, KMPI_MIB(1));
	end_push(a, &put);
	CHECK_EQ(write(report, "", 1), 1);
	end_ring(a);
	pause();
}

TEST_F(linked, kill_ends_a_doorbell_with_hours_of_work)
{
	pid_t child = start_child(put_for_hours);

	AWAIT(processor_seconds(child) > 2, usleep(1000));

	kill(child, SIGKILL);
	EXPECT_EQ(exit_status(child), 128 + SIGKILL);
}

/* Posts receives, with ids far apart so that each costs much memory, until one fails. */
static void use_up_memory(struct end *end)
{
	struct kmpi_descriptor receive = describe(end, MAX_IDS, KMPI_OP_RECEIVE, MAX_IDS, NULL, 0);

	receive.op.envelope.comm++;
	for (; !end->stray_completions && receive.id < KMPI_MAX_ID; receive.id += 1024) {
		end_push(end, &receive);
		end_reap(end);
	}
}

static int hoard(struct kmpi_setup *wishes)
{
	become_user(SOME_USER);
	CHECK_OK(end_try_open(a, 0, wishes));
	use_up_memory(a);
	return !a->stray_completions;
}

TEST_F(linked, user_at_the_memory_limit_gets_errors)
{
	struct kmpi_setup wishes = { .overridden = TUNABLE_BIT(user_memory_percent),
				     .tunables.user_memory_percent = 1 };
	pid_t child = fork();

	if (!child) {
		CHECK_OK(hoard(&wishes));
		_exit(read_number(SYSFS "stats/memory_bytes") >
		      read_field("/proc/meminfo", "MemTotal:") * 1024 / 50);
	}

	EXPECT_EQ(exit_status(child), 0);
}

TEST_F(linked, allocation_is_charged_as_the_kernel_rounds_it)
{
	struct kmpi_descriptor receive = describe(b, 0, KMPI_OP_RECEIVE, 0, UNMAPPED, 1);
	u64 before = read_number(SYSFS "stats/memory_bytes");

	describe_runs(&receive, 2048 / sizeof(struct kmpi_run));
	for (; receive.id < MAX_IDS; receive.id++)
		end_push(b, &receive);
	end_ring(b);

	EXPECT_GE(read_number(SYSFS "stats/memory_bytes") - before, MAX_IDS * 4096UL);
}

static void pile_up(u32 count, u64 tag_step)
{
	u64 goal = end_stats(b).messages_unexpected + count;

	for (u32 i = 0; i < count; i++) {
		end_send_inline(a, i * tag_step, 0, "", 0);
		if (i % 16 == 0)
			pair_poll(&pair);
	}
	AWAIT(end_stats(b).messages_unexpected == goal, pair_poll(&pair));
}

/* Messages reuse the memory of earlier ones, whose one tag needed no buckets. */
static void check_matching_at_the_limit(void)
{
	const u32 count = 20000;
	struct kmpi_descriptor drop;
	u64 steps, bytes;

	pair_open(&pair, &(struct kmpi_setup){ .overridden = TUNABLE_BIT(user_memory_percent),
					       .tunables.user_memory_percent = 1 });
	/* The few that come as offers outlive the drop. */
	pile_up(count + count / 10, 0);
	drop = describe(b, 1, KMPI_OP_DROP_COMM, 0, NULL, 0);
	end_push(b, &drop);
	CHECK_OK(pair_wait(&pair, b, 1));
	use_up_memory(b);
	steps = end_stats(b).entries_examined;
	bytes = read_number(SYSFS "stats/memory_bytes");
	pile_up(count, 1);
	CHECK(end_stats(b).entries_examined < steps + 15UL * count);
	/* So many messages are filed for any source too, which makes two keys for each. */
	CHECK(read_number(SYSFS "stats/memory_bytes") < bytes + 2 * 17UL * count);
}

TEST_F(linked, tables_alone_grow_at_the_memory_limit)
{
	pid_t child = fork();

	if (!child) {
		become_user(SOME_USER);
		check_matching_at_the_limit();
		_exit(0);
	}

	EXPECT_EQ(exit_status(child), 0);
}

TEST_F(linked, memory_is_charged_to_the_cgroup_which_throttles_that_job_alone)
{
	pid_t child;
	char byte;

	ASSERT_EQ(chdir("/sys/fs/cgroup"), 0);
	write_text("cgroup.subtree_control", "+memory");
	ASSERT_EQ(mkdir("hoarder", 0755), 0);
	write_text("hoarder/memory.high", "8M");
	child = fork();
	if (!child) {
		write_text("hoarder/cgroup.procs", "0");
		_exit(hoard(NULL));
	}

	AWAIT(read_field("hoarder/memory.events", "high"), usleep(1000));
	EXPECT_GT(read_field("hoarder/memory.stat", "kernel "), KMPI_MIB(4));
	EXPECT_EQ(pair_transfer(&pair, "", &byte, 1), 0);
	kill(child, SIGKILL);
	exit_status(child);
	EXPECT_EQ(rmdir("hoarder"), 0);
}

TEST_F(linked, contexts_and_links_are_limited)
{
	struct kmpi_setup wishes = {
		.overridden = TUNABLE_BIT(user_contexts) | TUNABLE_BIT(max_links),
		.tunables = { .user_contexts = contexts() + 1, .max_links = 1 }
	};
	static struct end third, fourth;
	int fds[2];

	connect_sockets(fds);

	ASSERT_EQ(end_try_open(&third, 0, &wishes), 0);
	EXPECT_EQ(end_try_open(&fourth, 0, &wishes), -EMFILE);
	EXPECT_EQ(end_adopt(&third, fds[0], 1, 0), 0);
	EXPECT_EQ(end_adopt(&third, fds[1], 2, 0), -EMFILE);
	end_close(&third);
}

static int open_under_two_ids(void)
{
	struct kmpi_setup wishes = { .overridden = TUNABLE_BIT(user_contexts),
				     .tunables.user_contexts = 1 };

	become_user(SOME_USER);
	CHECK_OK(end_try_open(a, 0, &wishes));
	CHECK_OK(unshare(CLONE_NEWUSER));
	raise(SIGSTOP);
	CHECK_OK(setuid(0));
	return -end_try_open(b, 1, &wishes);
}

TEST_F(linked, subordinate_ids_share_their_users_limits)
{
	pid_t child = fork();
	char map[64];

	if (!child)
		_exit(open_under_two_ids());
	ASSERT_EQ(waitpid(child, NULL, WUNTRACED), child);
	snprintf(map, sizeof(map), "/proc/%d/uid_map", child);
	write_text(map, "0 100000 1");
	kill(child, SIGCONT);

	EXPECT_EQ(exit_status(child), EMFILE);
}

TEST_HARNESS_MAIN
