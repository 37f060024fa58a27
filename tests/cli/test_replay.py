import csv
import io
import itertools
import json
import random
import re

from double import DoubleTest
from llama import trace_program
from support import CHECKPOINTS, Test, metrics, samples, value

MODEL = CHECKPOINTS / "qwen3-moe-12x13-sharded"
SMALL = ["--file-size", "64M"]
MIB = 1 << 20


def route(seed, tokens=20, layers=4, experts=13, top_k=3):
    chance = random.Random(seed)
    return [[chance.sample(range(experts), top_k) for _ in range(layers)] for _ in range(tokens)]


def rows(tokens):
    return [(step, layer, expert) for step, token in enumerate(tokens)
            for layer, chosen in enumerate(token) for expert in chosen]


def as_csv(tokens, expert_bytes=None):
    head = f"# n_layer={len(tokens[0])} expert_bytes={expert_bytes}\n" if expert_bytes else ""
    return head + "step,layer,expert\n" + "".join("%d,%d,%d\n" % row for row in rows(tokens))


def naive(batches, sizes, budget, policy):
    """The rules of docs/replay.md, at any cost. Gives (decode, hit, bytes) for each look-up."""
    held, uses, last, clock, outcome = set(), {}, {}, 0, []
    for number, (decode, batch) in enumerate(batches):
        for key in dict.fromkeys(batch):
            outcome.append((decode, key in held, sizes[key[0]]))
            uses[key] = uses.get(key, 0) + 1
        for key in batch:
            clock += 1
            last[key] = clock
        held |= set(batch) if budget else set()

        def next_use(key):
            return next(((at, later[::-1].index(key) * -1) for at, (_, later) in enumerate(batches)
                         if at > number and key in later), (len(batches), 0))

        rank = {"lru": lambda key: last[key], "lfu": lambda key: (uses[key], last[key]),
                "belady": lambda key: tuple(-part for part in next_use(key))}[policy]
        while sum(sizes[key[0]] for key in held) > budget and held - set(batch):
            held.remove(min(held - set(batch), key=rank))
    return outcome


class ReplayTest(Test):
    def curve(self, trace, *words):
        case = self.cases("run", "replay.cache", "--trace", trace, *words)["replay.cache"]
        return [(m["name"], m["params"], m["value"]) for m in case["metrics"]]

    def decode(self, *words, **options):
        return self.cases("run", "replay.decode", *SMALL, *words, **options)["replay.decode"]


