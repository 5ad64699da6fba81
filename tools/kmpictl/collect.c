// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Asks each rank's library, all at once, and then the module. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "tools/kmpictl/kmpictl.h"

#define ANSWER_TIMEOUT_S 3
#define ANSWER_MAX_RECORDS (1 << 18)

/* Ranks are kept in an object whose keys are their process ids. */
static json_t *find_rank(json_t *ranks, pid_t pid, uid_t uid)
{
	char key[sizeof("-2147483648")];

	snprintf(key, sizeof(key), "%d", pid);
	if (!json_object_get(ranks, key))
		json_object_set_new(ranks, key, rank_create(pid, uid));
	return json_object_get(ranks, key);
}

/* Anyone can take a name, so it is the listener's credentials that count. */
static int connect_to(const char *name, struct ucred *listener)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%.100s", name);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(*listener);

	if (fd < 0)
		err(EXIT_FAILURE, "socket");
	if (connect(fd, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path) + 1 + length) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, listener, &size) ||
	    (geteuid() && listener->uid != geteuid()) || !listener->pid) {
		close(fd);
		return -1;
	}
	return fd;
}

static json_t *call_rank(json_t *ranks, const char *name, const char *only_job)
{
	struct ucred listener;
	int number, fd;
	json_t *rank;
	char job[17];

	/* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): nine digits fit */
	if (sscanf(name, KMPI_INSPECT_SOCKET "%*u-%16[0-9a-f]-%9d-", job, &number) != 2 ||
	    (only_job && strcasecmp(job, only_job)))
		return NULL;
	fd = connect_to(name, &listener);
	if (fd < 0)
		return NULL;
	rank = find_rank(ranks, listener.pid, listener.uid);
	json_object_set_new(rank, "job", json_string(job));
	json_object_set_new(rank, "rank", json_integer(number));
	return json_pack("{si sO}", "fd", fd, "rank", rank);
}

/* Returns an object with a call for each socket's name. A name is also listed per connection. */
static json_t *call_ranks(json_t *ranks, const char *only_job)
{
	FILE *sockets = fopen("/proc/net/unix", "re");
	json_t *calls = json_object(), *call;
	char line[512], prefix[64];
	const char *name;
	void *next;

	if (!sockets)
		err(EXIT_FAILURE, "/proc/net/unix");
	snprintf(prefix, sizeof(prefix), geteuid() ? " @%s%u-" : " @%s", KMPI_INSPECT_SOCKET,
		 geteuid());
	while (fgets(line, sizeof(line), sockets)) {
		line[strcspn(line, "\n")] = '\0';
		name = strstr(line, prefix);
		if (name)
			json_object_set_new(calls, name + strlen(" @"), json_null());
	}
	fclose(sockets);
	json_object_foreach_safe(calls, next, name, call) {
		if (json_object_set_new(calls, name, call_rank(ranks, name, only_job)))
			json_object_del(calls, name);
	}
	return calls;
}

static int receive_descriptor(int socket)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = {};
	char byte;
	struct iovec data = { &byte, 1 };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	int fd;

	if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != 1 ||
	    control.header.cmsg_type != SCM_RIGHTS)
		return -1;
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

/* Only a file in memory has seals, and reading one cannot block. */
static bool read_answer(json_t *rank, int socket)
{
	static struct kmpi_record records[ANSWER_MAX_RECORDS];
	int fd = receive_descriptor(socket);
	ssize_t size = -1;

	if (fd < 0)
		return false;
	if (fcntl(fd, F_GET_SEALS) >= 0)
		size = pread(fd, records, sizeof(records), 0);
	close(fd);
	if (size > 0)
		rank_add_records(rank, "embedded", records, size);
	return size > 0;
}

static void ask_libraries(json_t *ranks, const char *only_job)
{
	const struct itimerspec timeout = { .it_value.tv_sec = ANSWER_TIMEOUT_S };
	struct pollfd events[2] = { { .events = POLLIN }, { .events = POLLIN } };
	json_t *calls = call_ranks(ranks, only_job), *call;
	const char *name;

	events[1].fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (timerfd_settime(events[1].fd, 0, &timeout, NULL))
		err(EXIT_FAILURE, "timer");
	json_object_foreach(calls, name, call) {
		json_t *rank = json_object_get(call, "rank");

		events[0].fd = (int)number_of(call, "fd");
		poll(events, 2, json_is_null(json_object_get(rank, "trouble")) ? -1 : 0);
		if (!read_answer(rank, events[0].fd))
			rank_set_trouble(rank, "does not answer");
		close(events[0].fd);
	}
	close(events[1].fd);
	json_decref(calls);
}

