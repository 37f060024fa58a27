"""moecheck plan: its cases, and the screen that it makes of them."""
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from hub_server import COMMIT
from support import CHECKPOINTS, ENVIRONMENT, MOECHECK, Test, metrics, need, value
import test_hub
from test_replay import as_csv, route

MIB = 1 << 20
LAYERS, EXPERTS, TOP_K, EXPERT_BYTES = 4, 16, 4, 3 * 256 * 512 * 2
DENSE_BYTES, ROUTED_BYTES = 20 * MIB, LAYERS * TOP_K * EXPERT_BYTES
WITHOUT_CGROUPS = "--mount", "sh", "-c", 'mount -t tmpfs -o ro none /sys/fs/cgroup && exec "$@"', "sh"


def smallest_bank():
    """RAM can be timed only in a bank of four times the CPU's last caches."""
    caches = {}
    for cpu in os.sched_getaffinity(0):
        for size in sorted(Path(f"/sys/devices/system/cpu/cpu{cpu}/cache").glob("index*/size"))[-1:]:
            caches[size.with_name("shared_cpu_list").read_text()] = int(size.read_text().rstrip("K\n")) << 10
    return max(4 * sum(caches.values()), 16 * MIB)


QUICKLY = "--file-size", "48M", "--allocators", "pin-after-fill-huge", "--bank-size", str(smallest_bank())


class PlanTest(Test):
    def make_model(self, experts=EXPERTS):
        """It has 48 MiB of experts, 20 MiB of dense weights, and an embedding that no token reads whole."""
        self.need_disk()
        tensors = {"model.embed_tokens.weight": [1024, 512], "lm_head.weight": [4096, 512]}
        for layer in range(LAYERS):
            tensors[f"model.layers.{layer}.self_attn.q_proj.weight"] = [4096, 512]
            for expert in range(experts):
                for name, shape in ("gate", [256, 512]), ("up", [256, 512]), ("down", [512, 256]):
                    tensors[f"model.layers.{layer}.mlp.experts.{expert}.{name}_proj.weight"] = shape
        header, size = {}, 0
        for name, (rows, columns) in tensors.items():
            header[name] = {"dtype": "BF16", "shape": [rows, columns],
                            "data_offsets": [size, size := size + 2 * rows * columns]}
        text = json.dumps(header).encode()
        routing = {"num_experts": experts, "num_experts_per_tok": TOP_K} if experts else {}
        self.write("model/config.json", {"num_hidden_layers": LAYERS, **routing})
        self.file = self.write("model/model.safetensors", len(text).to_bytes(8, "little") + text + os.urandom(size))
        self.write("t.csv", as_csv(route(1, 8, LAYERS, EXPERTS, TOP_K)))

    def plan(self, *words, before=(), seconds=1, **options):
        """Returns the cases, and keeps the screen with its lines joined."""
        lines = self.moecheck(*before, "plan", *words, "--plan-seconds", seconds, *QUICKLY, **options).stdout.splitlines()
        self.assertLessEqual(max(map(len, lines[:-1])), 100)
        self.assertLessEqual(len(lines), 36)
        self.screen = " ".join(" ".join(lines).split())
        return {case["id"]: case for case in self.results()["cases"]}

    def need_cgroup(self, cases):
        need("no memory cgroup" not in (cases["plan.mmap"]["reason"] or ""), "a memory cgroup")

    def need_mounts(self):
        need(shutil.which("unshare") and subprocess.run(["unshare", "--mount", "true"]).returncode == 0,
             "a mount namespace")


