/*
 * Gives libFuzzer the target that FUZZ_TARGET names. ci/fuzz also sets FIXTURES, FUZZ_SCRATCH, and
 * FUZZ_SEEDS, the folder that the seeds are written to.
 */
#include <ctype.h>
#include <signal.h>
#include <sys/time.h>

#include "base/hash.h"
#include "fuzz/fuzz.h"
#include "support/random.h"

/* The limit is on CPU time, so a busy or suspended machine is no finding. */
enum { CPU_SECONDS_PER_INPUT = 3 };

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static const struct fuzz_target *target;

static const char *required_variable(const char *name)
{
	const char *value = getenv(name);

	if (!value) {
		fprintf(stderr, "%s is not set: start the fuzzer with ci/fuzz\n", name);
		exit(2);
	}
	return value;
}

static void write_seed(const char *name, struct fuzz_bytes seed)
{
	const struct mck_text hash = mck_text_of("%016" PRIx64, mck_xxh3(seed.at, seed.length));
	FILE *file = fopen(mck_path_join(required_variable("FUZZ_SEEDS"), hash.text).text, "we");

	(void)name;
	FUZZ_REQUIRE(file);
	fwrite(seed.at, 1, seed.length, file);
	FUZZ_OK(fclose(file));
}

/* libFuzzer then prints the stack, which shows where the time went, and saves the input. */
static void abort_out_of_time(int signal_number)
{
	(void)signal_number;
	abort();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	for (size_t i = 0; i < MCK_COUNT(fuzz_targets); i++)
		if (strcmp(fuzz_targets[i]->name, required_variable("FUZZ_TARGET")) == 0)
			target = fuzz_targets[i];
	FUZZ_REQUIRE(target);
	fuzz_fixtures = mck_path_absolute(required_variable("FIXTURES"));
	fuzz_scratch = mck_path_absolute(required_variable("FUZZ_SCRATCH"));
	if (target->prepare)
		target->prepare();
	target->make_seeds(write_seed);
	signal(SIGPROF, abort_out_of_time);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = CPU_SECONDS_PER_INPUT },
		  NULL);
	target->run((struct fuzz_bytes){ (const char *)data, size });
	setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
	return 0;
}

/* These are the edges of the types that numbers are read into, and JSON's other types. */
static const char *const edge_values[] = {
	"0",
	"1",
	"2",
	"3",
	"8",
	"32",
	"256",
	"65535",
	"65536",
	"2147483648",
	"4294967295",
	"4294967296",
	"4503599627370496",
	"9007199254740991",
	"9223372036854775808",
	"18446744073709551615",
	"-1",
	"0.5",
	"1e308",
	"1e999",
	"1e-320",
	"NaN",
	"null",
	"true",
	"\"\"",
	"[]",
	"{}",
	"[0]",
	"[[1]]",
	"{\"a\":1}",
};

/* Replaces a number in a text with an edge value. Returns 0 if it found none, or has no room. */
static size_t replace_number(uint8_t *data, size_t size, size_t max_size, uint64_t *state)
{
	const char *value = edge_values[mck_random_below(state, MCK_COUNT(edge_values))];
	const size_t length = strlen(value);
	size_t start = mck_random_below(state, size);

	while (start < size && !isdigit(data[start]))
		start++;
	while (start > 0 && isdigit(data[start - 1]))
		start--;

	size_t end = start;

	while (end < size && isdigit(data[end]))
		end++;
	if (end == start || size - (end - start) + length > max_size)
		return 0;
	memmove(data + start + length, data + end, size - end);
	for (size_t i = 0; i < length; i++)
		data[start + i] = (uint8_t)value[i];
	return size - (end - start) + length;
}

/* Most changes to single bytes only break the JSON, which cJSON then refuses. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	uint64_t state = seed;
	const bool replaces = size > 0 && mck_random_below(&state, 3) == 0;
	const size_t new_size = replaces ? replace_number(data, size, max_size, &state) : 0;

	return new_size > 0 ? new_size : LLVMFuzzerMutate(data, size, max_size);
}
