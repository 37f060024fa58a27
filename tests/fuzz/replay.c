/* Runs each fuzz target on its seeds, with any compiler. A seed that is refused is of little use. */
#include "fuzz/fuzz.h"
#include "unit/support.h"

static const struct fuzz_target *target;
static size_t seed_count;

static void replay(const char *name, struct fuzz_bytes seed)
{
	ck_assert_msg(target->run(seed), "%s refuses its seed from %s", target->name, name);
	seed_count++;
}

START_TEST(target_accepts_its_seeds)
{
	target = fuzz_targets[_i];
	fuzz_fixtures = mck_path_absolute(t_fixture("").text);
	fuzz_scratch = t_path("");
	if (target->prepare)
		target->prepare();
	target->make_seeds(replay);
	ck_assert_uint_gt(seed_count, 0);
}
END_TEST

const struct t_test t_tests[] = {
	{ &target_accepts_its_seeds, MCK_COUNT(fuzz_targets) },
	{ 0 },
};
