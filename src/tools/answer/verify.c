/* What a pass of verify has shown, in each of its forms. */
#include "base/size.h"
#include "tools/answer/answers.h"
#include "tools/answer/leads.h"

/* A mirror's counts have a param, and come after the store's own. */
static uint64_t count_of(const struct mck_case_result *result, const char *name)
{
	const struct mck_metric *metric = mck_next_metric(result, name, NULL);

	return metric && metric->value > 0 ? (uint64_t)metric->value : 0;
}

static size_t count_mirrors(const struct mck_case_result *result)
{
	size_t count = 0;

	for (const struct mck_metric *experts = NULL;
	     (experts = mck_next_metric(result, "experts", experts));)
		count += mck_params_find(&experts->params, "mirror") != NULL;
	return count;
}

static struct mck_amount counted(uint64_t count, const char *noun)
{
	return (struct mck_amount){ mck_count_text(count),
				    mck_text_of("%s%s", noun, mck_plural(count)) };
}

static const char *setting(const struct mck_brief *brief, const char *name)
{
	return mck_json_text(brief->results->settings, name);
}

/* A claim is a count, and what was shown of those things. It is empty if nothing was. */
struct claim {
	struct mck_amount subject;
	struct mck_text words;
};

static void add_mirrors(const struct mck_brief *brief, const struct mck_case_result *result,
			struct claim *claim)
{
	const size_t mirrors = count_mirrors(result);

	if (mirrors > 0)
		mck_text_add(&claim->words, ", in %s%zu mirror%s",
			     setting(brief, "store") ? "the store and in " : "", mirrors,
			     mck_plural(mirrors));
}

static struct claim claim_bytes(const struct mck_brief *brief)
{
	const struct mck_case_result *identity = mck_passed_case(brief, "verify.identity");
	const uint64_t experts = count_of(identity, "experts");
	const uint64_t others = count_of(identity, "other_tensors");
	struct claim claim = { .subject = experts ? counted(experts, "expert")
						  : counted(others, "tensor") };

	if (experts + others == 0)
		return claim;
	if (experts && others)
		claim.words = mck_text_of("and %s ",
					  mck_amount_text(counted(others, "other tensor")).text);
	mck_text_add(&claim.words, "match%s byte for byte", experts + others == 1 ? "es" : "");
	if (setting(brief, "command"))
		mck_text_add(&claim.words, ", as %s reads them", setting(brief, "command"));
	add_mirrors(brief, identity, &claim);
	return claim;
}

static struct claim claim_values(const struct mck_brief *brief)
{
	const struct mck_case_result *values = mck_passed_case(brief, "verify.values");
	const struct mck_metric *worst = mck_highest_metric(values, "relative_error");
	const struct mck_param *type = worst ? mck_params_find(&worst->params, "type") : NULL;
	const uint64_t experts = count_of(values, "experts");
	struct claim claim = { .subject = counted(experts, "expert") };

	if (experts == 0)
		return claim;
	claim.words = mck_text_of("match%s the source by value", experts == 1 ? "es" : "");
	if (!setting(brief, "converted") && setting(brief, "command"))
		mck_text_add(&claim.words, ", as %s decodes them", setting(brief, "command"));
	if (type && worst->value > 0)
		mck_text_add(&claim.words, "; the worst error is %.2g%%, in %s", 100 * worst->value,
			     type->text);
	else if (type)
		mck_text_add(&claim.words, ", with no error at all");
	return claim;
}

static struct claim claim_health(const struct mck_brief *brief)
{
	const struct mck_case_result *source = mck_passed_case(brief, "verify.source");
	const uint64_t tensors = count_of(source, "tensors");
	const uint64_t experts = count_of(source, "experts");
	const uint64_t proved = count_of(source, "proved_files");
	struct claim claim = { .subject = counted(tensors, "tensor") };

