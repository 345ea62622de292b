// One of everything that a linker leaves for the loader or the unwinder. It is read, never run.
#include <cstdio>
#include <cstring>

extern "C" {
int counters[16];
int *first_counter = &counters[1];
static int hidden[4];
int *dense[70] = { hidden, hidden + 1, nullptr, hidden + 3 };
const char banner[] = "linkage";
__thread long before_slot = 1, slot = 2;

__attribute__((noinline)) long *find_slot(void)
{
	return &slot;
}

__attribute__((noinline)) int __internal_alias(const char *text)
{
	return puts(text) + (int)strlen(text) + *banner;
}

int public_name(const char *text) __attribute__((alias("__internal_alias")));

__attribute__((noinline)) void may_throw(int code)
{
	if (code)
		throw code;
}

__attribute__((noinline)) int catcher(int code)
{
	try {
		may_throw(code);
	} catch (int caught) {
		return caught;
	}
	return banner[code];
}
}

asm(".text\n.globl unsized, after_unsized\nunsized: nop\nnop\nret\nafter_unsized: ret\n");

int main(int count, char **words)
{
	return catcher(count) + public_name(words[0]) + (int)*find_slot();
}
