// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/kmpi. An open file has a context once it is set up, and serves only that context's owner. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>

#include "kmod/compat/compat.h"
#include "kmod/context.h"
#include "kmod/device.h"
#include "kmod/tcp/tcp.h"
#include "kmod/tunables.h"

static struct kmpi_context *context_of(struct file *file)
{
	/* Pairs with the cmpxchg() in set_up(). */
	return smp_load_acquire(&file->private_data);
}

/* Comparing address spaces turns away children, a new program after exec(), and other processes. */
static struct kmpi_context *own_context(struct file *file)
{
	struct kmpi_context *context = context_of(file);

	if (!context)
		return ERR_PTR(-EBADFD);
	return context->mm == current->mm ? context : ERR_PTR(-EPERM);
}

static long set_up(struct file *file, struct kmpi_setup __user *argument)
{
	struct kmpi_context *context;
	struct kmpi_setup setup;
	int error;

	if (context_of(file))
		return -EBUSY;
	if (copy_from_user(&setup, argument, sizeof(setup)))
		return -EFAULT;
	if (setup.wire_version != KMPI_WIRE_VERSION)
		return -EPROTONOSUPPORT;
	if (!setup.ranks || setup.ranks > KMPI_MAX_RANKS)
		return -EINVAL;
	error = kmpi_tunables_resolve(&setup.tunables, setup.overridden);
	if (error)
		return error;
	if (copy_to_user(argument, &setup, sizeof(setup)))
		return -EFAULT;
	context = kmpi_context_create(setup.ranks, &setup.tunables);
	if (IS_ERR(context))
		return PTR_ERR(context);
	if (!cmpxchg(&file->private_data, NULL, context))
		return 0;
	kmpi_context_end(context);
	kmpi_context_put(context);
	return -EBUSY;
}

static int ring_doorbell(struct kmpi_context *context, long timeout)
{
	int error = kmpi_context_hold(context, timeout);

	if (error)
		return error;
	kmpi_context_progress(context);
	kmpi_context_release(context);
	return 0;
}

static long read_stats(struct kmpi_context *context, void __user *argument)
{
	int error = kmpi_context_hold(context, MAX_SCHEDULE_TIMEOUT);
	struct kmpi_stats stats;

	if (error)
		return error;
	stats = context->engine.stats;
	kmpi_context_release(context);
	return copy_to_user(argument, &stats, sizeof(stats)) ? -EFAULT : 0;
}

static long call_provider(struct kmpi_context *context, void __user *argument)
{
	struct kmpi_provider_call call;
	long result;

	if (copy_from_user(&call, argument, sizeof(call)))
		return -EFAULT;
	result = kmpi_context_hold(context, MAX_SCHEDULE_TIMEOUT);
	if (result)
		return result;
	result = kmpi_provider_call(context, &call);
	if (kmpi_engine_needs_flush(&context->engine))
		kmpi_source_signal(&context->chores);
	kmpi_context_release(context);
	return result;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long value)
{
	struct kmpi_context *context = own_context(file);
	void __user *argument = (void __user *)value;

	if (command == KMPI_IOC_VERSION)
		return KMPI_UAPI_VERSION;
	if (command == KMPI_IOC_SETUP)
		return set_up(file, argument);
	if (command != KMPI_IOC_DOORBELL && command != KMPI_IOC_ADOPT &&
	    command != KMPI_IOC_STATS && command != KMPI_IOC_PROVIDER)
		return -ENOTTY;
	if (IS_ERR(context))
		return PTR_ERR(context);
	if (command == KMPI_IOC_DOORBELL)
		return ring_doorbell(context, MAX_SCHEDULE_TIMEOUT);
	if (command == KMPI_IOC_ADOPT)
		return kmpi_tcp_adopt(context, argument);
	if (command == KMPI_IOC_STATS)
		return read_stats(context, argument);
	return call_provider(context, argument);
}

/* The command ends at once, since 6.1 cannot cancel a queued one. To wait, poll the device. */
static int device_uring_cmd(struct io_uring_cmd *command, unsigned int flags)
{
	struct kmpi_context *context = own_context(command->file);
	int error;

	if (command->cmd_op != KMPI_IOC_DOORBELL)
		return -ENOTTY;
	if (IS_ERR(context))
		return PTR_ERR(context);
	error = ring_doorbell(context, flags & IO_URING_F_NONBLOCK ? 0 : MAX_SCHEDULE_TIMEOUT);
	return error == -ETIMEDOUT ? -EAGAIN : error;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct kmpi_context *context = context_of(file);
	struct kmpi_rings *shared;

	if (!context)
		return EPOLLERR;
	poll_wait(file, &context->pollers, table);
	/* Pairs with the fence before kmpi_context_wake(). */
	smp_mb();
	if (kmpi_context_has_ended(context))
		return EPOLLHUP;
	shared = context->ring.shared;
	if (READ_ONCE(context->ready_count) ||
	    READ_ONCE(shared->completion_head) != READ_ONCE(shared->completion_tail))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

/* mmap_lock is held, so this cannot take the context. */
static int map_claims(struct kmpi_context *context, u32 chunk, struct vm_area_struct *vma)
{
	struct kmpi_area *area = &context->claims[chunk];
	int error = mutex_lock_killable(&context->claims_mutex);

	if (error)
		return error;
	if (!area->memory)
		error = kmpi_area_init(&context->account, area,
				       KMPI_CLAIM_WORDS(chunk) * sizeof(u64));
	mutex_unlock(&context->claims_mutex);
	return error ?: kmpi_area_map(area, vma);
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct kmpi_context *context = own_context(file);
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;

	if (IS_ERR(context))
		return PTR_ERR(context);
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (!offset)
		return kmpi_area_map(&context->ring.area, vma);
	for (u32 chunk = 0; chunk < KMPI_CLAIM_CHUNKS; chunk++)
		if (offset == KMPI_CLAIM_OFFSET(chunk) &&
		    vma_pages(vma) == PFN_UP(KMPI_CLAIM_WORDS(chunk) * sizeof(u64)))
			return map_claims(context, chunk, vma);
	return -EINVAL;
}

static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

/* A copy of the descriptor in another process must not keep a dead owner's links open. */
static int device_flush(struct file *file, fl_owner_t files)
{
	struct kmpi_context *context = context_of(file);

	if (context && context->owner == task_tgid(current))
		kmpi_context_end(context);
	return 0;
}

static int device_release(struct inode *inode, struct file *file)
{
	struct kmpi_context *context = context_of(file);

	if (context) {
		kmpi_context_end(context);
		kmpi_context_put(context);
	}
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.flush = device_flush,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.uring_cmd = device_uring_cmd,
	.poll = device_poll,
	.mmap = device_mmap,
};

static const struct attribute_group *groups[] = { &kmpi_tuning_group, &kmpi_stats_group, NULL };

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kmpi",
	.fops = &device_operations,
	.groups = groups,
	.mode = 0666,
};

int kmpi_device_init(void)
{
	return misc_register(&device);
}

void kmpi_device_exit(void)
{
	misc_deregister(&device);
}
