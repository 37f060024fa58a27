/* A real server must run from disk within its memory limit. All cases judge one run of it. */
#include "suites/suites.h"

#include <signal.h>

#include "base/size.h"
#include "base/text.h"
#include "bench/serve/out_files.h"
#include "bench/serve/session.h"
#include "harness/case.h"
#include "harness/console.h"
#include "pipeline/limits.h"
#include "results/table.h"
#include "support/geometry.h"
#include "support/memory_limit.h"

/* A smaller model cannot be told from the server's other memory. */
#define SMALLEST_DETECTABLE_COPY (256 * MCK_MIB)
#define NO_SERVED_MODEL "the server's weights are not known; name them with --model"

/* How many groups of built-in prompts are sent at each concurrency, by --effort. */
enum { QUICK_GROUPS = 4, FULL_GROUPS = 12 };

/* With fewer looks at the server's threads, a share could be out by more than 20 points. */
enum { LEAST_LOOKS = 25 };

static struct {
	const char *url;
	uint64_t pid;
	uint64_t reclaim_ms;
	struct mck_words backed;
	const char *served_model;
	const char *request;
	const char *prompts;
	uint64_t repeats;
	uint64_t max_tokens;
	double temperature;
	struct mck_numbers concurrency;
	uint64_t context_tokens;
} options;

static const struct mck_setting settings[] = {
	{ "url", "URL", MCK_SETTING_TEXT, &options.url,
	  .help = "The OpenAI-compatible server that the serve suite measures. Its key, if it "
		  "needs one, is in OPENAI_API_KEY.",
	  .is_private = true },
	{ "pid", "N", MCK_SETTING_NUMBER, &options.pid,
	  .help = "A running server to observe, without controlling it.", .min = 1,
	  .max = INT32_MAX, .is_private = true },
	{ "reclaim-ms", "N", MCK_SETTING_NUMBER, &options.reclaim_ms,
	  .help = "Evict the server's files this often, for engines that release their own "
		  "mappings.",
	  .min = 1, .max = 3600000 },
	{ "backed", "FILE", MCK_SETTING_INPUTS, &options.backed,
	  .help = "Another file that the server must use from a disk, such as a KV cache. May be "
		  "given several times.",
	  .needs_case = "serve.backing" },
	{ "served-model", "NAME", MCK_SETTING_TEXT, &options.served_model,
	  .help = "The model's name in the API. Needed where /v1/models lists several." },
	{ "request", "JSON", MCK_SETTING_JSON, &options.request,
	  .help = "An object of fields to add to each request, to change in it or, with null, to "
		  "drop from it.",
	  .is_private = true },
	{ "prompts", "FILE", MCK_SETTING_INPUT, &options.prompts,
	  .help = "Prompts, one a line or as JSON Lines. Default: a built-in set in several "
		  "languages." },
	{ "repeats", "N", MCK_SETTING_NUMBER, &options.repeats,
	  .help = "How often each prompt is sent. The first time it is new, and then repeated.",
	  .default_text = "2", .min = 1, .max = 1000 },
	{ "max-tokens", "N", MCK_SETTING_NUMBER, &options.max_tokens,
	  .help = "The length of each answer.", .default_text = "64", .min = 1, .max = 1000000 },
	{ "temperature", "T", MCK_SETTING_DECIMAL, &options.temperature,
	  .help = "Of sampling. At 0 a model may repeat itself, and so read fewer experts.",
	  .default_text = "1", .max = 100 },
	{ "concurrency", "N,...", MCK_SETTING_NUMBERS, &options.concurrency,
	  .help = "Requests in flight.", .default_text = "1", .min = 1, .max = 256 },
	{ "context", "N", MCK_SETTING_NUMBER, &options.context_tokens,
	  .help = "Pad each prompt to about this many tokens.", .default_text = "0",
	  .max = 2000000 },
	{ 0 },
};

/* The parent makes these from the settings, so that a bad one is refused before any case runs. */
static struct mck_client client;
static struct mck_prompts prompts;
static cJSON *request_changes;

static uint64_t built_in_groups(void)
{
	return mck_effort_is_full() ? FULL_GROUPS : QUICK_GROUPS;
}

