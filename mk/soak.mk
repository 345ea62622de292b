# Whether a long run stays flat. SOAK_FLAGS="--seconds 120 --rate 100" changes it.

soak: test-setup ## watch a storm of short processes, threads and libraries for 15 minutes
	@$(MAKE) -s $(JOBS) $(BUILD)/dtlive
	$(AS_ROOT) $(PYTHON) -B -m tools.soak --dtlive $(BUILD)/dtlive $(SOAK_FLAGS)

.PHONY: soak
