#include "verify/faults.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_ROLES = 8, MOST_LAYER_RANGES = 6 };

/* The faults of one check that have one cause. */
struct mck_cause {
	enum mck_check check;
	const char *name;
	uint64_t count;
	struct mck_text first;
	const char *roles[MOST_ROLES];
	size_t role_count;
	uint8_t layer_bits[MCK_MAX_LAYERS / 8];
	bool outside_layers;
};

static int open_list(struct mck_faults *faults, struct mck_error *err)
{
	MCK_TRY(mck_output_create(&faults->output, faults->destination, err));

	const int fd = fcntl(faults->output.fd, F_DUPFD_CLOEXEC, 0);

	faults->list.out = fd < 0 ? NULL : fdopen(fd, "w");
	if (!faults->list.out) {
		const int code = mck_fail_errno(err, "%s", faults->destination->path);

		if (fd >= 0)
			close(fd);
		mck_output_close(&faults->output);
		return code;
	}
	mck_json_begin_object(&faults->list, NULL);
	mck_json_put_whole(&faults->list, "moecheck_faults", 1);
	mck_json_begin_list(&faults->list, "faults");
	return 0;
}

static int publish_list(struct mck_faults *faults, struct mck_error *err)
{
	FILE *out = faults->list.out;

	mck_json_end(&faults->list);
	mck_json_end(&faults->list);

	int code = fflush(out) != 0 || ferror(out)
			   ? mck_fail_errno(err, "%s", faults->destination->path)
			   : mck_output_finish(&faults->output, (uint64_t)ftello(out), err);

	fclose(out);
	if (code == 0)
		code = mck_output_publish(&faults->output, err);
	mck_output_close(&faults->output);
	return code;
}

static struct mck_fault with_layer(struct mck_fault fault)
{
	if (fault.expert) {
		fault.stack = fault.expert->stack;
		fault.layer = fault.expert->layer;
	}
	return fault;
}

static void put_if_known(struct mck_json_writer *json, const char *key, const char *text)
{
	if (text && text[0])
		mck_json_put_text(json, key, text);
}

const char *mck_case_of_check(enum mck_check check)
{
	static const char *const cases[MCK_CHECK_COUNT] = {
		[MCK_CHECK_IDENTITY] = "verify.identity",
		[MCK_CHECK_HASH] = "verify.hash",
		[MCK_CHECK_ALIGNMENT] = "verify.alignment",
		[MCK_CHECK_COVERAGE] = "verify.coverage",
		[MCK_CHECK_SOURCE] = "verify.source",
	};

	return cases[check];
}

void mck_faults_list(struct mck_faults *faults, struct mck_fault fault)
{
	struct mck_faults *lister = faults->of_store ? faults->of_store : faults;
	struct mck_json_writer *json = &lister->list;

	if (lister->destination && !json->out && !lister->list_failed)
		lister->list_failed = open_list(lister, &lister->list_error) < 0;
	if (!json->out)
		return;
	fault = with_layer(fault);
	mck_json_new_line(json);
	mck_json_begin_object(json, NULL);
	mck_json_put_text(json, "case", mck_case_of_check(fault.check));
	mck_json_put_text(json, "cause", fault.cause);
	if (faults->mirror > 0)
		mck_json_put_whole(json, "mirror", faults->mirror);
	put_if_known(json, "stack", fault.stack);
	if (fault.stack)
		mck_json_put_whole(json, "layer", fault.layer);
	if (fault.expert)
		mck_json_put_whole(json, "expert", fault.expert->number);
	put_if_known(json, "role", fault.role);
	put_if_known(json, "tensor", fault.tensor);
	if (fault.file) {
		mck_json_put_text(json, "file", mck_path_base(fault.file->path));
		mck_json_put_whole(json, "offset", fault.offset);
	}
	put_if_known(json, "detail", fault.detail);
	mck_json_end(json);
}

