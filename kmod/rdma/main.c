// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kmpi_rdma.ko: a provider of links for kmpi.ko, and the commands of uapi/rdma.h. */
#include <linux/module.h>
#include <linux/uaccess.h>

#include "kmod/rdma/rdma.h"

static struct kmpi_rdma_share *get_share(struct kmpi_context *context, void **state)
{
	struct kmpi_rdma_share *share = *state;

	if (share)
		return share;
	share = kmpi_alloc(&context->account, sizeof(*share));
	if (share)
		*share = (struct kmpi_rdma_share){ .links = LIST_HEAD_INIT(share->links) };
	*state = share;
	return share;
}

static int invite(struct kmpi_rdma *rdma, struct kmpi_rdma_request *request, void __user *answer)
{
	int error = kmpi_rdma_listen(rdma, request);

	if (error)
		return error;
	return copy_to_user(answer, request, sizeof(*request)) ? -EFAULT : 0;
}

static long call(struct kmpi_context *context, void **state, u32 command, u64 argument)
{
	void __user *user_request = u64_to_user_ptr(argument);
	struct kmpi_rdma_request request;
	struct kmpi_rdma_share *share;
	struct kmpi_rdma *rdma;
	int error;

	if (copy_from_user(&request, user_request, sizeof(request)))
		return -EFAULT;
	if (command > KMPI_RDMA_CONNECT || request.invitation.reserved)
		return -EINVAL;
	if (command == KMPI_RDMA_PROBE)
		return kmpi_rdma_find_device(context->net, request.local);
	if ((u32)request.config.peer >= context->engine.ranks)
		return -EINVAL;
	share = get_share(context, state);
	if (!share)
		return -ENOMEM;
	rdma = kmpi_rdma_create(context, share, &request.config);
	if (IS_ERR(rdma))
		return PTR_ERR(rdma);
	error = command == KMPI_RDMA_LISTEN ? invite(rdma, &request, user_request) :
					      kmpi_rdma_dial(rdma, &request);
	if (error)
		kmpi_rdma_destroy(rdma);
	return error;
}

/* The engine has closed its links, which leaves those that are still connecting. */
static void exit_context(struct kmpi_context *context, void *state)
{
	struct kmpi_rdma_share *share = state;

	while (share && !list_empty(&share->links))
		kmpi_rdma_destroy(list_first_entry(&share->links, struct kmpi_rdma, all));
	kmpi_free(&context->account, share, sizeof(*share));
}

static const struct kmpi_provider provider = {
	.kind = KMPI_PROVIDER_RDMA,
	.owner = THIS_MODULE,
	.call = call,
	.exit = exit_context,
};

static int __init kmpi_rdma_load(void)
{
	int error = kmpi_rdma_remains_init();

	if (error)
		return error;
	error = kmpi_provider_register(&provider);
	if (error)
		kmpi_rdma_remains_exit();
	return error;
}

static void __exit kmpi_rdma_unload(void)
{
	kmpi_provider_unregister(&provider);
	kmpi_rdma_remains_exit();
}

module_init(kmpi_rdma_load);
module_exit(kmpi_rdma_unload);
MODULE_DESCRIPTION("RDMA links for kmpi");
MODULE_LICENSE("Dual MIT/GPL");