static struct mck_launch describe_launch(void)
{
	return (struct mck_launch){
		.command = mck_settings.command,
		.env = mck_settings.command_env,
		.folder = mck_settings.command_folder,
		.log_path = mck_path_join(mck_settings.out, MCK_SERVER_LOG),
		.log_heading = MCK_SERVER_LOG_HEADING,
		.memory_limit = mck_memory_limit,
	};
}

static struct mck_load describe_load(void)
{
	const char *profile_name = mck_json_text(mck_settings.profile.json, "name");

	return (struct mck_load){
		.client = &client,
		.prompts = &prompts,
		.model_name = options.served_model,
		.changes = request_changes,
		.concurrencies = &options.concurrency,
		.groups_per_concurrency = prompts.built_in ? built_in_groups() : 0,
		.repeats = options.repeats,
		.max_tokens = options.max_tokens,
		.temperature = options.temperature,
		.seed = mck_settings.seed,
		.log.config_label = profile_name ? profile_name : "moecheck",
		.log.workload = prompts.built_in ? "built-in" : "prompts file",
		.log.target_context = options.context_tokens,
		.progress = mck_progress(),
	};
}

static int check_settings(struct mck_error *err)
{
	const struct mck_launch launch = describe_launch();

	if (!options.url && (mck_settings.command || options.pid || options.backed.count))
		return mck_fail(err, -EINVAL, "--url is needed, to say where the server listens");
	if (mck_settings.command && options.pid)
		return mck_fail(err, -EINVAL,
				"--pid: observes a running server, so it cannot go with a command");
	if (options.reclaim_ms && !mck_settings.command)
		return mck_fail(err, -EINVAL,
				"--reclaim-ms: files are evicted only under a server that moecheck "
				"starts, with -- COMMAND");
	if (options.pid && kill((pid_t)options.pid, 0) < 0 && errno == ESRCH)
		return mck_fail(err, -ESRCH, "--pid: there is no process %" PRIu64, options.pid);
	for (size_t i = 0; i < options.backed.count; i++)
		if (mck_path_is_folder(options.backed.items[i]))
			return mck_fail(err, -EISDIR, "--backed: %s is a folder; name each file",
					options.backed.items[i]);
	return launch.command ? mck_launch_check(&launch, err) : 0;
}

/* A limit requires serve.memory, unless there is no server and the limit is for a replay. */
static int require_memory_case(struct mck_selection *selection, struct mck_error *err)
{
	if (!mck_memory_limit || (!options.url && mck_selection_has(selection, "replay")))
		return 0;
	if (!mck_selection_has(selection, "serve.memory") &&
	    !mck_setting_set_has(&mck_settings.from_profile, mck_memory_limit_settings))
		return mck_fail(
			err, -EINVAL,
			"--memory-limit: needs serve.memory, which is not among the cases to run");
	if (!options.url)
		return mck_fail(err, -EINVAL, "--url is needed, to say where the server listens");
	mck_selection_require(selection, "serve.memory", "memory-limit");
	return 0;
}

static int choose_prompts(struct mck_error *err)
{
	uint64_t count = 0;

	if (options.prompts)
		return mck_prompts_read(&prompts, options.prompts, err);
	for (size_t i = 0; i < options.concurrency.count; i++)
		count += built_in_groups() * options.concurrency.values[i];
	return mck_prompts_built_in(&prompts, count, err);
}

static int open_suite(struct mck_inputs *inputs, struct mck_error *err)
{
	MCK_TRY(require_memory_case(&inputs->selection, err));
	MCK_TRY(check_settings(err));
	if (options.request)
		MCK_TRY(mck_request_parse_changes(options.request, &request_changes, err));
	if (!options.url)
		return 0;
	MCK_TRY(mck_client_init(&client, options.url, mck_settings.stall_seconds, err));
	MCK_TRY(choose_prompts(err));
	return mck_serve_files_clear(inputs, err);
}

/* A case that was killed leaves the supervisor still stopping the server. */
static void await_server_stop(void *shared)
{
	const struct mck_serve_result *result = shared;

	mck_supervisor_await(&result->supervisor);
}

static void close_suite(void)
{
	mck_prompts_free(&prompts);
	cJSON_Delete(request_changes);
	request_changes = NULL;
}

static struct mck_watched_files list_watched_files(void)
{
	const struct mck_inputs *inputs = mck_inputs();
	const struct mck_map *store = inputs->store ? inputs->store->map : NULL;
	struct mck_watched_files files = { 0 };
	struct mck_error err;

