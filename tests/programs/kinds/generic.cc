/*
 * Accesses whose type only the registers can tell. Each touches a page that has just been dropped,
 * so that under `-e page-faults` it gives exactly one sample, whatever the machine is doing.
 */
#include <cstdio>
#include <cstring>
#include <new>
#include <pthread.h>
#include <sys/mman.h>

#include "case.h"

#define PAGE 4096

struct Cell {
	long heat, mass, charge;
};

struct alignas(PAGE) Account {
	long id;
	long balance;
	pthread_mutex_t lock;
	char name[200];
	char history[512];
	Cell cells[50];
};

struct Shape {
	virtual long sides();
};

struct Square : Shape {
	long sides() override;
};

OPAQUE long Shape::sides()
{
	return 0;
}

OPAQUE long Square::sides()
{
	return 4;
}

Account global_account;
thread_local Account thread_account;
static char buffer[512];

/* Says which page the named scenario is about to touch, and drops it. */
static OPAQUE void *cold(const char *scenario, void *page)
{
	printf("page %s %p\n", scenario, page);
	madvise(page, PAGE, MADV_DONTNEED);
	return page;
}

static OPAQUE void *fresh(const char *scenario)
{
	return cold(scenario, mmap(nullptr, PAGE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/* The integer hides from the callers' debug info what the address is. */
static OPAQUE long disguise(void *pointer, long offset)
{
	return (long)pointer + offset;
}

OPAQUE void poke_address(long address)
{
	*(volatile long *)address = 1;
}

OPAQUE void poke(void *word)
{
	*(volatile long *)word = 1;
}

/* USE after a call keeps it from being a tail call. */
OPAQUE void poke_from_depth_2(void *word)
{
	poke(word);
	USE(0);
}

OPAQUE void poke_from_depth_3(void *word)
{
	poke_from_depth_2(word);
	USE(0);
}

OPAQUE void poke_by_tail_call(void *word)
{
	poke(word);
}

#define SCENARIO(name, statement)                                                                  \
	OPAQUE void name(Account *account, long number)                                            \
	{                                                                                          \
		statement;                                                                         \
		USE(account);                                                                      \
		USE(number);                                                                       \
	}

SCENARIO(helper, poke(&account->balance))
SCENARIO(three_frames, poke_from_depth_3(&account->balance))
SCENARIO(tail_call, poke_by_tail_call(&account->balance))
SCENARIO(copy_to, memcpy(account->history, buffer, number))
SCENARIO(copy_from, memcpy(buffer, account->history, number))
SCENARIO(fill, memset(account->history, 1, number))
SCENARIO(length, USE(strlen(account->name)))
SCENARIO(mutex, pthread_mutex_lock(&account->lock))
SCENARIO(element, account->cells[number].mass = 1)
SCENARIO(byte_offset, *(long *)((char *)account + number) = 1)

/* Unlike memset(), it does not return the pointer, which the compiler would use. */
OPAQUE void zero(void *bytes, size_t size)
{
	memset(bytes, 0, size);
}

OPAQUE void *allocate_zeroed(size_t size)
{
	void *object = fresh("allocator");

	if (size > PAGE)
		return nullptr;
	zero(object, size);
	return object;
}

OPAQUE void *allocate_with_scratch(size_t size)
{
	void *scratch = fresh("scratch");

	zero(scratch, size);
	return size > PAGE ? scratch : buffer;
}

OPAQUE void replace(void **object)
{
	*object = buffer;
}

OPAQUE void *allocate_and_replace(size_t size)
{
	void *object = fresh("replaced");

	USE(&object);
	zero(object, size);
	replace(&object);
	return object;
}

OPAQUE void open_account(Account *account)
{
	USE(account);
}

OPAQUE void allocate(size_t size)
{
	open_account((Account *)allocate_zeroed(size));
	open_account((Account *)allocate_with_scratch(size));
	open_account((Account *)allocate_and_replace(size));
	USE(0);
}

struct Matrix {
	long rows;
	double *values;
};

OPAQUE void scalar(Matrix *matrix, long i)
{
	matrix->values[i] = 1;
}

OPAQUE void on_the_stack()
{
	struct {
		char before[2 * PAGE];
		long word;
		char after[2 * PAGE];
	} typedef Sheet;
	Sheet sheet;

	cold("stack", (void *)((long)&sheet.word & -PAGE));
	poke_address(disguise(&sheet.word, 0));
	USE(&sheet);
}

OPAQUE long count_sides(Shape *shape)
{
	return shape->sides() + 1;
}

/* The timer's view of a virtual call: nearly every load of the loop is of a vtable pointer. */
static void call_for_ever()
{
	const size_t count = 1 << 20, stride = 128;
	char *memory = new char[count * stride];

	for (size_t i = 0; i < count; i++)
		new (memory + i * stride) Square;
	puts("ready");
	fflush(stdout);
	for (size_t i = 0, rounds = 1ul << 31; rounds--; i = (i * 69069 + 12345) % count)
		i += count_sides((Shape *)(memory + i * stride)) - 5;
}

#define RUN(name, number) name((Account *)fresh(#name), number)

int main(int count, char **)
{
	if (count > 1)
		call_for_ever();

	Matrix matrix = { 1, (double *)fresh("scalar") };

	scalar(&matrix, 3);
	RUN(helper, 0);
	RUN(three_frames, 0);
	RUN(tail_call, 0);
	RUN(copy_to, 100);
	RUN(copy_from, 100);
	RUN(fill, 100);
	RUN(length, 0);
	RUN(mutex, 0);
	RUN(element, 7);
	RUN(byte_offset, offsetof(Account, cells[2].charge));
	poke_address(disguise(cold("global", &global_account), offsetof(Account, cells[3].mass)));
	poke_address(disguise(cold("thread", &thread_account), offsetof(Account, balance)));
	poke_address(disguise(fresh("unknown"), 8));
	on_the_stack();
	allocate(sizeof(long));
	return 0;
}
