// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * kmpictl doctor: checks this node as the calling user's jobs would find it. A warning costs speed
 * or a feature; a problem is something installed that cannot work.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/kmpictl/kmpictl.h"
#include "uapi/ring.h"

#define AMPLE_MEMLOCK (8 << 20)

/* `fix` is NULL for a check that is "ok". */
__attribute__((format(printf, 3, 4))) static json_t *finding(const char *result, const char *fix,
							     const char *format, ...)
{
	va_list arguments;
	json_t *detail;

	va_start(arguments, format);
	detail = json_vsprintf(format, arguments);
	va_end(arguments);
	return json_pack("{ss so? ss?}", "result", result, "detail", detail, "fix", fix);
}

static bool is_loaded(void)
{
	return !access(MODULE_SYSFS, F_OK);
}

static json_t *check_module(void)
{
	int fd, version;

	if (!is_loaded())
		return finding("warning", "install kmpi-dkms, then as root: modprobe kmpi",
			       "kmpi.ko is not loaded, so jobs use the embedded engine");
	fd = open(KMPI_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return finding("ok", NULL, "kmpi.ko is loaded");
	version = ioctl(fd, KMPI_IOC_VERSION);
	close(fd);
	if (version != KMPI_UAPI_VERSION)
		return finding("problem", "as root: rmmod kmpi, and load this release's module",
			       "kmpi.ko has interface version %d, and this release %d", version,
			       KMPI_UAPI_VERSION);
	return finding("ok", NULL, "kmpi.ko is loaded, with interface version %d", version);
}

static json_t *check_permissions(void)
{
	int fd;

	if (!is_loaded())
		return finding("ok", NULL, "the embedded engine needs none");
	fd = open(KMPI_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return finding("problem",
			       errno == EACCES ?
				       "as root: chmod 666 " KMPI_DEVICE :
				       "give this container or cgroup the device " KMPI_DEVICE,
			       "cannot open %s: %s", KMPI_DEVICE, strerror(errno));
	close(fd);
	return finding("ok", NULL, "%s opens", KMPI_DEVICE);
}

static json_t *check_memlock(void)
{
	struct rlimit limit = {};
	char size[16];

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY)
		return finding("ok", NULL, "no limit");
	human_bytes(size, (double)limit.rlim_cur);
	if (limit.rlim_cur >= AMPLE_MEMLOCK)
		return finding("ok", NULL, "%s", size);
	return finding("warning", "raise 'ulimit -l' to 8192 or more, in /etc/security/limits.conf",
		       "%s, so the module copies more of a large message", size);
}

static json_t *check_direct_copies(void)
{
	long long scope = read_number("/proc/sys/kernel/yama", "ptrace_scope");

	if (scope > 1)
		return finding(
			"warning", "as root: sysctl kernel.yama.ptrace_scope=1",
			"ptrace_scope is %lld, so large messages within the node are copied twice",
			scope);
	return finding("ok", NULL, "Yama lets ranks copy from each other");
}

static bool is_usable(const struct ifaddrs *address)
{
	return address->ifa_addr && address->ifa_flags & IFF_RUNNING &&
	       !(address->ifa_flags & IFF_LOOPBACK) &&
	       (address->ifa_addr->sa_family == AF_INET ||
		address->ifa_addr->sa_family == AF_INET6);
}

static json_t *check_interfaces(void)
{
	char names[256] = "", word[IF_NAMESIZE + 2];
	struct ifaddrs *addresses = NULL;

	getifaddrs(&addresses);
	for (const struct ifaddrs *address = addresses; address; address = address->ifa_next) {
		snprintf(word, sizeof(word), " %s,", address->ifa_name);
		if (is_usable(address) && !strstr(names, word))
			snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s", word);
	}
	freeifaddrs(addresses);
	if (!*names)
		return finding("warning", "bring an interface up, and give it an address",
			       "only loopback is up, so jobs cannot leave this node");
	return finding("ok", NULL, "up:%.*s", (int)strlen(names) - 1, names);
}

static json_t *check_rdma(void)
{
	size_t count = 0;
	glob_t devices;

	if (!glob("/sys/class/infiniband/*", 0, NULL, &devices))
		count = devices.gl_pathc;
	globfree(&devices);
	if (!count)
		return finding("ok", NULL, "no devices, so other nodes are reached over TCP");
	if (access("/sys/module/kmpi_rdma", F_OK))
		return finding("warning", "as root: modprobe kmpi_rdma",
			       "%zu devices, unused without kmpi_rdma.ko", count);
	return finding("ok", NULL, "%zu devices, and kmpi_rdma.ko is loaded", count);
}

static bool is_on_path(const char *program)
{
	char path[PATH_MAX];

	for (const char *folders = getenv("PATH") ?: ""; *folders;) {
		int length = (int)strcspn(folders, ":");

		snprintf(path, sizeof(path), "%.*s/%s", length, folders, program);
		if (!access(path, X_OK))
			return true;
		folders += length + (folders[length] == ':');
	}
	return false;
}

static json_t *check_launcher(void)
{
	bool has_hydra = is_on_path("mpiexec.hydra"), has_srun = is_on_path("srun");

	if (!has_hydra && !has_srun)
		return finding("warning", "install Hydra (Debian's package mpich), or use Slurm",
			       "neither mpiexec.hydra nor srun, so kmpirun stays on this node");
	return finding("ok", NULL, "%s%s%s; %s", has_hydra ? "mpiexec.hydra" : "",
		       has_hydra && has_srun ? " and " : "", has_srun ? "srun" : "",
		       dlopen("libpmix.so.2", RTLD_LAZY) ? "PMIx launchers work too" :
							   "PMIx launchers would need libpmix");
}

static void show(json_t *document)
{
	json_t *check;
	size_t i;

	json_array_foreach(json_object_get(document, "checks"), i, check) {
		printf("%-8s %-12s %s\n", text_of(check, "result"), text_of(check, "name"),
		       text_of(check, "detail"));
		if (json_is_string(json_object_get(check, "fix")))
			printf("%21s fix: %s\n", "", text_of(check, "fix"));
	}
}

int command_doctor(const struct request *request)
{
	static const struct {
		const char *name;
		json_t *(*check)(void);
	} checks[] = {
		{ "module", check_module },	    { "permissions", check_permissions },
		{ "memlock", check_memlock },	    { "ptrace", check_direct_copies },
		{ "interfaces", check_interfaces }, { "rdma", check_rdma },
		{ "launcher", check_launcher },
	};
	json_t *findings = json_array();
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < sizeof(checks) / sizeof(*checks); i++) {
		json_t *entry = json_pack("{ss}", "name", checks[i].name);

		json_object_update_new(entry, checks[i].check());
		if (has_text(entry, "result", "problem"))
			status = EXIT_FAILURE;
		json_array_append_new(findings, entry);
	}
	emit(request, json_pack("{so}", "checks", findings), show);
	return status;
}
