#include "arch/disassembler.h"

#include <capstone.h>
#include <pthread.h>

struct decoder {
	cs_arch arch;
	cs_mode mode;
	csh handle;
	cs_insn *insn; /* NULL until capstone is open */
};

/* Capstone builds some of its tables on first use, in globals, without a lock of its own. */
static pthread_mutex_t capstone_lock = PTHREAD_MUTEX_INITIALIZER;

static struct decoder *decoder_create(cs_arch arch, cs_mode mode)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->arch = arch;
	decoder->mode = mode;
	return decoder;
}

struct decoder *decoder_create_x86_64(void)
{
	return decoder_create(CS_ARCH_X86, CS_MODE_64);
}

struct decoder *decoder_create_arm64(void)
{
	return decoder_create(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN);
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->insn)
		cs_free(decoder->insn, 1);
	if (decoder->handle)
		cs_close(&decoder->handle);
	free(decoder);
}

static bool open_capstone(struct decoder *decoder)
{
	if (decoder->handle)
		return decoder->insn;
	if (cs_open(decoder->arch, decoder->mode, &decoder->handle) != CS_ERR_OK)
		return false;
	if (decoder->arch == CS_ARCH_X86)
		cs_option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	decoder->insn = cs_malloc(decoder->handle);
	return decoder->insn;
}

bool disassemble(struct decoder *decoder, const u8 *code, size_t length, u64 address,
		 struct buffer *text)
{
	bool decoded;

	pthread_mutex_lock(&capstone_lock);
	decoded = open_capstone(decoder) &&
		  cs_disasm_iter(decoder->handle, &code, &length, &address, decoder->insn);
	pthread_mutex_unlock(&capstone_lock);
	if (!decoded || length)
		return false;

	buffer_puts(text, decoder->insn->mnemonic);
	if (decoder->insn->op_str[0])
		buffer_printf(text, " %s", decoder->insn->op_str);
	return true;
}