class Answers(PlanTest):
    def test_a_model_that_fits_needs_no_room_and_no_disk(self):
        self.moecheck("synth", "--like", "tiny", "model")
        cases = self.plan("model")
        self.assertEqual({case["status"] for case in cases.values()}, {"pass"})
        self.assertEqual(value(cases["plan.fit"], "download_bytes"), 0)
        for words in ("12 experts in each of 4 layers", "needs no more room", "It fits in RAM", "RAM's speed",
                      "neither more memory nor a faster disk", "Compute time is not measured"):
            self.assertIn(words, self.screen)
        for name in "plan.direct", "plan.mmap":
            self.assertEqual(value(cases[name], "bytes_per_token"), 0)
            self.assertEqual(metrics(cases[name], "tokens_per_s")[0]["basis"], "estimated")

    def test_each_size_gets_both_engines_and_the_tools_take_the_results(self):
        self.make_model()
        cases = self.plan("model", "--memory", "19M,24M,100T", "--trace", "t.csv", seconds=8)
        self.assertEqual([value(cases["plan.fit"], name) for name in ("dense_bytes", "routed_bytes", "advised_memory")],
                         [DENSE_BYTES, ROUTED_BYTES, 24 * MIB])
        direct, mapped = cases["plan.direct"], cases["plan.mmap"]
        self.assertEqual(value(direct, "bytes_per_token", memory_bytes=19 * MIB), DENSE_BYTES - 19 * MIB + ROUTED_BYTES)
        self.assertEqual(value(direct, "bytes_per_token", memory_bytes=24 * MIB), ROUTED_BYTES)
        self.assertEqual(value(direct, "bytes_per_token", memory_bytes=100 << 40), 0)
        waits_for_disk = value(direct, "disk_share", memory_bytes=24 * MIB) >= 50
        self.assertEqual([metrics(direct, "tokens_per_s", memory_bytes=size * MIB)[0]["basis"] for size in (19, 24)],
                         ["estimated", "measured" if waits_for_disk else "estimated"])
        self.need_cgroup(cases)
        self.assertGreater(value(mapped, "bytes_per_token", reader="mmap", memory_bytes=24 * MIB), 0)
        self.assertEqual({metric["params"]["reader"]: metric["basis"]
                          for metric in metrics(mapped, "tokens_per_s", memory_bytes=24 * MIB)},
                         {"mmap": "measured", "mmap_half_read_ahead": "estimated", "mmap_prefetch": "measured"})
        self.assertRegex(self.screen, r"With 24 MiB and a mapped file, .* Direct, 19 MiB: .*dense weights do not fit")
        page = (self.dir / "moecheck-results/report.html").read_text()
        self.assertRegex(page, r"(?s)<h2>Plan</h2>.*With 24 MiB.*Tokens a second, at most.*<polyline")
        done = self.moecheck("evidence", "--results", ".", "--allow", "moecheck-results", "--output", "e.json")
        self.assertNotIn("drop", done.stderr)
        self.assertEqual([each["params"] for each in json.loads((self.dir / "e.json").read_text())["metrics"]],
                         [each["params"] for case in cases.values() for each in case["metrics"]])

    def test_the_direct_engine_reads_only_what_its_cache_misses(self):
        self.make_model()
        # The first token is a prefill, so a cache that holds one token's experts then never misses.
        self.write("t.csv", "phase,step,layer,expert\n" + "".join(
            f"{min(step, 1)},{step},{layer},{expert}\n"
            for step in range(9) for layer in range(LAYERS) for expert in range(TOP_K)))
        case = self.cases("run", "plan.direct", "--model", "model", "--trace", "t.csv", "--memory", "24M,32M",
                          *QUICKLY)["plan.direct"]
        self.assertEqual([value(case, "bytes_per_token", memory_bytes=size * MIB) for size in (24, 32)],
                         [ROUTED_BYTES, 0])
        self.assertEqual(metrics(case, "tokens_per_s", memory_bytes=32 * MIB)[0]["basis"], "estimated")

    def test_the_screen_says_where_a_scaled_estimate_is_rough(self):
        self.need_disk()
        self.write("config.json", {"num_hidden_layers": LAYERS, "num_experts": EXPERTS, "num_experts_per_tok": TOP_K,
                                   "hidden_size": 512, "moe_intermediate_size": 256, "vocab_size": 32})
        self.need_cgroup(self.plan("config.json", "--quant", "bf16", "--memory", "4M,24M,48M", seconds=2))
        self.assertRegex(self.screen, r"do not bound the error.*Mapped, 24 MiB: estimated from a scale model[^:]*"
                                      r"Mapped, 48 MiB[^:]*: a rough estimate[^:]*up to 3 times slower")
        self.assertRegex(self.screen, "no figure for 4 MiB[^:]*raise --memory, or --file-size and --plan-seconds")
        self.assertIn("Real routing misses less, and may beat these figures", self.screen)

    def test_a_dense_model_is_read_again_for_each_token(self):
        self.make_model(experts=0)
        cases = self.plan("model", "--memory", "12M")
        self.assertIn("a dense model of 4 layers", self.screen)
        self.assertNotIn("routing", self.screen)
        self.assertEqual([value(cases[name], "bytes_per_token", memory_bytes=12 * MIB)
                          for name in ("plan.direct", "plan.mmap")], [DENSE_BYTES - 12 * MIB, DENSE_BYTES])

    def test_without_a_cgroup_the_direct_engine_is_still_answered(self):
        self.need_mounts()
        self.make_model()
        cases = self.plan("model", "--memory", "24M", before=(*WITHOUT_CGROUPS, MOECHECK), program="unshare")
        self.assertEqual([case["status"] for case in cases.values()], ["pass", "pass", "skip"])
        self.assertRegex(self.screen, r"24 MiB not measured ~.*With 24 MiB and direct reads.*systemd-run --user")

    def test_a_disk_that_takes_no_scratch_file_still_gets_the_fit(self):
        self.write("config.json", {"model_type": "qwen3_moe", "num_hidden_layers": 4096, "num_experts": 4,
                                   "num_experts_per_tok": 1, "hidden_size": 32768, "moe_intermediate_size": 32768,
                                   "vocab_size": 32, "num_attention_heads": 8})
        cases = self.plan("config.json", "--quant", "bf16", "--dir", "/proc", status=1)
        self.assertRegex(self.screen, "does NOT fit on this disk.*Even the .* that every token uses do not fit")
        for name in "plan.direct", "plan.mmap":
            self.assertRegex(cases[name]["reason"], "scratch file.*--dir")

    def test_rows_that_look_like_comments_draw_a_warning(self):
        self.write("t.csv", "#,step,layer,expert\n#0,0,0,1\n1,0,1,2\n2,0,2,3\n3,0,3,4\n")
        case = self.cases("run", "plan.fit", "--like", "tiny", "--trace", "t.csv")["plan.fit"]
        self.assertIn("1 line starting with #", metrics(case, "routed_bytes")[0]["holds_for"])

    def test_a_token_is_described_as_the_trace_routes_it(self):
        self.write("t.csv", as_csv(route(1, 9, 4, 12, 7)))
        case = self.cases("run", "plan.fit", "--like", "tiny", "--trace", "t.csv")["plan.fit"]
        self.assertIn("A token uses 7 in each layer", " ".join(case["notes"]))

    def test_a_run_leaves_the_plan_out_unless_it_is_named(self):
        self.refused("run", "--require", "plan", saying="not among the cases")
        self.assertEqual(list(self.cases("run", "plan.fit", "--like", "tiny")), ["plan.fit"])

    def test_bad_input_is_refused(self):
        self.refused("plan", saying="usage")
        self.refused("plan", "absent", saying=["absent", "qwen3-30b-a3b"])
        self.refused("plan", "tiny", "--memory", "lots", saying="--memory")
        self.refused("plan", "tiny", "--memory", ",".join(f"{n}G" for n in range(1, 10)), saying="limit of 8")
        self.refused("plan", "tiny", "--trace", self.write("t.csv", as_csv(route(1, 9, 2, 12, 2))),
                     saying="only 2 of the 4 MoE layers")
        self.refused("plan", CHECKPOINTS / "mixtral", "--layers", "0", saying="whole tokens")