class Cache(ReplayTest):
    def test_policies_agree_with_a_naive_reference(self):
        for seed in range(12):
            chance = random.Random(seed)
            tokens = route(seed, 24, chance.randint(1, 4), chance.randint(4, 9), chance.randint(1, 3))
            prefill, layers = chance.randint(0, 4), range(len(tokens[0]))
            sizes = [chance.choice([4096, 6000, 20000]) for _ in layers]
            batches = [(False, [(layer, expert) for token in tokens[:prefill] for expert in token[layer]])
                       for layer in layers if prefill]
            batches += [(True, [(layer, expert) for expert in token[layer]])
                        for token in tokens[prefill:] for layer in layers]
            self.write("t.csv", "".join(f"# layer={n} expert_bytes={size}\n" for n, size in enumerate(sizes))
                       + "phase,step,layer,expert\n"
                       + "".join("%d,%d,%d,%d\n" % (row[0] >= prefill, *row) for row in rows(tokens)))
            budgets = sorted({0, *(chance.randint(1, 8 * sum(sizes)) for _ in range(4))})
            case = self.cases("run", "replay.cache", "--trace", "t.csv", "--cache-sizes",
                              ",".join(map(str, budgets)))["replay.cache"]
            self.assertEqual(len(metrics(case, "hit_rate")), 3 * 2 * len(budgets))
            for metric in metrics(case, "hit_rate"):
                params = metric["params"]
                with self.subTest(seed=seed, **params):
                    seen = [item for item in naive(batches, sizes, params["cache_bytes"], params["policy"])
                            if item[0] or params["phase"] == "all"]
                    count = len(tokens) - (prefill if params["phase"] == "decode" else 0)
                    self.assertAlmostEqual(metric["value"], 100 * sum(i[1] for i in seen) / len(seen), 3)
                    self.assertAlmostEqual(value(case, "bytes_per_token", **params),
                                           sum(i[2] for i in seen if not i[1]) / count, delta=0.5)

    def test_the_published_curve(self):
        folder = samples("traces")
        published = [row for row in csv.DictReader((folder / "qwen-curve.csv").read_text().splitlines())
                     if row["policy"] in ("lru", "lfu", "belady")]
        sizes = ",".join(dict.fromkeys(row["budget_mib"] + "M" for row in published))
        case = self.cases("run", "replay.cache", "--trace", folder / "qwen.route.csv",
                          "--cache-sizes", sizes)["replay.cache"]
        for row in published:
            for phase, column in ("all", "hit_pct_cum"), ("decode", "hit_pct_decode"):
                with self.subTest(row["policy"], size=row["budget_mib"], phase=phase):
                    self.assertAlmostEqual(
                        value(case, "hit_rate", policy=row["policy"], phase=phase,
                              cache_bytes=int(row["budget_mib"]) * MIB), float(row[column]), delta=0.01)

    def test_uniform_routing_is_estimated_and_starves_lru(self):
        case = self.cases("run", "replay.cache")["replay.cache"]
        whole = 48 * 128 * 2654208
        self.assertEqual({m["basis"] for m in case["metrics"]}, {"estimated"})
        self.assertEqual(value(case, "hit_rate", policy="lru", phase="decode", cache_bytes=whole), 100)
        self.assertEqual(value(case, "bytes_per_token", policy="lru", phase="decode",
                               cache_bytes=-(-whole // 100)), 48 * 8 * 2654208)
        self.assertRegex(" ".join(case["notes"]), "uniform routing.*pessimistic.*LRU falls to zero")

    def test_a_worse_trace_misses_a_profiles_limit(self):
        self.write("p.json", {"moecheck_profile": 1, "limits": [
            {"case": "replay.cache", "metric": "hit_rate", "min": 90}]})
        for tokens, status in (route(1, 1) * 20, 0), (route(1), 1):
            self.write("t.csv", as_csv(tokens, MIB))
            self.moecheck("run", "replay.cache", "--trace", "t.csv", "--cache-sizes", "12M",
                          "--profile", "p.json", status=status)


class Traces(ReplayTest):
    def test_every_way_to_save_a_trace_gives_the_same_result(self):
        tokens = route(2)
        clean = as_csv(tokens)
        expected = self.curve(self.write("clean.csv", clean), "--model", MODEL)
        quoted = io.StringIO()
        csv.writer(quoted, quoting=csv.QUOTE_ALL).writerows(
            [("Expert", "note", "STEP", "Layer"), *((e, "a,\nb", s, n) for s, n, e in rows(tokens))])
        for name, content in {
            "bom and crlf": "\ufeff" + clean.replace("\n", "\r\n"),
            "cr": clean.replace("\n", "\r"),
            "semicolons": "sep=;\n" + clean.replace(",", ";"),
            "tabs": clean.replace(",", "\t"),
            "title and empty rows": "Routing of run 7,,\n,,\n" + clean.replace("\n", "\n,,\n\n"),
            "decimals": re.sub(r"(\d+)", r"\1.0", clean),
            "exponents": re.sub(r"\d+", lambda n: f"{int(n[0]):.2E}", clean).replace("0.00E", "0E"),
            "exponents with a decimal comma":
                re.sub(r"\d+", lambda n: f"{int(n[0]):.2e}", clean.replace(",", ";")).replace(".", ","),
            "rows that start with #, among comments": "tag,step,layer,expert\n" + "".join(
                f"{tag},{s},{n},{e}\n# a comment, \"with 1, 2\n# n_layer=12,,,\n"
                for tag, (s, n, e) in zip(itertools.cycle(["#1", '"# a\nb"', "# layer=x", "c"]),
                                          rows(tokens))),
            "quoted, in another order": quoted.getvalue(),
            "json lines": "".join(json.dumps(token) + "\r\n\n" for token in tokens),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.curve(self.write("other", content), "--model", MODEL), expected)

    def test_a_comment_may_hold_numbers_where_the_first_column_is_read(self):
        for head, row in (("step,layer,expert", "{},0,1"), ("Expert,step,layer", "1,{},0"),
                          ("phase,step,layer,expert", "decode,{},0,1"), ("turn,step,layer,expert", "0,{},0,1")):
            with self.subTest(head):
                first, second = row.format(0), row.format(1)
                expected = self.curve(self.write("t.csv", f"{head}\n{first}\n{second}\n"), "--model", MODEL)
                self.write("t.csv", f'{head}\n# layers kept: 0, 1, 2\n{first}\n"# seeds",3,4,5\n{second}\n')
                self.assertEqual(self.curve("t.csv", "--model", MODEL), expected)
                self.assertNotIn("starting with #", json.dumps(self.results()))

    def test_a_note_counts_the_rows_that_look_like_comments(self):
        self.write("t.csv", '#,step,layer,expert\n#1,0,0,1\n# a comment\n# kept,1,0,2\n"a\n#b",2,0,3\n')
        case = self.cases("run", "replay.cache", "--trace", "t.csv", "--model", MODEL)["replay.cache"]
        self.assertIn("2 lines starting with #", json.dumps(case["notes"]))

    def test_bad_input_names_the_line(self):
        head = "step,layer,expert\n0,0,1\n"
        for content, saying in {
            head + "0,1,13\n": ["line 3", "expert 13"],
            head + "0,12,1\n": ["line 3", "layer 12"],
            head + "0,1,-1\n": ["line 3", "whole number"],
            head + "#N/A,1,2\n": ["line 3", '"#N/A"'],
            head + "0,1,1.5E+00\n": ["line 3", "whole number"],
            head + "1.000,1,1\n": ["line 3", "thousands"],
            head + "0,1\n": ["line 3", "no expert"],
            head + "0,1,2,3\n": ["line 3", "4 fields"],
            head + '0,1,"2\n': ["line 3", "quote"],
            "step,layer,expret\n0,0,1\n": ["line 1", 'no column "expert"'],
            "step,layer,expert\n": ["empty"],
            "": ["empty"],
            "[[1]]\n[[1], [2]]\n": ["line 2", "2 layers"],
            "[[1]]\n[[1\n": ["line 2", "not valid JSON"],
            "[1, 2]\n": ["line 1", "list of experts"],
        }.items():
            with self.subTest(content):
                self.refused("run", "replay", "--model", MODEL, "--trace", self.write("bad.csv", content),
                             saying=["bad.csv", *saying])

    def test_a_binary_is_refused_before_its_end(self):
        self.refused("run", "replay", "--trace", "/dev/zero", saying=["offset 0", "binary"])

    def test_an_expert_past_the_limit_is_named(self):
        self.write("t.csv", as_csv([[[70000]]], MIB))
        self.refused("run", "replay.cache", "--trace", "t.csv", saying="expert 70000")

    def test_rows_are_held_against_the_top_k_of_the_metadata(self):
        for top_k in 3, 8:
            self.write("t.csv", f"# n_expert_used={top_k}\n" + as_csv(route(1), MIB))
            case = self.cases("run", "replay.cache", "--trace", "t.csv")["replay.cache"]
            self.assertEqual("top-k is 3, and the model's is 8" in case["notes"][0], top_k == 8)

    def test_a_trace_that_the_default_model_cannot_hold_asks_for_its_own(self):
        self.refused("run", "replay", "--trace", self.write("t.csv", as_csv([[[200]]])),
                     saying=["line 2", "expert 200", "--model or --like"])

    def test_a_model_with_no_top_k_asks_for_a_trace(self):
        case = self.cases("run", "replay.cache", "--model", CHECKPOINTS / "switch-encoder-decoder",
                          status=2)["replay.cache"]
        self.assertRegex(case["reason"], "top-k of switch-encoder-decoder; give --trace")

    def test_a_damaged_trace_never_crashes(self):
        chance, tokens = random.Random(5), route(5, 3)
        for clean in as_csv(tokens, MIB), "\n".join(map(json.dumps, tokens)):
            for _ in range(60):
                text = bytearray(clean.encode())
                for _ in range(chance.randint(1, 3)):
                    text[chance.randrange(len(text))] = chance.choice(b'\0\n"#,-9=[]\xff')
                done = self.moecheck("run", "replay.cache", "--trace", self.write("t", bytes(text)),
                                     status=None)
                self.assertIn(done.returncode, (0, 2), text)

    def test_a_trace_from_llama_cpp_replays(self):
        program = trace_program()
        self.need_disk()
        self.moecheck("synth", "--like", "tiny", "m.gguf")
        text = self.moecheck("m.gguf", "Hello there", "--tokens", 16, program=program).stdout
        found = list(csv.DictReader(line for line in text.splitlines() if line[0] != "#"))
        decoded = [tuple(row.values()) for row in found if row["phase"] == "1"]
        self.assertEqual((len(decoded), len(set(decoded))), (16 * 4 * 2,) * 2)
        self.assertGreater(len({row["expert"] for row in found}), 2)
        case = self.decode("--model", "m.gguf", "--trace", self.write("t.csv", text), "--cache-sizes", 0)
        self.assertEqual(value(case, "bytes_per_token"), 4 * 2 * 12288)
        self.assertEqual(metrics(case, "tokens_per_s")[0]["basis"], "measured")
        self.refused(MODEL, "Hello", program=program, saying="not a GGUF model with experts")


class Decode(ReplayTest):
    def setUp(self):
        super().setUp()
        self.need_disk()
        self.write("t.csv", as_csv(route(3), MIB))

    def test_the_device_supplies_exactly_the_simulated_misses(self):
        cases = self.cases("run", "replay", *SMALL, "--trace", "t.csv", "--cache-sizes", "24M",
                           "--policies", "lru")
        case, missed = cases["replay.decode"], value(cases["replay.cache"], "bytes_per_token", phase="decode")
        (rate,) = metrics(case, "throughput")
        self.assertTrue(0 < missed < 12 * MIB)
        self.assertEqual((value(case, "bytes_per_token"), value(case, "tokens")), (missed, 20))
        self.assertAlmostEqual(case["proof"]["requested_bytes"], missed * 20, delta=100)
        self.assertAlmostEqual(case["proof"]["device_bytes"] / case["proof"]["requested_bytes"], 1, delta=0.01)
        self.assertEqual(rate["basis"], "estimated")

    def test_compute_time_is_added_and_named(self):
        case = self.decode("--trace", "t.csv", "--compute-ms", 100000, "--target-tps", 1)
        self.assertLess(value(case, "tokens_per_s"), 0.01)
        self.assertRegex(" ".join(case["notes"]), "bottleneck: compute.*no size of cache reaches 1 tokens/s")

    def test_a_p99_of_few_tokens_says_so(self):
        self.assertIn("with only 20 tokens replayed, latency_p99 is that of the slowest",
                      self.decode("--trace", "t.csv")["notes"])

    def test_a_low_target_needs_no_cache(self):
        self.assertEqual(value(self.decode("--trace", "t.csv", "--target-tps", 0.001), "smallest_cache"), 0)

    def test_hits_and_dense_weights_still_cross_ram(self):
        self.write("dense.csv", f"# dense_bytes={5 * MIB} expert_bytes={MIB}\nphase,step,layer,expert\n" + "".join(
            f"{min(step, 1)},{step},{layer},{expert}\n" for step, layer, expert in rows([route(3)[0]] * 20)))
        case = self.decode("--trace", "dense.csv", "--memory-limit", "1G")
        self.assertEqual(value(case, "bytes_per_token"), 0)
        self.assertAlmostEqual(value(case, "tokens_per_s") * (12 + 5) * MIB
                               / (value(case, "memory_throughput") * 1e6), 1, delta=0.01)

    def test_the_memory_limit_less_the_dense_weights_is_the_cache(self):
        self.write("dense.csv", f"# dense_bytes={5 * MIB}\n" + as_csv(route(3), MIB))
        words = "--trace", "dense.csv", "--memory-limit"
        self.assertTrue(metrics(self.decode(*words, "29M"), "tokens_per_s", cache_bytes=24 * MIB))
        self.assertIn("do not fit in 4 MiB", self.decode(*words, "4M", status=2)["reason"])
        self.refused("run", "replay.decode", *words, "28M", "--cache-sizes", "24M", saying="do not fit")

    def test_a_model_that_fits_is_replayed_in_a_memory_that_it_does_not_fit(self):
        self.write("dense.csv", f"# dense_bytes={5 * MIB}\n" + as_csv(route(3), MIB))
        case = self.decode("--trace", "dense.csv")
        (rate,) = metrics(case, "tokens_per_s", memory_bytes=16 * MIB, cache_bytes=11 * MIB)
        self.assertGreater(case["proof"]["drive_bytes"], 0)
        self.assertIn("in 16 MiB of memory", rate["holds_for"])
        self.assertIn("the whole model fits in this machine's memory, so it was replayed in 16 MiB",
                      " ".join(case["notes"]))

    def test_a_limit_that_holds_the_whole_model_is_obeyed(self):
        case = self.decode("--trace", "t.csv", "--memory-limit", "1G")
        (rate,) = metrics(case, "tokens_per_s", cache_bytes=4 * 13 * MIB)
        self.assertNotIn("memory_bytes", rate["params"])

    def test_a_limit_with_no_server_is_the_replays(self):
        cases = self.cases("run", "replay.decode", "serve", *SMALL, "--trace", "t.csv", "--memory-limit", "1G")
        self.assertEqual((cases["replay.decode"]["status"], cases["serve.memory"]["status"]), ("pass", "skip"))

    def test_a_huge_model_takes_some_layers_of_several_tokens(self):
        case = self.decode("--like", "gpt-oss-120b", "--cache-sizes", 0)
        self.assertEqual(value(case, "tokens"), 4)
        self.assertIn("each token read one layer in 4", " ".join(case["notes"]))
        self.assertAlmostEqual(value(case, "bytes_per_token") / case["proof"]["requested_bytes"], 1, delta=0.01)

    def test_no_headline_rests_on_one_token(self):
        for tokens, has_headline in (1, False), (2, True):
            case = self.decode("--trace", "t.csv", "--tokens", tokens)
            self.assertEqual("ceiling: " in " ".join(case["notes"]), has_headline)
            self.moecheck("report", "moecheck-results", "--output", f"{tokens}.html")
            self.assertEqual("which is too few" in (self.dir / f"{tokens}.html").read_text(), not has_headline)

    def test_a_bare_config_gives_its_experts_size(self):
        self.write("config.json", {"num_hidden_layers": 3, "num_experts": 8, "num_experts_per_tok": 2,
                                   "hidden_size": 256, "moe_intermediate_size": 128})
        case = self.decode("--like", "config.json", "--quant", "bf16", "--cache-sizes", 0)
        self.assertEqual(value(case, "bytes_per_token"), 3 * 2 * (3 * 256 * 128 * 2))
        self.assertRegex(" ".join(case["notes"]), r"\(estimated\).*3 layers.*no cache")

    def test_another_top_k_is_pointed_out(self):
        self.write("wide.csv", as_csv(route(1, layers=12, top_k=7)))
        case = self.decode("--model", MODEL, "--trace", "wide.csv")
        self.assertRegex(" ".join(case["notes"]), "ceiling: .*the trace's top-k is 7")

    def test_the_headline_admits_to_missing_layers(self):
        self.write("short.csv", as_csv(route(1, layers=2, top_k=2)))
        for words in ["--trace", "short.csv"], ["--layers", "0-1"]:
            with self.subTest(words):
                self.assertRegex("\n".join(self.decode("--model", MODEL, *words)["notes"]),
                                 "ceiling: .*only 2 of its 12 layers(.|\n)*a real token costs more")

    def test_a_damaged_store_fails(self):
        self.moecheck("synth", "--like", "tiny", "model")
        self.moecheck("pack", "model", "store")
        content = bytearray((self.dir / "store").read_bytes())
        content[-5000] ^= 1
        self.write("store", bytes(content))
        case = self.decode("--model", "model", "--store", "store", "--cache-sizes", 0, status=1)
        self.assertEqual(case["metrics"], [])
        self.assertIn("layer 3 expert 11", case["reason"])

    def test_ram_is_not_a_disk(self):
        case = self.decode("--trace", "t.csv", "--dir", "/dev/shm", "--file-size", "8M", status=2)
        self.assertEqual((case["status"], case["metrics"]), ("skip", []))
        self.assertIn("tmpfs", case["reason"])


class OnGpu(DoubleTest):
    def test_misses_are_proved_on_the_device(self):
        self.need_disk()
        words = [*SMALL, "--trace", self.write("t.csv", as_csv(route(3, 4), MIB)), "--cache-sizes", 0]
        case = self.double("replay.decode", *words)["replay.decode"]
        self.assertEqual(len(metrics(case, "gpu_share", gpu=0)), 1)
        self.fails("replay.decode", *words, fault="idle-h2d", saying="GPU")
