#include "harness/privacy.h"

#include "base/text.h"

/*
 * Returns the length of the folders that @text and @path start with alike. A message may have cut
 * the path short.
 */
static size_t common_folders_length(const char *text, const char *path)
{
	char shown[PATH_MAX];
	size_t matched = 0;
	size_t at = 0;

	if (!path || path[0] != '/')
		return 0;
	mck_text_line(shown, sizeof(shown), "%s", path);
	for (; text[at] && text[at] == shown[at]; at++)
		matched = text[at] == '/' && at > 0 ? at + 1 : matched;
	if (text[at] == '\0' && shown[at] != '\0' && strchr(shown + at, '/'))
		return at;
	/* A file inside @path, which is a folder. */
	return shown[at] == '\0' && text[at] == '/' ? at + 1 : matched;
}

static size_t map_folders_length(const char *text, const struct mck_map *map)
{
	size_t longest = map ? common_folders_length(text, map->path) : 0;

	for (size_t i = 0; map && i < map->file_count; i++)
		longest = mck_max(longest, common_folders_length(text, map->files[i]->path));
	return longest;
}

static size_t known_folders_length(const struct mck_inputs *inputs, const char *text)
{
	size_t longest = common_folders_length(text, inputs->scratch_folder.text);
	const char *path;

	longest = mck_max(longest, map_folders_length(text, inputs->model));
	longest = mck_max(longest, map_folders_length(text, inputs->source));
	longest = mck_max(longest,
			  map_folders_length(text, inputs->store ? inputs->store->map : NULL));
	for (size_t i = 0; i < inputs->mirror_count; i++)
		longest = mck_max(longest, map_folders_length(text, inputs->mirrors[i]->map));
	for (size_t i = 0; i < mck_settings.known.count; i++)
		for (size_t at = 0; (path = mck_setting_path(mck_settings.known.items[i], at));
		     at++)
			longest = mck_max(longest, common_folders_length(text, path));
	return longest;
}

/* Only the filesystem can tell a space inside a name from one that ends the path. */
static size_t existing_folders_length(const char *text)
{
	size_t length = 0;

	for (const char *slash = text; (slash = strchr(slash + 1, '/'));) {
		struct mck_path folder;

		mck_text_format(folder.text, sizeof(folder.text), "%.*s", (int)(slash - text),
				text);
		if (!mck_path_is_folder(folder.text))
			break;
		length = (size_t)(slash - text) + 1;
	}
	return length;
}

/* A path that does not exist may have spaces anywhere, and so runs to the end of its clause. */
static size_t path_end(const char *text, size_t known)
{
	static const char *const ends[] = { ": ", "; ", " /", " (/", "\"" };
	const size_t word_end = known + strcspn(text + known, " ");
	size_t end = strlen(text);
	struct mck_path word;

	mck_text_format(word.text, sizeof(word.text), "%.*s", (int)word_end, text);
	if (mck_path_exists(word.text))
		return word_end;
	for (size_t i = 0; i < MCK_COUNT(ends); i++) {
		const char *found = strstr(text + known, ends[i]);

		end = found ? mck_min(end, (size_t)(found - text)) : end;
	}
	return mck_max(end, word_end);
}

static size_t length_to_hide(const struct mck_inputs *inputs, const char *text, bool cut_short)
{
	const size_t sure =
		mck_max(known_folders_length(inputs, text), existing_folders_length(text));
	const size_t end = path_end(text, sure);
	const char *slash = memrchr(text, '/', end);

	/* The message was cut inside the path, so the last name may be a folder's too. */
	if (cut_short && !strchr(slash, ' ') && text[end] == '\0')
		return end;
	return mck_max(sure, slash > text ? (size_t)(slash - text) + 1 : 0);
}

/*
 * Returns the length of the home folder's path if @text names that very folder, or else 0. Its base
 * name would give away the user's name.
 */
static size_t home_length(const char *text)
{
	const char *variable = getenv("HOME");
	const struct mck_path home = mck_path_absolute(variable ? variable : "/");
	const size_t length = strlen(home.text);

	return length > 1 && mck_text_starts(text, home.text) && strchr(" :;,)\"'", text[length]) &&
			       existing_folders_length(text) < length
		       ? length
		       : 0;
}

static bool starts_private_path(const char *text, const char *at)
{
	/* These name settings of the kernel and a server's endpoints, the same for everyone. */
	static const char *const public_roots[] = { "/proc/", "/sys/", "/v1/" };

	for (size_t i = 0; i < MCK_COUNT(public_roots); i++)
		if (mck_text_starts(at, public_roots[i]))
			return false;
	return *at == '/' && (at == text || strchr(" \"'`([<=,", at[-1]));
}

void mck_hide_folders_in(const struct mck_inputs *inputs, char *text)
{
	const bool cut_short = strlen(text) == MCK_MESSAGE_BYTES - 1;
	const struct mck_text whole = mck_text_of("%s", text);
	char *out = text;

	for (const char *at = whole.text; *at;) {
		const bool is_path = starts_private_path(whole.text, at);
		const size_t home = is_path ? home_length(at) : 0;
		const size_t folders = is_path && !home ? length_to_hide(inputs, at, cut_short) : 0;

		if (!folders)
			*out++ = (char)(home ? '~' : *at);
		at += mck_max(home + folders, 1);
	}
	*out = '\0';
}

void mck_hide_folders(const struct mck_inputs *inputs, struct mck_case_result *result)
{
	/* These texts lie in the run's own arena, so they can be edited. */
	mck_hide_folders_in(inputs, (char *)result->reason);
	for (size_t i = 0; i < result->note_count; i++)
		mck_hide_folders_in(inputs, (char *)result->notes[i].text);
}