	if (!inputs->synthetic)
		mck_must(mck_watched_files_add_weights(&files, inputs->model, store, &err), &err);
	for (size_t i = 0; i < options.backed.count; i++)
		mck_must(mck_watched_files_add(&files, options.backed.items[i], true, &err), &err);
	return files;
}

static void run_server(void *shared)
{
	struct mck_serve_result *result = shared;
	struct mck_serve_job job = {
		.load = describe_load(),
		.launch = describe_launch(),
		.pid = (pid_t)options.pid,
		.reclaim_ms = options.reclaim_ms,
		.allow_busy = mck_settings.allow_busy,
		.files = list_watched_files(),
		.out_folder = mck_settings.out,
	};

	mck_serve_run(&job, result);
	free(job.files.items);
	/* This stays out of the results, since it may quote a prompt or name folders. */
	if (result->load.server_said.text[0])
		mck_say("the server said: %s", result->load.server_said.text);
}

static void skip_if_any(const struct mck_text *reason)
{
	if (reason->text[0])
		mck_test_skip("%s", reason->text);
}

static void fail_if_any(const struct mck_text *fault)
{
	if (fault->text[0])
		mck_test_fail("%s", fault->text);
}

static const struct mck_serve_result *run_server_once(void)
{
	if (!options.url)
		mck_test_skip(
			"there is no server; name one with --url, and start it with -- COMMAND");
	const struct mck_serve_result *result = mck_once(run_server);

	skip_if_any(&result->why_not_run);
	return result;
}

static const struct mck_serve_result *require_answers(void)
{
	const struct mck_serve_result *result = run_server_once();

	fail_if_any(&result->failure);
	return result;
}

static const struct mck_serve_result *require_observed_processes(void)
{
	skip_if_any(&run_server_once()->why_unobserved);
	return require_answers();
}

/* Returns the model or, with none, the store. With neither it returns NULL. */
static const struct mck_map *served_model(void)
{
	const struct mck_inputs *inputs = mck_inputs();

	if (inputs->synthetic || (!inputs->model && !inputs->store))
		return NULL;
	return inputs->model ? inputs->model : inputs->store->map;
}

static const struct mck_map *require_served_model(void)
{
	const struct mck_map *model = served_model();

	if (!model)
		mck_test_skip(NO_SERVED_MODEL);
	return model;
}

static uint64_t size_of_files(const struct mck_map *model)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < model->file_count; i++)
		bytes += model->files[i]->size;
	return bytes;
}

static void record_bytes(const char *name, uint64_t bytes)
{
	mck_record_value(name, NULL, (double)bytes);
}

/* A figure that is not known is left out. */
static void record_pooled(const char *name, const struct mck_params *params,
			  const struct mck_pooled_figures *pooled, enum mck_serve_figure figure)
{
	if (pooled->of[figure].count == 0)
		return;
	struct mck_metric *metric = mck_record(name, params, pooled->of[figure]);

	if (figure == MCK_SERVE_TTFT_MS)
		mck_record_percentiles(metric, &pooled->ttft_ms);
}

/* Records @figure for each concurrency, with new and repeated prompts apart. */
static void record_figure(const char *name, const struct mck_load_result *load,
			  enum mck_serve_figure figure)
{
	for (size_t i = 0; i < load->concurrency_count; i++) {
		const struct mck_concurrency_figures *figures = &load->by_concurrency[i];
		struct mck_params params = { 0 };

		mck_params_number(&params, "concurrency", figures->concurrency);
		mck_params_text(&params, "prompts", "new");
		record_pooled(name, &params, &figures->new_prompts, figure);
		mck_params_text(&params, "prompts", "repeated");
		record_pooled(name, &params, &figures->repeated_prompts, figure);
	}
}

/* A server may name a model by its path, on any system, and results show no folders. */
static struct mck_path without_folders(const char *model)
{
	struct mck_path path;
	struct mck_path name;

	mck_text_format(path.text, sizeof(path.text), "%s", model);
	for (char *at = path.text; (at = strchr(at, '\\'));)
		*at = '/';
	while (mck_text_ends(path.text, "/"))
		path.text[strlen(path.text) - 1] = '\0';
	mck_text_format(name.text, sizeof(name.text), "%s",
			mck_path_is_home(path.text) ? "~" : mck_path_base(path.text));
	return name;
}

