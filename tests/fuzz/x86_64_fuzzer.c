/* x86-64 code, through the decoder, the dataflow and the resolver. */
#include "subject.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	subject_sample_code("x86_64", data, size);
	return 0;
}