class OnTheHub(test_hub.HubTest):
    def test_only_the_headers_are_fetched_and_a_cached_model_needs_no_room(self):
        remote = self.cases("plan", test_hub.NAME, *QUICKLY)["plan.fit"]
        self.assertLess(self.hub.sent, 70_000)
        self.assertRegex(" ".join(remote["notes"]), r"fetched 6\d(\.\d+)? KiB from the hub")
        self.assertEqual(value(remote, "download_bytes"), len(self.hub.files["model.safetensors"]))
        self.write("cache/models--org--moe/refs/main", COMMIT)
        for name, content in self.hub.files.items():
            self.write(f"cache/models--org--moe/snapshots/{COMMIT}/{name}", content)
        cached = self.cases("plan", test_hub.NAME, *QUICKLY,
                            env={"HF_HUB_CACHE": str(self.dir / "cache")})["plan.fit"]
        self.assertEqual(value(cached, "download_bytes"), 0)
        self.assertIsNone(self.results()["run"]["settings"]["like"])
        for name in "model_bytes", "dense_bytes", "routed_bytes":
            self.assertEqual(value(remote, name), value(cached, name))


class Advice(Test):
    """The advice is a function of the results, so these are made up."""

    def advice(self, **rates):
        def metric(name, number, unit="bytes", **params):
            return {"name": name, "value": number, "samples": [number], "unit": unit, "better": "higher",
                    "basis": "measured", "params": params}

        def figures(*readers):
            return [metric(name, number, reader=reader, memory_bytes=(size + 1) << 30)
                    for reader in readers for size, rate in enumerate(rates.get(reader, []))
                    for name, number in (("tokens_per_s", rate), ("disk_share", 90), ("bytes_per_token", MIB))]

        self.moecheck("run", "plan.fit", "--like", "tiny")
        results = self.results()
        facts = [metric("model_bytes", 9 << 30), metric("resident_bytes", 9 << 30), metric("advised_memory", 1 << 30)]
        results["cases"] = [{**results["cases"][0], "id": name, "metrics": found} for name, found in (
            ("plan.fit", facts), ("plan.direct", figures("direct")),
            ("plan.mmap", figures("mmap", "mmap_prefetch", "mmap_half_read_ahead")))]
        return re.search(r"With 1 GiB[^<]*", self.moecheck("report", self.write("r.json", results)).stdout)[0]

    def test_the_largest_gain_wins_with_its_figure(self):
        usual = {"mmap": [1, 2], "direct": [3, 90], "mmap_prefetch": [2.5], "mmap_half_read_ahead": [1.5]}
        for change, words in (({}, "reads experts directly: at most 3.0 tokens a second, up from 1.0"),
                              ({"mmap": [1, 4]}, "is 2 GiB of memory: at most 4.0 "),
                              ({"mmap_prefetch": [5]}, "prefetches the chosen experts: at most 5.0 "),
                              ({"mmap_half_read_ahead": [6]}, "read_ahead_kb: at most 6.0 "),
                              ({"mmap": []}, "direct reads, what would help most is 2 GiB of memory: at most 90 "),
                              ({"mmap": [2.9, 3]}, "none of the changes"),
                              ({"mmap": [2.9, 3, 3.5, 9, 20]}, "that does is 4 GiB: at most 9.0 ")):
            self.assertIn(words, self.advice(**{**usual, **change}))