/* llama-server answers with its one model, whichever is asked for. */
static void note_model(const struct mck_load_result *load)
{
	const struct mck_path asked = without_folders(load->asked_model);
	const struct mck_path answering = without_folders(load->answering_model);

	if (asked.text[0] && answering.text[0] && strcmp(asked.text, answering.text) != 0)
		mck_test_note("the model was %s, although %s was asked for", answering.text,
			      asked.text);
	else if (asked.text[0] || answering.text[0])
		mck_test_note("the model was %s", asked.text[0] ? asked.text : answering.text);
}

static void note_requests(const struct mck_load_result *load)
{
	const struct mck_pooled_figures *first = &load->by_concurrency[0].new_prompts;

	mck_test_note("%" PRIu64 " request%s, after one warm-up; each is in " MCK_REQUEST_LOG_FILE,
		      load->requests, mck_plural(load->requests));
	if (options.request)
		mck_test_note("--request changed the requests; the results leave out how");
	if (first->of[MCK_SERVE_DECODE_TPS].count == 0)
		mck_test_note("there is no decode rate: it takes the server's count of tokens, and "
			      "two that arrive apart");
	if (load->early_stops > 0)
		mck_test_note("%" PRIu64 " of the answers stopped before --max-tokens",
			      load->early_stops);
	if (!mck_settings.command)
		mck_test_note(
			"the server was running already, so a new prompt is new only to this run");
}

static double percent_of_time(const struct mck_time_split *split, enum mck_activity activity)
{
	return 100 * (double)split->found[activity] / (double)split->looks;
}

/* Returns the split in words, or nothing where it is not known. */
static struct mck_text record_time_split(const struct mck_serve_result *result)
{
	const struct mck_time_split *split = &result->time_split;

	if (result->why_unobserved.text[0] || split->looks < LEAST_LOOKS) {
		mck_test_note("the server's time is not split between CPU and disk: %s",
			      result->why_unobserved.text[0]
				      ? result->why_unobserved.text
				      : "decode was too brief; raise --max-tokens");
		return (struct mck_text){ "" };
	}
	const double on_cpu = percent_of_time(split, MCK_ACTIVITY_CPU);
	const double on_disk = percent_of_time(split, MCK_ACTIVITY_DISK);

	mck_record_value("cpu_share", NULL, on_cpu);
	mck_record_value("disk_wait_share", NULL, on_disk);
	return mck_text_of("; the server spent %.0f%% of that time on the CPU, and %.0f%% waiting "
			   "for the disk",
			   on_cpu, on_disk);
}

static void note_headline(const struct mck_serve_result *result)
{
	const struct mck_concurrency_figures *first = &result->load.by_concurrency[0];
	const struct mck_samples *rates = &first->new_prompts.of[MCK_SERVE_DECODE_TPS];
	const struct mck_text split = record_time_split(result);

	if (rates->count > 0)
		mck_note_on(MCK_TOPIC_SPEED, "%s tokens/s%s on new prompts%s",
			    mck_value_text(mck_samples_median(rates), "").text,
			    first->concurrency > 1 ? " for each request" : "", split.text);
}

START_TEST(speed)
{
	const struct mck_serve_result *result = require_answers();
	const struct mck_load_result *load = &result->load;

	record_figure("ttft", load, MCK_SERVE_TTFT_MS);
	record_figure("decode_tps", load, MCK_SERVE_DECODE_TPS);
	record_figure("server_decode_tps", load, MCK_SERVE_SERVER_DECODE_TPS);
	record_figure("prefill_tps", load, MCK_SERVE_PREFILL_TPS);
	record_figure("server_prefill_tps", load, MCK_SERVE_SERVER_PREFILL_TPS);
	record_figure("aggregate_tps", load, MCK_SERVE_AGGREGATE_TPS);
	record_figure("gap_p50", load, MCK_SERVE_GAP_P50_MS);
	record_figure("gap_p90", load, MCK_SERVE_GAP_P90_MS);
	record_figure("gap_max", load, MCK_SERVE_GAP_MAX_MS);
	record_figure("token_diversity", load, MCK_SERVE_DIVERSITY_PERCENT);
	record_figure("draft_acceptance", load, MCK_SERVE_ACCEPTED_PERCENT);
	record_figure("accepted_per_round", load, MCK_SERVE_ACCEPTED_PER_ROUND);
	note_headline(result);
	note_model(load);
	note_requests(load);
}
END_TEST

