/* An ELF file with its DWARF, sampled at every instruction. */
#include "subject.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(subject_free) struct subject subject = {};

	subject_replace(&subject, BLOB_VDSO, data, size);
	subject_sample(&subject);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	return mutate_fields(data, size, max_size, seed);
}
