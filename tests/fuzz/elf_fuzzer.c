/* An ELF file with its DWARF, sampled at every instruction. */
#include "subject.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(subject_free) struct subject subject = {};

	subject_replace(&subject, BLOB_VDSO, data, size);
	subject_sample(&subject);
	return 0;
}
