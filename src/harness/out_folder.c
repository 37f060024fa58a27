#include "harness/out_folder.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include "io/output.h"
#include "results/documents.h"

static int held_folder = -1;
/* These are the suites of the program that took the folder. */
static mck_suites known_suites;

/* results.json is last: once it is there, so are the others. */
static const struct document {
	const char *name;
	const char *marks[3];
	/* NULL for the report, which the program writes if it can. */
	void (*write)(const struct mck_results *results, FILE *out);
} DOCUMENTS[] = {
	{ "junit.xml", { MCK_MARK_JUNIT, MCK_MARK_EMPTY }, mck_results_junit },
	{ "summary.md", { MCK_MARK_MARKDOWN, MCK_MARK_EMPTY }, mck_results_markdown },
	{ "report.html", { MCK_MARK_HTML, MCK_MARK_EMPTY }, NULL },
	{ "results.json", { MCK_MARK_RESULTS, MCK_MARK_EMPTY }, mck_results_json },
};

void mck_out_folder_release(void)
{
	if (held_folder >= 0)
		close(held_folder);
	held_folder = -1;
}

/* A child that outlives a killed run for a moment must not keep the next run out. */
static void release_in_children(void)
{
	pthread_atfork(NULL, NULL, mck_out_folder_release);
}

static int hold(const char *folder, struct mck_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, release_in_children);
	held_folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (held_folder < 0)
		return mck_fail_errno(err, "%s", folder);
	/* Where a filesystem has no locks, the run that ends last finds the other's files. */
	if (flock(held_folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return 0;
	mck_out_folder_release();
	return mck_fail(err, -EBUSY,
			"%s: another run is writing its results here; wait for it, or choose "
			"another --out",
			folder);
}

static bool is_link(const char *path)
{
	char first;

	return readlink(path, &first, 1) >= 0;
}

/*
 * Another program's file stays for now: with --force it goes once the inputs are known. What a link
 * leads to may be another folder's results, and is never removed.
 */
static int remove_if_ours(const struct mck_inputs *inputs, const char *name,
			  const char *const *marks, bool links_too, struct mck_error *err)
{
	const struct mck_path path = mck_path_join(mck_settings.out, name);
	struct mck_destination destination = mck_inputs_destination(inputs, path.text, marks);
	struct mck_target target;
	struct mck_error foreign;

	destination.force = false;
	if (mck_destination_check(&destination, &target, &foreign) < 0 || !target.replaces ||
	    (is_link(path.text) && !links_too))
		return 0;
	return unlink(path.text) < 0 && errno != ENOENT
		       ? mck_fail_errno(err, "cannot remove the earlier %s", path.text)
		       : 0;
}

int mck_out_folder_take(const struct mck_program *program, const struct mck_inputs *inputs,
			struct mck_error *err)
{
	const char *folder = mck_settings.out;
	int code = 0;

	known_suites = program->suites;
	if (!folder || !mck_path_is_folder(folder))
		return 0;
	MCK_TRY(hold(folder, err));

	const bool had_results = mck_path_exists(mck_path_join(folder, "results.json").text);

	/* Goes on after a failure, so that no earlier verdict stays. */
	for (size_t i = MCK_COUNT(DOCUMENTS); i-- > 0;) {
		const int own =
			remove_if_ours(inputs, DOCUMENTS[i].name, DOCUMENTS[i].marks, false, err);

		code = own < 0 ? own : code;
	}
	for (mck_suites suite = program->suites; had_results && *suite; suite++)
		for (const struct mck_suite_file *file = (*suite)->files;
		     code == 0 && file && file->name; file++)
			code = remove_if_ours(inputs, file->name, file->marks, false, err);
	return code;
}

void mck_out_folder_remove_stale_links(const struct mck_inputs *inputs)
{
	struct mck_error ignored;

	for (size_t i = 0; held_folder >= 0 && i < MCK_COUNT(DOCUMENTS); i++)
		if (is_link(mck_path_join(mck_settings.out, DOCUMENTS[i].name).text))
			remove_if_ours(inputs, DOCUMENTS[i].name, DOCUMENTS[i].marks, true,
				       &ignored);
}

static bool is_name_of_output(const char *name)
{
	for (size_t i = 0; i < MCK_COUNT(DOCUMENTS); i++)
		if (strcmp(name, DOCUMENTS[i].name) == 0)
			return true;
	for (mck_suites suite = known_suites; suite && *suite; suite++)
		for (const struct mck_suite_file *file = (*suite)->files; file && file->name;
		     file++)
			if (strcmp(name, file->name) == 0)
				return true;
	return false;
}

bool mck_out_folder_claims(const char *path)
{
	return is_name_of_output(mck_path_base(path)) &&
	       mck_path_same_file(mck_path_folder(path).text, mck_settings.out);
}

int mck_out_folder_check(const struct mck_program *program, const struct mck_inputs *inputs,
			 struct mck_error *err)
{
	for (size_t i = 0; i < MCK_COUNT(DOCUMENTS); i++) {
		const struct mck_path path = mck_path_join(mck_settings.out, DOCUMENTS[i].name);
		const struct mck_destination destination =
			mck_inputs_destination(inputs, path.text, DOCUMENTS[i].marks);
		struct mck_target target;

		if (DOCUMENTS[i].write || program->write_report)
			MCK_TRY(mck_destination_check(&destination, &target, err));
	}
	return 0;
}

static int write_document(const struct mck_program *program, const struct mck_inputs *inputs,
			  const struct mck_results *results, const struct document *document,
			  struct mck_error *err)
{
	const struct mck_path path = mck_path_join(mck_settings.out, document->name);
	/*
	 * This run removed earlier results unless a link leads to them. Any other file that is
	 * there now belongs to a concurrent run, so no marks allow replacing it.
	 */
	const struct mck_destination destination = mck_inputs_destination(
		inputs, path.text, is_link(path.text) ? document->marks : NULL);
	struct mck_buffer text;

	MCK_TRY(mck_buffer_open(&text, err));

	int code = 0;

	if (document->write)
		document->write(results, text.stream);
	else if (program->write_report)
		code = program->write_report(results, program->suites, text.stream, err);
	MCK_TRY(mck_buffer_close(&text, err));
	if (code == 0)
		code = mck_output_whole(&destination, text.bytes, text.length, err);
	free(text.bytes);
	return code;
}

int mck_out_folder_write(const struct mck_program *program, const struct mck_inputs *inputs,
			 const struct mck_results *results, struct mck_error *err)
{
	for (size_t i = 0; i < MCK_COUNT(DOCUMENTS); i++) {
		const int code =
			DOCUMENTS[i].write || program->write_report
				? write_document(program, inputs, results, &DOCUMENTS[i], err)
				: 0;
		struct mck_error ignored;

		while (code < 0 && i-- > 0)
			remove_if_ours(inputs, DOCUMENTS[i].name, DOCUMENTS[i].marks, false,
				       &ignored);
		MCK_TRY(code);
	}
	return 0;
}