static int take_message(struct nl_msg *message, void *ranks)
{
	static const struct nla_policy policy[KMPI_A_COUNT] = {
		[KMPI_A_PID] = { .type = NLA_U32 },
		[KMPI_A_UID] = { .type = NLA_U32 },
	};
	const struct genlmsghdr *header = genlmsg_hdr(nlmsg_hdr(message));
	struct nlattr *attributes[KMPI_A_COUNT], *records;
	json_t *rank;

	if (header->version != KMPI_INSPECT_VERSION)
		errx(EXIT_FAILURE, "the module speaks version %u, and this kmpictl %d",
		     header->version, KMPI_INSPECT_VERSION);
	if (genlmsg_parse(nlmsg_hdr(message), 0, attributes, KMPI_A_COUNT - 1, policy) ||
	    !attributes[KMPI_A_PID] || !attributes[KMPI_A_UID] ||
	    !nla_get_u32(attributes[KMPI_A_PID]))
		return NL_SKIP;
	rank = find_rank(ranks, (pid_t)nla_get_u32(attributes[KMPI_A_PID]),
			 nla_get_u32(attributes[KMPI_A_UID]));
	json_object_set_new(rank, "engine", json_string("module"));
	records = attributes[KMPI_A_RECORDS];
	if (records)
		rank_add_records(rank, "module", nla_data(records), nla_len(records));
	else
		rank_set_trouble(rank, "is busy in the module");
	return NL_OK;
}

static int dump_module(struct nl_sock *netlink, json_t *ranks)
{
	int error = genl_connect(netlink);
	int family = error ?: genl_ctrl_resolve(netlink, KMPI_GENL_NAME);

	if (family < 0)
		return family;
	nl_socket_modify_cb(netlink, NL_CB_VALID, NL_CB_CUSTOM, take_message, ranks);
	error = genl_send_simple(netlink, family, KMPI_CMD_DESCRIBE, KMPI_INSPECT_VERSION,
				 NLM_F_DUMP);
	return error < 0 ? error : nl_recvmsgs_default(netlink);
}

static void ask_module(json_t *ranks)
{
	struct nl_sock *netlink;
	int error;

	if (access(MODULE_SYSFS, F_OK))
		return;
	netlink = nl_socket_alloc();
	error = netlink ? dump_module(netlink, ranks) : -NLE_NOMEM;
	if (error < 0)
		warnx("cannot ask the module: %s", nl_geterror(error));
	nl_socket_free(netlink);
}

static int compare_ranks(const void *left_place, const void *right_place)
{
	const json_t *left = *(json_t *const *)left_place, *right = *(json_t *const *)right_place;
	long long a = number_of(left, "rank"), b = number_of(right, "rank");

	return strcmp(text_of(left, "job"), text_of(right, "job")) ?: (a > b) - (a < b);
}

static json_t *sorted(json_t *ranks, const char *job)
{
	json_t **order = calloc(json_object_size(ranks) + 1, sizeof(*order));
	json_t *list = json_array(), *rank;
	size_t count = 0;
	const char *pid;

	if (!order)
		errx(EXIT_FAILURE, "out of memory");
	json_object_foreach(ranks, pid, rank) {
		if (!job || !strcasecmp(job, text_of(rank, "job")))
			order[count++] = rank;
	}
	qsort(order, count, sizeof(*order), compare_ranks);
	for (size_t i = 0; i < count; i++)
		json_array_append(list, order[i]);
	free(order);
	return list;
}

json_t *collect_ranks(const struct request *request)
{
	json_t *ranks = json_object(), *list;
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);

	ask_libraries(ranks, request->job);
	ask_module(ranks);
	list = sorted(ranks, request->job);
	json_decref(ranks);
	if (request->job && !json_array_size(list))
		errx(EXIT_FAILURE, "no job %s of yours runs on this node", request->job);
	return list;
}
