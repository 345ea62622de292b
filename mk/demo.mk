# A program with a layout problem, and the same program with its struct reordered.

DEMO := $(BUILD)/demo/gateway

$(DEMO)-reordered: DEMO_CFLAGS := -DREORDERED
$(DEMO) $(DEMO)-reordered: demo/gateway.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -Wall -Wextra $(DEMO_CFLAGS) -o $@ $<

demo-programs: $(DEMO) $(DEMO)-reordered

# A second make, as this one looked for the libraries before they were installed.
demo: setup ## install what is missing, build, and profile a program with a layout problem
	@echo 'building $(BUILD)/dtlive'
	@$(MAKE) -s $(JOBS) $(BUILD)/dtlive demo-programs
	$(AS_ROOT) $(BUILD)/dtlive -u -- $(DEMO) 3
	@printf '\nFive hot members on five cache lines. With them on one:\n'
	$(DEMO)-reordered 1
	@printf '\nFor the layout and the advice:\n  %s\n' \
		'$(strip $(AS_ROOT) $(BUILD)/dtlive) -u --type session -- $(DEMO)'

.PHONY: demo demo-programs
