#include "fuzz/fuzz.h"

struct mck_path fuzz_scratch;
struct mck_path fuzz_fixtures;
struct mck_error fuzz_err;

void fuzz_abort(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\nThe last error was: %s\n", file, line, what,
		fuzz_err.message);
	abort();
}

void fuzz_require_message(const char *message)
{
	const size_t length = strlen(message);

	FUZZ_REQUIRE(length > 0);
	FUZZ_REQUIRE(!strpbrk(message, "\r\n\033"));
	FUZZ_REQUIRE(mck_text_valid_utf8(message, length) == length);
}

bool fuzz_accepted(int code)
{
	if (code < 0) {
		fuzz_require_message(fuzz_err.message);
		/* An input is small, so its numbers have been trusted if memory ran out. */
		FUZZ_REQUIRE(code != -ENOMEM);
	}
	/* Otherwise the next refusal could pass with this one's message. */
	fuzz_err.message[0] = '\0';
	return code >= 0;
}
