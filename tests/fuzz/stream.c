/* A server's stream of events. How the network cuts it into pieces must change nothing. */
#include <math.h>

#include "bench/serve/stream.h"
#include "fuzz/files.h"

enum { MAX_TOKENS = 4 };

static void read_in_pieces(struct mck_stream *stream, struct fuzz_bytes body, size_t piece_bytes)
{
	mck_stream_start(stream, MAX_TOKENS, 0);
	for (size_t at = 0; at < body.length; at += piece_bytes)
		mck_stream_feed(stream, body.at + at, mck_min(piece_bytes, body.length - at), 1);
	mck_stream_end(stream, 1);
}

static void require_same(const struct mck_stream *whole, const struct mck_stream *cut)
{
	FUZZ_REQUIRE(strcmp(whole->error.message, cut->error.message) == 0);
	FUZZ_REQUIRE(whole->event_count == cut->event_count);
	FUZZ_REQUIRE(whole->token_count == cut->token_count);
	for (size_t i = 0; i < whole->token_count; i++)
		FUZZ_REQUIRE(whole->tokens[i].text_hash == cut->tokens[i].text_hash);
}

static bool run(struct fuzz_bytes body)
{
	struct mck_stream whole;
	struct mck_stream cut;

	read_in_pieces(&whole, body, body.length);
	read_in_pieces(&cut, body, 1 + body.length % 61);
	require_same(&whole, &cut);

	const bool accepted = !mck_stream_failed(&whole);

	if (accepted) {
		const double early_tokens = mck_stream_tokens_by_first_text(&whole);

		FUZZ_REQUIRE(isfinite(early_tokens) && early_tokens >= 1);
		FUZZ_REQUIRE(whole.empty_chunks.before_text <= whole.event_count);
	} else {
		fuzz_require_message(whole.error.message);
	}
	mck_stream_free(&whole);
	mck_stream_free(&cut);
	return accepted;
}

static void make_seeds(fuzz_seed_fn *take)
{
	/* The parser passes over the lines of HTTP, as it does any field that it does not know. */
	fuzz_each_fixture("serve/chat-stream-usage.http", fuzz_seed_file, take);
	fuzz_each_fixture("fuzz/stream/*", fuzz_seed_file, take);
}

const struct fuzz_target fuzz_stream = {
	.name = "stream",
	.make_seeds = make_seeds,
	.run = run,
};
