# Tests that sample a whole machine, or need another kernel or architecture, run in emulated ones.

guest-setup:
	@tools/dependencies install build test cross guest

# The static files, which are what an engineer would copy to such a machine.
guest-programs: static
	@$(MAKE) -s static ARCH=$(OTHER_ARCH) BUILD=$(BUILD)/$(OTHER_ARCH)

OTHER_ARCH := $(filter-out $(HOST_ARCH),x86_64 arm64)

test-matrix: guest-setup ## boot Linux 5.10, 6.1 and 6.12 on both architectures; downloads 1 GB
	@$(MAKE) -s $(JOBS) guest-programs
	@$(MAKE) -s $(JOBS) check MARKERS='guest and matrix'

.PHONY: guest-setup guest-programs test-matrix
