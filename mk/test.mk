# The tests, as built and under sanitizers. PYTEST_FLAGS="-k NAME" narrows any of them.

PYTHON ?= /usr/bin/python3
MARKERS ?= not guest and not browser and not fuzz

# A sanitizer's report must not look like one of dtlive's own exit statuses.
TEST_ENVIRONMENT = BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 ASAN_OPTIONS=exitcode=99 \
	UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 TSAN_OPTIONS=exitcode=99:halt_on_error=1

check: $(BUILD)/dtlive unit-tests demo-programs ## run the tests, and install nothing
	$(AS_ROOT) env $(TEST_ENVIRONMENT) $(PYTHON) -m pytest -q -m '$(MARKERS)' $(PYTEST_FLAGS)

test-setup:
	@tools/dependencies install build test

# Each is a second make, as this one looked for the libraries before they were installed.
test: guest-setup ## install what is missing, build, and run the tests, with two guests
	@$(MAKE) -s $(JOBS) guest-programs
	@$(MAKE) -s $(JOBS) check MARKERS='not browser and not fuzz and not (guest and matrix)'

test-asan: test-setup ## the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@$(MAKE) -s $(JOBS) check BUILD=$(BUILD)/asan MARKERS='$(MARKERS) and not matrix and not release' \
		CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'

test-tsan: test-setup ## the threaded parts under ThreadSanitizer
	@$(MAKE) -s $(JOBS) check BUILD=$(BUILD)/tsan MARKERS=threads CFLAGS='-O1 -g -fsanitize=thread'

test-browser: test-setup ## open the HTML report in Chromium
	@tools/dependencies install browser
	@$(MAKE) -s $(JOBS) check MARKERS=browser

.PHONY: check test-setup test test-asan test-tsan test-browser
