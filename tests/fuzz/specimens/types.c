/* Many kinds of type and of code in few bytes. It is never run, and needs no library. */
struct link {
	struct link *next, *previous;
};

typedef struct {
	int lock;
	unsigned int low : 9, high : 3;
} guard_t;

struct task_struct {
	enum {
		IDLE,
		BUSY
	} state;
	guard_t guard;
	struct link siblings;
	union {
		long count;
		double ratio;
		struct task_struct *parent;
	};
	struct {
		short key, values[3];
	} slots[4][2];
	long (*visit)(struct task_struct *task, void *context);
	struct opaque *opaque;
	char tail[];
};

struct task_struct init_task;
struct task_struct *current_task __attribute__((section(".data..percpu")));
unsigned long this_cpu_off __attribute__((section(".data..percpu")));
unsigned long __per_cpu_offset[4];
#ifndef __bpf__
__thread guard_t own_guard;
#else
guard_t own_guard;
#endif

struct task_struct *find_task(long key);
_Noreturn void panic(void);

__attribute__((noinline)) void take_lock(void *lock)
{
	while (__atomic_exchange_n((long *)lock, 1, __ATOMIC_ACQUIRE))
		own_guard.high++;
}

static inline struct task_struct *task_of(struct link *link)
{
	return (void *)((char *)link - __builtin_offsetof(struct task_struct, siblings));
}

long walk(struct link *head, guard_t guard)
{
	long sum = guard.low;

	for (struct link *link = head->next; link != head; link = link->next) {
		take_lock(&task_of(link)->guard);
		sum += task_of(link)->slots[sum & 3][1].values[guard.high];
	}
	return sum + init_task.count + current_task->tail[sum];
}

long dispatch(struct task_struct *tasks, unsigned int operation, long index)
{
	struct link local = { &local, &tasks->siblings };

	switch (operation) {
	case 0:
		return tasks[index].parent->count;
	case 1:
		return find_task(index)->guard.low;
	case 2:
		tasks->slots[index][0] = tasks->slots[0][1];
		break;
	case 3:
		return walk(&local, tasks->guard) + tasks->state;
#ifndef __bpf__
	case 4:
		tasks->ratio *= 3;
		return tasks->visit(tasks, &local);
#endif
	case 5:
		panic();
	default:
		tasks->guard.high = index;
	}
	return *(long *)((char *)&this_cpu_off + __per_cpu_offset[index]);
}
