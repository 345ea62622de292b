# How often `explain` is right. ACCURACY_FLAGS="lua --arch arm64 --misses" narrows it.

accuracy: ## score explain on real programs and on Linux, for both architectures; downloads 600 MB
	@tools/dependencies install build accuracy
	@$(MAKE) -s $(JOBS) $(BUILD)/dtlive
	@$(PYTHON) -B -m tools.accuracy --dtlive $(BUILD)/dtlive $(ACCURACY_FLAGS)

.PHONY: accuracy
