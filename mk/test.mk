# The tests, as built and under sanitizers. PYTEST_FLAGS="-k NAME" narrows any of them.

PYTHON ?= /usr/bin/python3
MARKERS ?= not guest and not browser and not fuzz

# A sanitizer's report must not look like one of dtlive's own exit statuses.
TEST_ENVIRONMENT = BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 ASAN_OPTIONS=exitcode=99 \
	UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 TSAN_OPTIONS=exitcode=99:halt_on_error=1

ASAN_BUILD = BUILD=$(BUILD)/asan \
	CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'
TSAN_BUILD = BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread'

check: $(BUILD)/dtlive unit-tests demo-programs ## run the tests, and install nothing
	$(AS_ROOT) env $(TEST_ENVIRONMENT) $(PYTHON) -m pytest -q -m '$(MARKERS)' $(TESTS) $(PYTEST_FLAGS)

test-setup:
	@tools/dependencies install build test

# Each is a second make, as this one looked for the libraries before they were installed.
test: guest-setup ## install what is missing, build, and run the tests, with two guests
	@$(MAKE) -s $(JOBS) guest-programs
	@$(MAKE) -s $(JOBS) check MARKERS='not browser and not fuzz and not (guest and matrix)'

test-asan: test-setup ## the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@$(MAKE) -s $(JOBS) check $(ASAN_BUILD) MARKERS='$(MARKERS) and not matrix and not release'

test-tsan: test-setup ## the threaded parts under ThreadSanitizer
	@$(MAKE) -s $(JOBS) check $(TSAN_BUILD) MARKERS=threads

test-browser: test-setup ## open the HTML report in Chromium
	@tools/dependencies install browser
	@$(MAKE) -s $(JOBS) check MARKERS=browser

DISASSEMBLY_TESTS = tests/unit/arch $(patsubst %,tests/e2e/test_%.py,arm64_forms explain views)

# The compiler searches these directories before those that pkg-config names.
test-capstone5: test-setup ## build against capstone 5, and run the tests that show disassembly
	@root=$$($(PYTHON) -B -m tools.capstone5) && libraries=$$root/usr/lib/$$(uname -m)-linux-gnu && \
	$(MAKE) -s $(JOBS) check BUILD=$(BUILD)/capstone5 CPPFLAGS="-I$$root/usr/include/capstone" \
		LDFLAGS="-L$$libraries -Wl,-rpath,$$libraries" TESTS='$(DISASSEMBLY_TESTS)'
	@ldd $(BUILD)/capstone5/dtlive | grep -F libcapstone.so.5

# What CI's later stages need, with no test run and nothing installed.
ahead:
	@$(MAKE) $(BUILD)/asan/dtlive unit-tests $(ASAN_BUILD)
	@$(MAKE) $(BUILD)/tsan/dtlive unit-tests $(TSAN_BUILD)
	@$(MAKE) fuzzers BUILD=$(FUZZ) CC=$(CLANG) CFLAGS='$(FUZZ_CFLAGS)'
	@$(MAKE) lint-tidy

.PHONY: ahead check test-setup test test-asan test-tsan test-browser test-capstone5