static bool is_over_limit(uint64_t bytes)
{
	return mck_memory_limit > 0 && bytes > mck_memory_limit;
}

static void require_page_cache_counted(const struct mck_server_memory *used)
{
	require_served_model();
	if (used->residency_unknown)
		mck_test_skip("the kernel hides how much of the files is in the page cache; run as "
			      "their owner, or as a user who may write them");
}

/* The server can use pages that others cached free of charge, so it neither fails nor passes. */
static void skip_if_others_caused_excess(const struct mck_server_memory *used)
{
	if (used->peak_foreign_bytes > 0 && !is_over_limit(used->peak_charged_bytes))
		mck_test_skip(
			"another process cached %s of the files, outside the server's cgroup. The "
			"server was charged %s, but could use those pages too; keep other readers "
			"away from the files, and start it with them evicted",
			mck_size_text(used->peak_foreign_bytes).text,
			mck_size_text(used->peak_charged_bytes).text);
}

static void note_page_cache(const struct mck_serve_result *result)
{
	const struct mck_server_memory *used = &result->memory;

	if (result->why_not_evicted.text[0])
		mck_test_note("%s", result->why_not_evicted.text);
	/* A smaller difference may be the kernel's counters lagging. */
	if (used->peak_foreign_bytes > used->peak_bytes / 10)
		mck_test_note("the figures include %s that another process cached, outside the "
			      "server's cgroup",
			      mck_size_text(used->peak_foreign_bytes).text);
	if (is_over_limit(used->peak_bytes) && !used->has_cgroup &&
	    !is_over_limit(used->peak_own_bytes))
		mck_test_note("the server has no cgroup of its own, so pages that another process "
			      "cached cannot be told from its own");
}

static void note_enforcement(const struct mck_serve_result *result)
{
	const struct mck_text limit = mck_size_text(mck_memory_limit);

	if (!mck_memory_limit)
		mck_test_note("observed, not enforced: there is no --memory-limit");
	else if (result->cgroup_limit_bytes <= mck_memory_limit)
		mck_test_note("a cgroup enforced the limit of %s", limit.text);
	else
		mck_test_note("the limit of %s was observed, not enforced: %s", limit.text,
			      options.pid ? "--pid controls nothing"
					  : "this user can get no memory cgroup, directly or from "
					    "systemd-run --user --scope");
}

START_TEST(memory)
{
	const struct mck_serve_result *result = require_observed_processes();
	const struct mck_server_memory *used = &result->memory;

	/* What could not be counted would only add to an excess. */
	if (is_over_limit(used->peak_bytes))
		skip_if_others_caused_excess(used);
	else
		require_page_cache_counted(used);
	record_bytes("peak_memory", used->peak_bytes);
	record_bytes("peak_anonymous", used->peak_own_bytes);
	record_bytes("peak_resident", used->peak_cached_bytes);
	mck_record_value("monitor_cpu", NULL, used->monitor_cpu_percent);
	mck_record_timeline(&used->timeline);
	note_page_cache(result);
	note_enforcement(result);
	if (is_over_limit(used->peak_bytes))
		mck_test_fail("the server used %s, over its limit of %s: up to %s of its own, and "
			      "%s of its files in the page cache",
			      mck_size_text(used->peak_bytes).text,
			      mck_size_text(mck_memory_limit).text,
			      mck_size_text(used->peak_own_bytes).text,
			      mck_size_text(used->peak_cached_bytes).text);
}
END_TEST

START_TEST(swap)
{
	const uint64_t used = require_observed_processes()->memory.peak_swap_bytes;
	struct mck_limits machine;

	mck_limits_read(&machine);
	record_bytes("peak_swap", used);
	if (machine.swap_used_bytes > used)
		mck_test_note("other processes have %s in swap",
			      mck_size_text(machine.swap_used_bytes - used).text);
	if (used > 0)
		mck_test_fail("the server had up to %s in swap, which hides memory that it needs",
			      mck_size_text(used).text);
}
END_TEST

static void note_network(const struct mck_backing *files)
{
	if (files->over_network)
		mck_test_note("the files come over the network, so nothing is claimed of a disk");
}

