/* Just enough of a kernel. Its BTF is made from this file alone. */
#pragma once

#include "case.h"

#define PER_CPU static __attribute__((section(".data..percpu"), used))

struct task_struct {
	long state;
	int pid;
	unsigned long stack_canary;
};

struct rq {
	unsigned int lock, nr_running;
	struct task_struct *curr, *idle;
};

struct page {
	unsigned long flags;
	int refcount;
	long rest[6];
};

struct mem_section {
	unsigned long section_mem_map;
	void *usage;
};

struct mutex {
	long owner, waiters;
};

struct wait_queue {
	void *first, *last;
};

struct pipe {
	struct mutex mutex;
	struct wait_queue readers;
	long head, tail, size;
};

struct mount {
	struct mutex mutex;
	long flags[2];
	long blocks, files, free;
};

OPAQUE void mutex_lock(struct mutex *mutex)
{
}

OPAQUE void wake_up(struct wait_queue *queue)
{
}

OPAQUE void mount_pipe(struct mount *mount, struct pipe *pipe)
{
}

PER_CPU unsigned long events __attribute__((aligned(4096)));
PER_CPU struct rq runqueues;

__attribute__((section(".init.text"))) void
start_kernel(struct task_struct *task, struct page *page, struct mem_section *section)
{
}