/* Returns NULL if memory runs out. */
static struct mck_cause *cause_of(struct mck_faults *faults, const struct mck_fault *fault)
{
	for (size_t i = 0; i < faults->cause_count; i++)
		if (faults->causes[i].check == fault->check &&
		    strcmp(faults->causes[i].name, fault->cause) == 0)
			return &faults->causes[i];

	struct mck_cause *cause = MCK_PUSH(faults->causes, faults->cause_count);

	if (cause) {
		cause->check = fault->check;
		cause->name = fault->cause;
	}
	return cause;
}

static void add_role(struct mck_cause *cause, const char *role)
{
	for (size_t i = 0; role && i < cause->role_count; i++)
		if (strcmp(cause->roles[i], role) == 0)
			return;
	if (role && cause->role_count < MOST_ROLES)
		cause->roles[cause->role_count++] = role;
}

void mck_faults_add(struct mck_faults *faults, struct mck_fault fault, const char *format, ...)
{
	struct mck_cause *cause = cause_of(faults, &fault);
	struct mck_text sentence;
	va_list arguments;

	mck_faults_list(faults, fault);
	if (!cause || cause->count == 0) {
		va_start(arguments, format);
		mck_text_vline(sentence.text, sizeof(sentence.text), format, arguments);
		va_end(arguments);
		if (!cause) {
			mck_fault(faults->findings, fault.check, "%s", sentence.text);
			return;
		}
		cause->first = sentence;
	}
	cause->count++;
	add_role(cause, fault.role);
	fault = with_layer(fault);
	if (fault.stack)
		cause->layer_bits[fault.layer / 8] |= (uint8_t)(1 << fault.layer % 8);
	else
		cause->outside_layers = true;
}

bool mck_faults_any(const struct mck_faults *faults, enum mck_check check)
{
	for (size_t i = 0; i < faults->cause_count; i++)
		if (faults->causes[i].check == check)
			return true;
	return faults->findings->of[check].fault_count > 0;
}

/* What goes before item @position of @count in a list such as "a, b and c". */
static const char *separator(size_t position, size_t count)
{
	return position == 0 ? "" : position + 1 < count ? ", " : " and ";
}

static bool has_layer(const struct mck_cause *cause, uint32_t layer)
{
	return layer < MCK_MAX_LAYERS && cause->layer_bits[layer / 8] >> layer % 8 & 1;
}

/* "layer 3", "layers 0-11, 20 and 21", or nothing. */
static struct mck_text name_layers(const struct mck_cause *cause)
{
	struct {
		uint32_t first, last;
	} ranges[MOST_LAYER_RANGES];
	struct mck_text text = { "" };
	size_t count = 0;
	uint32_t unnamed = 0;

	for (uint32_t layer = 0; layer < MCK_MAX_LAYERS; layer++) {
		if (!has_layer(cause, layer))
			continue;
		if (count == MOST_LAYER_RANGES) {
			unnamed++;
			continue;
		}
		ranges[count].first = layer;
		/* Two neighbours read better as a pair than as a range. */
		if (has_layer(cause, layer + 1) && has_layer(cause, layer + 2))
			while (has_layer(cause, layer + 1))
				layer++;
		ranges[count++].last = layer;
	}
	if (count > 0)
		text = mck_text_of("layer%s ",
				   ranges[0].first == ranges[count - 1].last ? "" : "s");
	for (size_t i = 0; i < count; i++) {
		mck_text_add(&text, "%s%" PRIu32, separator(i, count + (unnamed > 0)),
			     ranges[i].first);
		if (ranges[i].last > ranges[i].first)
			mck_text_add(&text, "-%" PRIu32, ranges[i].last);
	}
	if (unnamed > 0)
		mck_text_add(&text, " and %" PRIu32 " more", unnamed);
	return text;
}

/* ", in gate and up of layers 3 and 4", or nothing. */
static struct mck_text name_places(const struct mck_cause *cause)
{
	const struct mck_text layers = name_layers(cause);
	struct mck_text text =
		mck_text_of("%s", cause->role_count || layers.text[0] ? ", in " : "");

