BUILD ?= build
CFLAGS ?= -O2 -g

LIBRARIES := libbpf libdw libelf capstone jansson ncursesw
ALL_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -I. -Iuser -I$(BUILD) \
	$(patsubst -I%,-isystem %,$(filter -I%,$(shell pkg-config --cflags $(LIBRARIES)))) $(CFLAGS)
LDLIBS := $(shell pkg-config --libs $(LIBRARIES)) -liberty -lm -pthread

SOURCES := $(filter-out user/cli/main.c,$(wildcard arch/*.c arch/*/*.c user/*/*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*_test.c))

$(BUILD)/dtlive: $(BUILD)/user/cli/main.o $(BUILD)/libdtlive.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/libdtlive.a: $(SOURCES:%.c=$(BUILD)/%.o)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(UNIT_TESTS): %: %.o $(BUILD)/libdtlive.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

unit-tests: $(UNIT_TESTS)

clean:
	rm -rf $(BUILD)

.PHONY: unit-tests clean

-include $(wildcard mk/*.mk)
-include $(shell find $(BUILD)/arch $(BUILD)/user $(BUILD)/tests -name '*.d' 2>/dev/null)