static void fail_if_copied_to_ram(const struct mck_serve_result *result,
				  const struct mck_map *model)
{
	const uint64_t model_bytes = size_of_files(model);
	const uint64_t own_bytes = result->memory.peak_own_bytes;
	const char *other_fault = result->backing.fault.text;
	const bool holds_nine_tenths = own_bytes >= model_bytes / 10 * 9;

	if (model_bytes >= SMALLEST_DETECTABLE_COPY && holds_nine_tenths)
		mck_test_fail("the server's own memory reached %s, for a model of %s: that is a "
			      "copy in RAM%s%s",
			      mck_size_text(own_bytes).text, mck_size_text(model_bytes).text,
			      other_fault[0] ? ", and " : "", other_fault);
}

START_TEST(backing)
{
	const struct mck_serve_result *result = require_observed_processes();
	const struct mck_backing *files = &result->backing;
	const bool only_backed_files =
		!mck_settings.model && !mck_settings.store && options.backed.count > 0;

	if (!mck_memory_limit && options.backed.count == 0)
		mck_test_not_applicable(
			"nothing is claimed to run from a disk; give --memory-limit or --backed");
	if (!only_backed_files)
		fail_if_copied_to_ram(result, require_served_model());
	fail_if_any(&files->fault);
	skip_if_any(&files->why_untraced);
	note_network(files);
	mck_record_value("backing_files", NULL, (double)files->file_count);
	mck_record_value("same_filesystem", NULL, files->one_filesystem);
	if (files->file_count > 1)
		mck_test_note("the files %s", files->one_filesystem
						      ? "share one filesystem, and so its bandwidth"
						      : "are on several filesystems");
}
END_TEST

static void require_proven_reads(const struct mck_serve_result *result)
{
	if (result->load.reads_unknown)
		mck_test_skip(
			"the server's disk reads are not counted (no read_bytes in /proc/PID/io)");
	skip_if_any(&result->why_reads_unproven);
	note_network(&result->backing);
}

/* Only new prompts count, since a repeated one may find its experts in a cache. */
static uint64_t require_bytes_read_per_token(const struct mck_load_result *load)
{
	if (load->new_groups == 0)
		mck_test_skip("every group of requests repeated a prompt; give at least as many "
			      "--prompts as the --concurrency");
	if (load->new_decode_tokens == 0)
		mck_test_skip("no decode of a new prompt was counted; it takes the server's count "
			      "of tokens, and --max-tokens of 2 or more");
	return load->new_decode_bytes / load->new_decode_tokens;
}

/* Returns 0 if the model's top-k is not known. */
static uint64_t bytes_used_per_token(const struct mck_map *model)
{
	const struct mck_geometry geometry = mck_map_geometry(model);

	return model->expert_count ? geometry.bytes_per_token : geometry.dense_bytes;
}

static void record_reads(const struct mck_load_result *load)
{
	if (mck_settings.command)
		record_bytes("load_bytes", load->startup_bytes);
	if (load->queued) {
		mck_test_note(
			"a request ended before another began, so the bytes of prefill and of "
			"decode cannot be told apart; lower --concurrency to the server's slots");
	} else {
		record_bytes("prefill_bytes", load->prefill_bytes);
		record_bytes("decode_bytes", load->decode_bytes);
	}
	record_figure("bytes_per_token", load, MCK_SERVE_BYTES_PER_TOKEN);
}

static void record_formula(const struct mck_map *model, uint64_t used_per_token,
			   uint64_t read_per_token)
{
	struct mck_metric *metric =
		mck_record_value("formula_bytes_per_token", NULL, (double)used_per_token);

	metric->basis = MCK_BASIS_ESTIMATED;
	mck_test_note(
		"on new prompts, decode read %s a token, %.2f x the %s of %s; a cache "
		"lowers that, and read-ahead raises it",
		mck_size_text(read_per_token).text, (double)read_per_token / (double)used_per_token,
		mck_size_text(used_per_token).text,
		model->expert_count ? "layers x top-k x expert size" : "a dense model's weights");
}

