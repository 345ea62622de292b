/* What a recording holds compressed, out of the fuzzer's sight: the kernel's lists. */
#include "subject.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(subject_free) struct subject subject = { .kernel = true };

	subject_load(&subject, "x86_64");
	subject_replace(&subject, BLOB_KALLSYMS, data, size);
	subject_replace(&subject, BLOB_MODULES, data, size);
	subject_replace(&subject, BLOB_SECTIONS, data, size);
	subject_replace(&subject, BLOB_NOTES, data, size);
	subject_sample(&subject);
	return 0;
}