	for (size_t i = 0; i < cause->role_count; i++)
		mck_text_add(&text, "%s%s", separator(i, cause->role_count), cause->roles[i]);
	if (layers.text[0])
		mck_text_add(&text, "%s%s%s", cause->role_count ? " of " : "", layers.text,
			     cause->outside_layers ? ", and outside the layers" : "");
	return text;
}

static void tell_more(struct mck_fault_summary *summary, struct mck_text line)
{
	if (summary->more_count < MCK_COUNT(summary->more))
		summary->more[summary->more_count++] = line;
}

/* The first place of all ends the summary, unless that would cut it short. */
static void tell_place(struct mck_fault_summary *summary, bool is_first, const char *place)
{
	static const char lead[] = "; first: ";

	if (is_first &&
	    strlen(summary->headline.text) + sizeof(lead) + strlen(place) <= MCK_MESSAGE_BYTES)
		mck_text_add(&summary->headline, "%s%s", lead, place);
	else
		tell_more(summary, mck_text_of("%s", place));
}

static void tell_widely(const struct mck_faults *faults, enum mck_check check, uint64_t total,
			struct mck_fault_summary *summary)
{
	const struct mck_finding *finding = &faults->findings->of[check];
	const struct mck_faults *lister = faults->of_store ? faults->of_store : faults;
	size_t told = 0;

	for (size_t i = 0; i < faults->cause_count; i++) {
		const struct mck_cause *cause = &faults->causes[i];

		if (cause->check == check && cause->count == total)
			mck_text_add(&summary->headline, "%s: %s", name_places(cause).text,
				     cause->name);
		else if (cause->check == check)
			mck_text_add(&summary->headline, "%s %s (%" PRIu64 "%s)",
				     told++ ? ";" : ":", cause->name, cause->count,
				     name_places(cause).text);
	}
	told = 0;
	for (size_t i = 0; i < mck_min(finding->fault_count, MCK_MAX_PLACES); i++)
		tell_place(summary, told++ == 0, finding->first_faults[i].text);
	for (size_t i = 0; i < faults->cause_count; i++)
		if (faults->causes[i].check == check)
			tell_place(summary, told++ == 0, faults->causes[i].first.text);
	if (lister->list_failed)
		tell_more(summary, mck_text_of("the list of every place was not written: %s",
					       lister->list_error.message));
	else if (lister->destination && total > told && total > finding->fault_count)
		tell_more(summary, mck_text_of("every place is in %s, in the out folder",
					       mck_path_base(lister->destination->path)));
}

static void tell(const struct mck_faults *faults, enum mck_check check, const char *count,
		 struct mck_fault_summary *summary)
{
	struct mck_finding *finding = &faults->findings->of[check];
	uint64_t total = finding->fault_count;

	for (size_t i = 0; i < faults->cause_count; i++)
		total += faults->causes[i].check == check ? faults->causes[i].count : 0;
	if (total > 1) {
		summary->headline =
			count ? mck_text_of("%s", count) : mck_text_of("%" PRIu64 " faults", total);
		tell_widely(faults, check, total, summary);
	}
	for (size_t i = 0; i < faults->cause_count; i++)
		if (faults->causes[i].check == check)
			mck_fault(faults->findings, check, "%s", faults->causes[i].first.text);
	finding->fault_count = total;
	if (total == 1)
		summary->headline = mck_text_of("%s%s%s", count ? count : "", count ? ": " : "",
						finding->first_faults[0].text);
}

void mck_faults_close(struct mck_faults *faults, const char *const counts[MCK_CHECK_COUNT],
		      struct mck_fault_summary summaries[MCK_CHECK_COUNT])
{
	if (faults->list.out)
		faults->list_failed = publish_list(faults, &faults->list_error) < 0;
	for (enum mck_check check = 0; check < MCK_CHECK_COUNT; check++)
		tell(faults, check, counts[check], &summaries[check]);
	free(faults->causes);
}