START_TEST(disk)
{
	const struct mck_serve_result *result = require_observed_processes();
	const struct mck_map *model = require_served_model();
	const bool limit_is_under_half = is_over_limit(size_of_files(model) / 2);

	require_proven_reads(result);
	const uint64_t read_per_token = require_bytes_read_per_token(&result->load);
	const uint64_t used_per_token = bytes_used_per_token(model);

	if (limit_is_under_half && used_per_token == 0)
		mck_test_skip("no config gives the model's top-k, so the bytes that a token needs "
			      "are not known");
	record_reads(&result->load);
	if (used_per_token > 0)
		record_formula(model, used_per_token, read_per_token);
	if (limit_is_under_half && 100 * read_per_token < used_per_token)
		mck_test_fail(
			"decode read %s a token, under 1%% of the %s that a token uses, although "
			"the limit is under half the model: the weights did not come from a disk",
			mck_size_text(read_per_token).text, mck_size_text(used_per_token).text);
}
END_TEST

static const struct mck_case cases[] = {
	{ "serve.speed",
	  "Time to first token and decode rate of a real server, on new and repeated prompts.",
	  .test = &speed },
	{ "serve.memory", "Its own memory and its files' page cache stay within --memory-limit.",
	  .test = &memory },
	{ "serve.swap", "It uses no swap.", .test = &swap },
	{ "serve.backing", "It maps or holds open its files, on a disk, and keeps no copy in RAM.",
	  .test = &backing },
	{ "serve.disk",
	  "The bytes that it reads from disk to load, to prefill, and for each token.",
	  .test = &disk },
	{ 0 },
};

static const struct mck_metric_description metrics[] = {
	{ { "ttft", "ms", MCK_BETTER_LOWER, MCK_KIND_TIMED }, "Time to the first token" },
	{ { "decode_tps", "tokens/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Decode rate" },
	{ { "server_decode_tps", "tokens/s", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Decode rate by the server's clock" },
	{ { "prefill_tps", "tokens/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Prefill rate" },
	{ { "server_prefill_tps", "tokens/s", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Prefill rate by the server's clock" },
	{ { "aggregate_tps", "tokens/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED },
	  "Rate of all requests together" },
	{ { "gap_p50", "ms", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Median gap between tokens" },
	{ { "gap_p90", "ms", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Gap at the 90th percentile" },
	{ { "gap_max", "ms", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Longest gap between tokens" },
	{ { "token_diversity", "%", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Share of distinct tokens" },
	{ { "draft_acceptance", "%", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Draft tokens accepted" },
	{ { "accepted_per_round", "x", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Draft tokens accepted in a round" },
	{ { "cpu_share", "%", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Share of decode time on the CPU" },
	{ { "disk_wait_share", "%", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Share of decode time waiting for the disk" },
	{ { "peak_memory", "bytes", MCK_BETTER_LOWER, MCK_KIND_TIMED }, "Peak memory" },
	{ { "peak_anonymous", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Peak of the server's own memory" },
	{ { "peak_resident", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Peak of its files in the page cache" },
	{ { "monitor_cpu", "%", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "The monitor's share of a core" },
	{ { "peak_swap", "bytes", MCK_BETTER_LOWER, MCK_KIND_EXACT }, "Peak swap" },
	{ { "backing_files", "count", MCK_BETTER_HIGHER, MCK_KIND_EXACT },
	  "Files that back the server" },
	{ { "same_filesystem", "count", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Whether they share a filesystem" },
	{ { "load_bytes", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Bytes read to load" },
	{ { "prefill_bytes", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Bytes read in prefill" },
	{ { "decode_bytes", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Bytes read in decode" },
	{ { "bytes_per_token", "bytes", MCK_BETTER_LOWER, MCK_KIND_TIMED },
	  "Bytes read for each token" },
	{ { "formula_bytes_per_token", "bytes", MCK_BETTER_LOWER, MCK_KIND_EXACT },
	  "Bytes that a token uses" },
	{ { 0 }, NULL },
};

static const struct mck_param_description params[] = {
	{ .name = "concurrency" },
	{ .name = "prompts", .choices.words = MCK_WORDS("new", "repeated") },
	{ 0 },
};

const struct mck_suite mck_serve_suite = {
	.name = "serve",
	.cases = cases,
	.answer = &mck_serve_answer,
	.metrics = metrics,
	.params = params,
	.settings = MCK_SETTING_TABLES(settings, mck_memory_limit_settings),
	.files = mck_serve_files,
	.shared_size = sizeof(struct mck_serve_result),
	.open = open_suite,
	.after_case = await_server_stop,
	.close = close_suite,
};
