/*
 * Takes page faults for ever, through many ways of addressing. Its second line says where its
 * array is. A record is a little over two pages, so no two accesses meet a page in the same way.
 */
#include <sys/mman.h>

#include "program.h"

#define RECORDS 64

struct record {
	long first;
	struct {
		int key;
		short value;
	} slots[1000];
	char name[180];
	long counter;
	double ratio;
	struct record *link;
};

NOINLINE long read_member(struct record *record)
{
	return record->first;
}

NOINLINE void write_indexed(struct record *record, size_t slot)
{
	record->slots[slot].value = 1;
}

NOINLINE void add_atomically(struct record *records, size_t index)
{
	__atomic_fetch_add(&records[index].counter, 1, __ATOMIC_RELAXED);
}

NOINLINE double read_float(struct record *record)
{
	return record->ratio * 3;
}

NOINLINE struct record *follow(struct record *record)
{
	return record->link;
}

NOINLINE void copy_name(struct record *record, size_t size)
{
	memcpy(record->name, "some bytes that the C library's memcpy has to copy for us", size);
}

int main(void)
{
	size_t size = RECORDS * sizeof(struct record);
	struct record *records =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t random = 1;

	ready();
	printf("%p %zu\n", (void *)records, sizeof(*records));
	fflush(stdout);
	for (;;) {
		for (size_t i = 0; i < RECORDS; i += 8) {
			USE(read_member(&records[i]));
			write_indexed(&records[i + 1], random_below(&random, 1000));
			add_atomically(records, i + 2);
			USE((long)read_float(&records[i + 3]));
			USE(follow(&records[i + 4]));
			copy_name(&records[i + 5], 1 + random_below(&random, 50));
		}
		madvise(records, size, MADV_DONTNEED);
		usleep(5000);
	}
}
