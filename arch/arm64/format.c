#include "arch/arm64/format.h"

#include "arch/arm64/fields.h"
#include "arch/disassembler.h"

void arm64_format(struct decoder *decoder, const u8 *code, size_t size, u64 address,
		  struct buffer *text)
{
	if (size < WORD_SIZE)
		buffer_puts(text, "(bad)");
	else if (!disassemble(decoder, code, WORD_SIZE, address, text))
		buffer_printf(text, ".inst 0x%08x", read_word(code));
}
