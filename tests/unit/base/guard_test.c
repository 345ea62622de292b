/* Each test runs in a child, because cmocka takes the same signals for itself around a test. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/guard.h"
#include "tests/unit/unit.h"

static int status_of(bool (*scenario)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){});
		signal(SIGSEGV, SIG_DFL);
		signal(SIGBUS, SIG_DFL);
		_exit(!scenario());
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

static void note_active(void *context)
{
	*(bool *)context = guard_is_active();
}

static void read_byte(void *context)
{
	(void)*(volatile char *)context;
}

static void call_abort(void *context)
{
	(void)context;
	abort();
}

static void spin(void *context)
{
	while (*(volatile bool *)context)
		;
}

static void recurse(void *context)
{
	volatile char frame[1024];

	frame[0] = *(volatile bool *)context;
	if (frame[0])
		recurse(context);
	frame[1] = frame[0];
}

static void *forbidden_page(void)
{
	return mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool survives_faults(void)
{
	void *past_the_end = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
	bool active = false, yes = true;

	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 });
	for (int round = 0; round < 2; round++)
		if (guard_run(read_byte, forbidden_page(), 10))
			return false;
	return !guard_run(read_byte, past_the_end, 10) && !guard_run(call_abort, NULL, 10) &&
	       !guard_run(recurse, &yes, 10) && !guard_is_active() &&
	       guard_run(note_active, &active, 10) && active;
}

TEST(catches_each_kind_of_fault_and_goes_on)
{
	assert_int_equal(status_of(survives_faults), 0);
}

static bool survives_a_loop(void)
{
	return !guard_run(spin, &(bool){ true }, 0);
}

TEST(ends_an_endless_loop)
{
	assert_int_equal(status_of(survives_a_loop), 0);
}

static void fault_in_an_inner_guard(void *context)
{
	*(bool *)context = !guard_run(read_byte, forbidden_page(), 10) && guard_is_active();
}

static bool nests(void)
{
	bool caught = false;

	return guard_run(fault_in_an_inner_guard, &caught, 10) && caught;
}

TEST(innermost_guard_catches)
{
	assert_int_equal(status_of(nests), 0);
}

static bool faults_afterwards(void)
{
	guard_run(read_byte, forbidden_page(), 10);
	read_byte(forbidden_page());
	return true;
}

TEST(fault_outside_a_guard_is_still_fatal)
{
	int status = status_of(faults_afterwards);

	assert_true(WIFSIGNALED(status));
	assert_int_equal(WTERMSIG(status), SIGSEGV);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(catches_each_kind_of_fault_and_goes_on),
		cmocka_unit_test(ends_an_endless_loop),
		cmocka_unit_test(innermost_guard_catches),
		cmocka_unit_test(fault_outside_a_guard_is_still_fatal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
