/* How an arm64 kernel reaches the current task, per-CPU data and the stack canary. */
#include "case.h"
#include "kernel.h"

#define SYSTEM_REGISTER(name)                                                                      \
	({                                                                                         \
		unsigned long value;                                                               \
		__asm__("mrs %0, " name : "=r"(value));                                            \
		value;                                                                             \
	})

/* As in the kernel, the compiler must not see which object the sum starts from. */
#define SHIFTED(variable, offset)                                                                  \
	({                                                                                         \
		unsigned long address = (unsigned long)&(variable);                                \
		HIDE(address);                                                                     \
		(__typeof__(variable) *)(address + (offset));                                      \
	})

#define current ((struct task_struct *)SYSTEM_REGISTER("sp_el0"))

unsigned long __per_cpu_offset[64];

OPAQUE int idle_cpu(int cpu)
{
	struct rq *queue = SHIFTED(runqueues, __per_cpu_offset[cpu]);

	return queue->curr == queue->idle && !queue->nr_running;
}

CASE int current_task(void)
{
	return current->pid; // => read struct task_struct.pid
}

CASE void this_cpu(void)
{
	SHIFTED(runqueues, SYSTEM_REGISTER("tpidr_el1"))->nr_running = 1; // => struct rq.nr_running
}

CASE int this_cpu_as_a_hypervisor(void)
{
	struct rq *queue = SHIFTED(runqueues, SYSTEM_REGISTER("tpidr_el2"));

	USE(0);
	return queue->curr->pid; // => struct rq.curr
				 // => struct task_struct.pid
}

CASE unsigned long per_cpu_scalar(void)
{
	return *SHIFTED(events, SYSTEM_REGISTER("tpidr_el1")); // => *long* via events
}

CASE unsigned int another_cpu(int cpu)
{
	unsigned long offset = __per_cpu_offset[cpu]; // ~> * via __per_cpu_offset
						      // ~> untyped no_type

	return SHIFTED(runqueues, offset)->lock; // => struct rq.lock
}

CASE long user_thread_pointer_is_no_task(void)
{
	return *(long *)SYSTEM_REGISTER("tpidr_el0"); // => untyped *
}

CASE void canary_is_no_data(void)
{
	char buffer[64];

	USE(buffer);
}

CASE void canary_that_is_set(void)
{
	current->stack_canary = 1; // => write struct task_struct.stack_canary
}

void __stack_chk_fail(void)
{
	__builtin_trap();
}
