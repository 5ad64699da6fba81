/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tracepoints. Each names the owner, since in softirq the current task is a bystander. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kmpi

#if !defined(KMPI_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KMPI_TRACE_H

#include <linux/pid.h>
#include <linux/tracepoint.h>

#include "kmod/context.h"

/* clang-format off */
TRACE_EVENT(kmpi_submit,
	    TP_PROTO(struct kmpi_context *context, const struct kmpi_descriptor *descriptor),
	    TP_ARGS(context, descriptor),
	    TP_STRUCT__entry(__field(pid_t, owner)
			     __field(u32, id)
			     __field(u16, kind)
			     __field(u8, op)
			     __field(s32, peer)
			     __field(u32, comm)
			     __field(u64, tag)
			     __field(u64, size)),
	    TP_fast_assign(__entry->owner = pid_nr(context->owner);
			   __entry->id = descriptor->id;
			   __entry->kind = descriptor->kind;
			   __entry->op = descriptor->op.code;
			   __entry->peer = descriptor->op.peer;
			   __entry->comm = descriptor->op.envelope.comm;
			   __entry->tag = descriptor->op.envelope.tag;
			   __entry->size = descriptor->size;),
	    TP_printk("owner=%d id=%u kind=%u op=%u peer=%d comm=%u tag=%llu size=%llu",
		      __entry->owner, __entry->id, __entry->kind, __entry->op, __entry->peer,
		      __entry->comm, __entry->tag, __entry->size)
);

DECLARE_EVENT_CLASS(kmpi_result,
		    TP_PROTO(struct kmpi_context *context, const struct kmpi_request *request),
		    TP_ARGS(context, request),
		    TP_STRUCT__entry(__field(pid_t, owner)
				     __field(u32, id)
				     __field(s32, source)
				     __field(s32, error)
				     __field(u64, tag)
				     __field(u64, size)),
		    TP_fast_assign(__entry->owner = pid_nr(context->owner);
				   __entry->id = request->notice.completion.id;
				   __entry->source = request->work.result.source;
				   __entry->error = request->work.result.error;
				   __entry->tag = request->work.result.tag;
				   __entry->size = request->work.result.size;),
		    TP_printk("owner=%d id=%u source=%d tag=%llu size=%llu error=%d",
			      __entry->owner, __entry->id, __entry->source, __entry->tag,
			      __entry->size, __entry->error)
);

DEFINE_EVENT(kmpi_result, kmpi_match,
	     TP_PROTO(struct kmpi_context *context, const struct kmpi_request *request),
	     TP_ARGS(context, request)
);

DEFINE_EVENT(kmpi_result, kmpi_complete,
	     TP_PROTO(struct kmpi_context *context, const struct kmpi_request *request),
	     TP_ARGS(context, request)
);

/* An ack has left: of a match, or only of the link's frames. */
TRACE_EVENT(kmpi_ack,
	    TP_PROTO(struct kmpi_link *link, const struct kmpi_header *header),
	    TP_ARGS(link, header),
	    TP_STRUCT__entry(__field(pid_t, owner)
			     __field(s32, peer)
			     __field(u32, link)
			     __field(u32, acked)
			     __field(bool, matched)),
	    TP_fast_assign(__entry->owner = pid_nr(kmpi_context_of(link->peer->engine)->owner);
			   __entry->peer = link->config.peer;
			   __entry->link = link->config.id;
			   __entry->acked = le32_to_cpu(header->acked);
			   __entry->matched = header->type == KMPI_FRAME_MATCHED;),
	    TP_printk("owner=%d peer=%d link=%u acked=%u matched=%d", __entry->owner,
		      __entry->peer, __entry->link, __entry->acked, __entry->matched)
);

TRACE_EVENT(kmpi_failover,
	    TP_PROTO(struct kmpi_context *context, const struct kmpi_event *event),
	    TP_ARGS(context, event),
	    TP_STRUCT__entry(__field(pid_t, owner)
			     __field(s32, peer)
			     __field(u32, link)
			     __field(s32, error)),
	    TP_fast_assign(__entry->owner = pid_nr(context->owner);
			   __entry->peer = event->peer;
			   __entry->link = event->link;
			   __entry->error = event->error;),
	    TP_printk("owner=%d peer=%d link=%u error=%d", __entry->owner, __entry->peer,
		      __entry->link, __entry->error)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH kmod
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