	if (tensors == 0)
		return claim;
	if (experts > 0)
		claim.words =
			mck_text_of("(%s) ", mck_amount_text(counted(experts, "expert")).text);
	mck_text_add(&claim.words, "%s whole and sound", tensors == 1 ? "is" : "are");
	if (proved > 0)
		mck_text_add(&claim.words, ", and %s %s SHA-256",
			     mck_amount_text(counted(proved, "file")).text,
			     proved == 1 ? "matches its" : "match their");
	return claim;
}

static struct claim claim_hashes(const struct mck_brief *brief)
{
	const struct mck_case_result *hash = mck_passed_case(brief, "verify.hash");
	const uint64_t experts = count_of(hash, "experts");
	struct claim claim = { .subject = counted(experts, "expert") };

	if (experts == 0)
		return claim;
	claim.words = mck_text_of("match%s the store's own hashes", experts == 1 ? "es" : "");
	add_mirrors(brief, hash, &claim);
	if (!mck_passed_in_run(brief, "verify.identity"))
		mck_text_add(&claim.words, "; no checkpoint was compared");
	return claim;
}

/* The strongest claim leads. A conversion's matters so much that it is told in any event. */
static void tell_claims(struct mck_brief *brief)
{
	enum { BYTES, VALUES, HEALTH, HASHES, CLAIMS };
	const struct claim claims[CLAIMS] = { [BYTES] = claim_bytes(brief),
					      [VALUES] = claim_values(brief),
					      [HEALTH] = claim_health(brief),
					      [HASHES] = claim_hashes(brief) };

	for (size_t i = 0; i < CLAIMS && !brief->words.text[0]; i++) {
		if (!claims[i].words.text[0])
			continue;
		brief->figure = claims[i].subject;
		brief->words = claims[i].words;
	}
	if (claims[BYTES].words.text[0] && claims[VALUES].words.text[0])
		mck_brief_remark(brief, "the conversion's %s %s",
				 mck_amount_text(claims[VALUES].subject).text,
				 claims[VALUES].words.text);
}

static void tell_share(struct mck_brief *brief)
{
	brief->words = mck_text_of("only %s: no fault in its share",
				   mck_run_part_name(brief->results->part).text);
}

static void tell_speed(struct mck_brief *brief)
{
	for (const struct mck_case_result *result = NULL;
	     (result = mck_brief_next_case(brief, result));) {
		const struct mck_metric *speed = mck_next_metric(result, "throughput", NULL);

		if (!speed)
			continue;
		mck_text_add(&brief->words, ", at %s", mck_amount_text(mck_amount_of(speed)).text);
		return;
	}
}

static void remark_on_settings(struct mck_brief *brief)
{
	static const char *const leniencies[] = { "allow-zero", "allow-nan", "allow-duplicates" };
	const cJSON *settings = brief->results->settings;
	struct mck_text layers = { "" };
	struct mck_text given = { "" };
	const cJSON *range;

	cJSON_ArrayForEach(range, mck_json_get(settings, "layers"))
		if (cJSON_IsString(range))
			mck_text_add(&layers, "%s%s", layers.text[0] ? "," : "",
				     range->valuestring);
	if (layers.text[0])
		mck_brief_remark(brief, "--layers limited the checks to %s", layers.text);
	for (size_t i = 0; i < MCK_COUNT(leniencies); i++)
		if (cJSON_IsTrue(mck_json_get(settings, leniencies[i])))
			mck_text_add(&given, " --%s", leniencies[i]);
	if (given.text[0])
		mck_brief_remark(brief, "the checks were relaxed by%s", given.text);
	mck_remark_if_synthetic(brief);
}

/* What did match is no answer while anything fails. */
static void sum_up(struct mck_brief *brief)
{
	if (brief->status != MCK_STATUS_PASS)
		return;
	if (brief->results->part.count > 0)
		tell_share(brief);
	else
		tell_claims(brief);
	if (brief->figure.number.text[0])
		tell_speed(brief);
	remark_on_settings(brief);
}

const struct mck_answer mck_verify_answer = { .title = "Weights",
					      .sum_up = sum_up,
					      .all_notes_of = MCK_WORDS("verify") };