class Faults(PlanTest):
    def test_a_terabyte_on_a_small_disk_fails_and_is_still_answered(self):
        self.need_disk()
        if shutil.disk_usage(self.dir).free > 900 << 30:
            self.skipTest("this disk is not small")
        cases = self.plan("kimi-k2", "--memory", "8G", status=1)
        self.assertEqual(cases["plan.fit"]["status"], "fail")
        self.assertRegex(self.screen, r"does NOT fit on this disk: it takes about 9\d\d GiB.*Make room for")
        self.assertGreater(value(cases["plan.direct"], "bytes_per_token", memory_bytes=8 << 30),
                           value(cases["plan.fit"], "routed_bytes"))

    def test_wrong_bytes_fail_the_direct_engine(self):
        self.make_model()
        self.moecheck("pack", "model", "store")
        with (self.dir / "store").open("r+b") as store:
            store.seek(8 * MIB)
            store.write(bytes(32 * MIB))
        case = self.plan("model", "--store", "store", "--memory", "24M", status=1)["plan.direct"]
        self.assertEqual((case["status"], case["metrics"]), ("fail", []))
        self.assertIn("FAIL plan.direct ", self.screen)

    def test_a_file_cut_short_fails_the_mapping_engine(self):
        self.make_model()
        self.write("t.csv", as_csv(route(1, 8000, LAYERS, EXPERTS, TOP_K)))
        words = MOECHECK, "run", "plan.mmap", "--model", "model", "--memory", "16M", "--trace", "t.csv", *QUICKLY

        def is_mapped():
            try:
                return any(str(self.file) in maps.read_text() for maps in Path("/proc").glob("[0-9]*/maps")
                           if os.access(maps, os.R_OK) and maps.with_name("comm").read_text() == "moecheck\n")
            except OSError:
                return False

        with subprocess.Popen(words, cwd=self.dir, env=ENVIRONMENT, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as run:
            while run.poll() is None and not is_mapped():
                time.sleep(0.01)
            os.truncate(self.file, MIB)
        cases = {case["id"]: case for case in self.results()["cases"]}
        self.need_cgroup(cases)
        self.assertEqual(cases["plan.mmap"]["status"], "fail")
