#include "harness/console.h"

#include <unistd.h>

#include "base/path.h"
#include "base/size.h"
#include "base/text.h"

#define SECOND_NS UINT64_C(1000000000)
enum { BAR_WIDTH = 20 };

static bool is_terminal(int fd)
{
	const char *kind = getenv("TERM");

	return isatty(fd) && !(kind && strcmp(kind, "dumb") == 0);
}

void mck_console_clear(void)
{
	if (is_terminal(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

void mck_say(const char *format, ...)
{
	char line[2 * MCK_MESSAGE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	mck_text_vline(line, sizeof(line), format, arguments);
	va_end(arguments);
	mck_console_clear();
	fprintf(stderr, "moecheck: %s\n", line);
}

enum mck_exit mck_give_up(const struct mck_error *err)
{
	mck_say("%s", err->message);
	return MCK_EXIT_CANNOT_RUN;
}

FILE *mck_summary_stream(const char *output)
{
	return mck_path_same_file(output, "/proc/self/fd/1") ? stderr : stdout;
}

static void draw(const struct mck_progress *progress, uint64_t now, bool terminal)
{
	const uint64_t total = mck_max(progress->total_bytes, 1);
	const uint64_t done = mck_min(progress->done_bytes, total);
	const double rate = mck_mb_per_s(done, now - progress->started_ns);
	char line[160];

	mck_text_format(line, sizeof(line), "%s of %s, %.0f MB/s", mck_size_text(done).text,
			mck_size_text(total).text, rate);
	if (done > 0) {
		const uint64_t left = (uint64_t)((double)(total - done) / (rate * 1e6) + 0.5);

		mck_text_append(line, sizeof(line), ", %" PRIu64 ":%02" PRIu64 " left", left / 60,
				left % 60);
	}

	/* Work of unknown length shows only that it goes on. */
	if (progress->total_bytes == 0)
		mck_text_format(line, sizeof(line), "%" PRIu64 " s",
				(now - progress->started_ns) / SECOND_NS);
	const int filled = (int)(BAR_WIDTH * (double)done / (double)total);

	/* With line wrapping off, so that a narrow window does not scroll. */
	if (terminal)
		fprintf(stderr, "\r\033[?7l%s [%.*s%*s] %s\033[K\033[?7h", progress->task, filled,
			"####################", BAR_WIDTH - filled, "", line);
	else
		fprintf(stderr, "moecheck: %s: %s\n", progress->task, line);
}

void mck_console_progress(struct mck_progress *progress)
{
	static _Atomic uint64_t next_look_ns;
	static _Atomic uint64_t last_line_ns;
	static _Atomic pid_t last_caller;
	const uint64_t now = mck_now_ns();
	uint64_t due = next_look_ns;

	/* Reader threads call this during timed reads, so all but one return at once. */
	if (now < due || !atomic_compare_exchange_strong(&next_look_ns, &due, now + SECOND_NS / 5))
		return;
	/* A case inherits the runner's last_line_ns, which would make a line due at once. */
	if (atomic_exchange(&last_caller, getpid()) != getpid())
		last_line_ns = now;
	if (is_terminal(STDERR_FILENO)) {
		draw(progress, now, true);
	} else if (now - last_line_ns >= 10 * SECOND_NS &&
		   now - progress->started_ns >= SECOND_NS) {
		last_line_ns = now;
		draw(progress, now, false);
	}
}

void mck_console_status(const struct mck_results *results, enum mck_status status)
{
	static const char *const words[] = {
		[MCK_STATUS_FAIL] = "FAIL", [MCK_STATUS_PASS] = "PASS", [MCK_STATUS_SKIP] = "SKIP"
	};
	static const int colours[] = {
		[MCK_STATUS_FAIL] = 31, [MCK_STATUS_PASS] = 32, [MCK_STATUS_SKIP] = 33
	};
	const bool is_partial = status == MCK_STATUS_PASS && results->part.count > 0;
	const char *word = is_partial ? "PART" : words[status];

	if (is_terminal(STDOUT_FILENO) && !getenv("NO_COLOR"))
		printf("\033[1;%dm%s\033[0m", colours[is_partial ? MCK_STATUS_SKIP : status], word);
	else
		fputs(word, stdout);
}

void mck_print_wrapped(const char *text, struct mck_margins margins, FILE *out)
{
	size_t column = margins.start;

	while (column + strlen(text) > margins.width) {
		const size_t room = margins.width - mck_min(column, margins.width);
		const char *space = memrchr(text, ' ', room + 1);
		const size_t length = space ? (size_t)(space - text) : strcspn(text, " ");
		const char *rest = text + length + strspn(text + length, " ");

		if (!rest[0])
			break;
		fprintf(out, "%.*s\n%*s", (int)length, text, (int)margins.indent, "");
		text = rest;
		column = margins.indent;
	}
	fprintf(out, "%s\n", text);
}
