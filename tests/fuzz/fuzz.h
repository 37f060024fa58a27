/* What a fuzz target is. libfuzzer.c fuzzes one, and replay.c runs the seeds of all as tests. */
#ifndef MCK_FUZZ_FUZZ_H
#define MCK_FUZZ_FUZZ_H

#include "base/path.h"
#include "base/text.h"

struct fuzz_bytes {
	const char *at;
	size_t length;
};

/* Takes a sound input, which the target must accept. @name says where it is from. */
typedef void fuzz_seed_fn(const char *name, struct fuzz_bytes seed);

struct fuzz_target {
	const char *name;
	/* Runs once, before any seed is made or any input is run. May be NULL. */
	void (*prepare)(void);
	void (*make_seeds)(fuzz_seed_fn *take);
	/* Returns whether moecheck accepted the input, and aborts if a property does not hold. */
	bool (*run)(struct fuzz_bytes input);
};

#define FUZZ_TARGETS(EACH)                                                                         \
	EACH(safetensors)                                                                          \
	EACH(gguf)                                                                                 \
	EACH(view)                                                                                 \
	EACH(config)                                                                               \
	EACH(native)                                                                               \
	EACH(picchioflat)                                                                          \
	EACH(description)                                                                          \
	EACH(trace)                                                                                \
	EACH(results)                                                                              \
	EACH(stream)                                                                               \
	EACH(part)

#define FUZZ_DECLARE(name) extern const struct fuzz_target fuzz_##name;
FUZZ_TARGETS(FUZZ_DECLARE)

#define FUZZ_LIST(name) &fuzz_##name,
static const struct fuzz_target *const fuzz_targets[] = { FUZZ_TARGETS(FUZZ_LIST) };

/* The driver sets these: an empty folder for the target's files, and fixtures/. */
extern struct mck_path fuzz_scratch;
extern struct mck_path fuzz_fixtures;

/* For the calls under test to report to. */
extern struct mck_error fuzz_err;

_Noreturn void fuzz_abort(const char *what, const char *file, int line);
#define FUZZ_REQUIRE(property) ((property) ? (void)0 : fuzz_abort(#property, __FILE__, __LINE__))
#define FUZZ_OK(call) FUZZ_REQUIRE((call) >= 0)

/* A message for the user is one line of printable text. */
void fuzz_require_message(const char *message);
/* Returns whether a call on an input succeeded. A refusal must have left a message in fuzz_err. */
bool fuzz_accepted(int code);

#endif
