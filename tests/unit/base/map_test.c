#include "base/map.h"
#include "tests/unit/unit.h"

#define KEYS 700

/* Zero, small numbers, addresses a page apart, and keys that differ only at the top. */
static u64 key_of(size_t index)
{
	return (u64)index << (index % 3 == 0 ? 0 : index % 3 == 1 ? 12 : 54);
}

static void check_against(const struct map *map, void *const *model)
{
	size_t count = 0, visited = 0;

	for (size_t i = 0; i < KEYS; i++) {
		assert_ptr_equal(map_get(map, key_of(i)), model[i]);
		count += model[i] != NULL;
	}
	map_for_each(entry, map) {
		assert_ptr_equal(map_get(map, entry->key), entry->value);
		visited++;
	}
	assert_int_equal(map->count, count);
	assert_int_equal(visited, count);
}

TEST(behaves_as_an_array_does)
{
	static char values[16];
	void *model[KEYS] = {};
	struct map map = {};
	u64 seed = 1;

	for (int step = 0; step < 60000; step++) {
		size_t index = random_below(&seed, KEYS);
		bool filling = step / 5000 % 2 == 0;

		if (random_below(&seed, 10) < (filling ? 9 : 1)) {
			model[index] = &values[random_below(&seed, sizeof(values))];
			map_put(&map, key_of(index), model[index]);
		} else {
			assert_ptr_equal(map_remove(&map, key_of(index)), model[index]);
			model[index] = NULL;
		}
		if (step % 100 == 0)
			check_against(&map, model);
	}
	map_free(&map);
	check_against(&map, (void *[KEYS]){});
}

TEST(churn_does_not_grow_it)
{
	struct map map = {};

	for (u64 key = 0; key < 100000; key++) {
		map_put(&map, key, &map);
		map_remove(&map, key - 8);
	}
	assert_int_equal(map.count, 8);
	assert_in_range(map.capacity, 16, 32);
	map_free(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(behaves_as_an_array_does),
		cmocka_unit_test(churn_does_not_grow_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
