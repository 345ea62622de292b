/* arm64 code, through the decoder, the dataflow and the resolver. */
#include "subject.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	subject_sample_code("aarch64", data, size);
	return 0;
}
