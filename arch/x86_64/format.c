#include "arch/x86_64/format.h"

#include "arch/disassembler.h"
#include "arch/x86_64/encoding.h"

void x86_format(struct decoder *decoder, const u8 *bytes, size_t size, u64 address,
		struct buffer *text)
{
	struct x86_encoding code;

	if (!x86_parse(bytes, size, &code) ||
	    !disassemble(decoder, bytes, code.length, address, text))
		buffer_puts(text, "(bad)");
}
