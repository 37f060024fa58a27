"""The default output, the suites' answers, help and the quick start. Written figures are made up."""
import os
import re
import shutil

import conversions
from conversions import ConversionTest
from double import DOUBLE, DoubleTest
from runs import PAIR, SMALL_SWEEP, RunTest
from support import ROOT
from test_library import LibraryTest
from test_report import MIB, Page, case, metric, results
from weights import patch

SHORT = {"MOECHECK_VERBOSE": "off"}


def short(test, *words, env=None, **options):
    """Returns the default output's lines, with those that were wrapped joined again."""
    output = test.moecheck(*words, env={**SHORT, **(env or {})}, **options).stdout
    for line in output.splitlines()[:-1]:
        test.assertTrue(len(line) <= 100 or len(line.split()) == 1, line)
    return [" ".join(line.split()) for line in re.sub(r"\n +(?![ ]|- )", " ", output).splitlines()]


class Verify(RunTest):
    def setUp(self):
        super().setUp()
        self.make_pair()

    def test_a_pass_is_a_line_its_limits_and_where_the_details_are(self):
        lines = short(self, "verify", "model", "store")
        self.assertRegex(lines[0], r"^PASS verify 48 experts match byte for byte(, at .* [MG]B/s)?$")
        self.assertIn("- the content is not proved: no SHA-256 is known for it; pass --digests FILE", lines)
        self.assertEqual(lines[-3:], [
            "SKIP verify.values there is no conversion; name one with --converted", "",
            "5 passed, 0 failed, 1 skipped. Details: moecheck-results/report.html, or --verbose"])

    def test_each_form_says_what_it_showed(self):
        shutil.copytree(self.dir / "model", self.dir / "copy")
        self.write("sums", self.moecheck("-c", "cd model && sha256sum *.safetensors", program="sh").stdout)
        for words, answer in (
                (["store"], "48 experts match the store's own hashes; no checkpoint was compared"),
                (["model"], r"\d+ tensors \(48 experts\) are whole and sound(, at|$)"),
                (["model", "--digests", "sums"], r".* sound, and \d+ files? match(es its| their) SHA-256"),
                (["model", "copy"], r"48 experts and \d+ other tensors match byte for byte")):
            self.assertRegex(short(self, "verify", *words)[0], "^PASS verify " + answer)

    def test_what_narrows_a_check_is_said(self):
        lines = short(self, "verify", "model", "--layers", "1-2", "--allow-nan", "--digests", "off")
        for remark in ("--layers limited the checks to 1-2", "the checks were relaxed by --allow-nan",
                       "the content is not proved: --digests is off"):
            self.assertIn("- " + remark, lines)

    def test_a_failure_is_whole_and_nothing_beside_it_reads_as_a_pass(self):
        for offset in range(100_000, 500_000, 50_000):
            patch(self.dir / "store", offset, b"wrong")
        lines = short(self, "verify", "model", "store", status=1)
        said = "\n".join(lines).replace(f"{self.dir}/", "")
        failed = [each for each in self.results()["cases"] if each["status"] == "fail"]
        self.assertTrue(any(each["notes"] for each in failed))
        for each in failed:
            self.assertIn("\n- ".join([f"FAIL {each['id']} {each['reason']}", *each["notes"]]), said)
        self.assertNotIn("PASS", said)

    def test_only_the_merge_of_parts_reads_as_a_pass(self):
        for number in 1, 2:
            part = ("verify", "model", "store", "--part", f"{number}/2", "--out", number)
            lines = short(self, *part)
            self.assertEqual(lines[0], f"PART verify only part {number} of 2: no fault in its share")
            self.assertIn("moecheck merge gives the verdict", lines[-1])
            self.assertNotRegex("\n".join(lines) + self.moecheck(*part).stdout, "PASS|passed")
            self.assertIn(f"ok 1 - verify.identity (only part {number} of 2)", self.moecheck(*part, "--tap").stdout)
            page = Page((self.dir / f"{number}/report.html").read_text()).text.split("Every case")[0]
            self.assertIn(f"moecheck: Only part {number} of 2", page)
            self.assertNotRegex(page, "[Pp]assed|FAILED|byte for byte")
        self.assertEqual(short(self, "merge", 1, 2)[0], "PASS verify 48 experts match byte for byte")

    def test_verbose_changes_the_console_alone(self):
        def run(*words):
            output = self.moecheck("verify", "store", *words, env=SHORT).stdout
            return output, self.results()["run"]["settings"], (self.dir / "moecheck-results/summary.md").read_text()

        self.assertRegex(run("--verbose")[0], "^PASS  verify.hash\n +experts 48\n")
        self.assertEqual(run("--verbose")[1:], run()[1:])
        self.assertEqual(run("--tap")[0], run("--tap", "--verbose")[0])


class Conversion(ConversionTest):
    def test_the_answer_has_the_worst_error_and_what_was_not_compared(self):
        model = conversions.quantisers.Model(layers=1, experts=3)
        self.put("source", model)
        self.put("converted", model, "gguf Q8_0")
        lines = short(self, "verify", "source", "--converted", "converted")
        worst = max(float(row["relative_error"]) for row in self.table().values())
        self.assertEqual(lines[0], "PASS verify 3 experts match the source by value; "
                                   f"the worst error is {100 * worst:.2g}%, in Q8_0")
        self.assertIn("- attention and other dense weights are checked for health, and not compared", lines)


class Run(RunTest):
    def test_every_suite_together_fits_a_screen(self):
        self.need_disk()
        self.make_pair()
        done = self.moecheck("run", *PAIR, *SMALL_SWEEP, "--bank-size", "32M", "--tokens", "4",
                             "--allocators", "pin-after-fill-huge", env=SHORT, status=None)
        self.assertLessEqual(sum(len(line) // 101 + 1 for line in done.output.splitlines()), 50)
        self.assertEqual(list(dict.fromkeys(re.findall(r"(?m)^[A-Z]{4}  (\w+)", done.stdout))),
                         ["verify", "storage", "memory", "gpu", "replay", "serve"])
        self.assertEqual(done.stdout.count("there is no server"), 1)

    def test_named_cases_get_a_line_each_and_a_single_one_its_table(self):
        self.make_pair()
        lines = short(self, "run", "verify.hash", "replay.cache", "serve", *PAIR)
        self.assertEqual([line.split()[:2] for line in lines if re.match("[A-Z]{4} ", line)],
                         [["PASS", "verify.hash"], ["PASS", "replay.cache"], ["SKIP", "serve"]])
        self.assertRegex("\n".join(lines), r"replay.cache ~[\d.]+% of experts hit .*uniform routing")
        self.assertEqual(self.moecheck("run", "replay.cache", *PAIR, env=SHORT).stdout,
                         self.moecheck("run", "replay.cache", *PAIR, "--verbose").stdout)

    def test_failures_with_one_cause_are_told_once(self):
        lines = short(self, "run", "serve", "--require", "serve", status=1)
        self.assertRegex(lines[0], "^FAIL serve required, but skipped: there is no server")
        self.assertEqual(len(lines), 3)


class Plan(RunTest):
    def test_a_missed_limit_is_on_the_screen(self):
        self.write("p.json", {"moecheck_profile": 1, "limits": [{"case": "plan.fit", "metric": "model_bytes", "max": 1}]})
        lines = short(self, "plan", "tiny", "--plan-seconds", 1, "--bank-size", "32M", "--profile", "p.json", status=1)
        self.assertRegex(lines[-3], "^FAIL plan.fit model_bytes is .* above the profile's maximum")


class Gpu(DoubleTest):
    def test_the_answer_names_the_device(self):
        self.moecheck("synth", "--like", "tiny", "model")
        lines = short(self, "run", "gpu.roundtrip", "gpu.link", "--model", "model", program=DOUBLE,
                      env=self.environment(""))
        self.assertRegex(lines[0], r"^PASS gpu.roundtrip 48 experts went to the GPU")
        self.assertRegex(lines[1], "^- GPU: .*Test double")


class UsersSuite(LibraryTest):
    def test_it_gets_its_figures_and_every_note(self):
        lines = short(self, "good", "--model", ROOT / "fixtures/checkpoints/qwen3-moe-12x13-sharded",
                      "--store", "store", program=self.build(ROOT / "tests/cli/library_probe.c"))
        self.assertRegex(lines[0], "^PASS good 2 cases passed: wait_1 20 ms")
        self.assertIn("- 1 notes", lines)
        self.assertIn("Details: moecheck-results/summary.md", lines[-1])


class FromResults(RunTest):
    def answer(self, *cases, run=None, machine=None):
        """Returns the answers in Markdown, having found the same words in the HTML."""
        written = results(*cases)
        written["run"].update(run or {})
        written["machine"].update(machine or {})
        self.write("run.json", written)
        markdown = self.moecheck("report", "run.json", "--format", "markdown").stdout
        page = Page(self.moecheck("report", "run.json").stdout).text
        lines = [re.sub(r"\\|\*\*| \(estimated\)", "", line).strip("- ")
                 for line in markdown.split("<details>")[0].splitlines() if line.lstrip().startswith("- ")]
        for line in lines:
            self.assertRegex(page, ".*".join(map(re.escape, re.findall(r"[\w.]+", line))))
        return lines

    def test_the_disk_leads_with_its_best_and_says_what_limits_that(self):
        depth = case("storage.depth", *(metric("throughput", rate, engine="io_uring", depth=depth)
                                        for depth, rate in ((1, 900), (2, 6040), (4, 5000))),
                     notes=["a detail", "warning: the drive slowed down"])
        warm = case("storage.warm", metric("throughput", 20000))
        self.assertEqual(self.answer(warm, depth, run={"synthetic": True}, machine={"virtual_machine": True}), [
            "Disk: 6.0 GB/s for experts, with io_uring at depth 2",
            "in a virtual machine, the host may cache the disk",
            "the model is synthetic; name yours with --model and --store",
            "warning: the drive slowed down"])
        self.assertIn("the speed of RAM", self.answer(warm)[0])
        remote = self.answer(case("storage.direct", metric("throughput", 110, source="network")))
        self.assertRegex("\n".join(remote), "^Network: 110 MB/s .*\n.*says nothing of a disk")

    def test_mirrors_lead_together_even_where_one_drive_is_faster(self):
        self.assertEqual(self.answer(case("storage.depth", *(
            metric("throughput", rate, drive=drive, depth=2) for drive, rate in (("all", 800), (1, 900), (2, 100))))),
            ["Disk: 800 MB/s for experts from 2 drives together at depth 2 on each",
             "each drive alone: 900 MB/s, 100 MB/s"])

    def test_verified_mirrors_are_counted(self):
        own = metric("experts", 48, "count")
        mirrors = [metric("experts", 48, "count", mirror=number) for number in (1, 2)]
        self.assertEqual(self.answer(case("verify.identity", own, *mirrors), run={"settings": {"store": "s"}}),
                         ["Weights: 48 experts match byte for byte, in the store and in 2 mirrors"])
        self.assertEqual(self.answer(case("verify.identity", *mirrors)),
                         ["Weights: 48 experts match byte for byte, in 2 mirrors"])
        self.assertIn("own hashes, in the store and in 2 mirrors; no checkpoint",
                      self.answer(case("verify.hash", own, *mirrors), run={"settings": {"store": "s"}})[0])

    def test_allocators_differ_only_beyond_their_ranges(self):
        def gather(plain):
            return case("memory.gather",
                        {**metric("throughput", 30000, bank_allocator="huge", quant="a"), "samples": [29000, 31000]},
                        {**metric("throughput", 24000, bank_allocator="plain", quant="a"), "samples": plain},
                        metric("throughput", 1000, bank_allocator="plain", quant="b"))

        self.assertEqual(self.answer(gather([20000, 29500])),
                         ["Host memory: 30 GB/s gathering experts; the allocators do not differ beyond the noise"])
        self.assertEqual(self.answer(gather([20000, 28000])),
                         ["Host memory: 30 GB/s gathering experts, with huge; plain is 20% slower"])

    def test_the_first_ceiling_leads_and_the_others_follow(self):
        streaming, resident = {"cache_bytes": MIB, "memory_bytes": 2 * MIB}, {"cache_bytes": 8 * MIB}
        self.assertEqual(self.answer(
            case("replay.decode",
                 {**metric("tokens_per_s", 9.8, "tokens/s", basis="estimated", **streaming), "holds_for": "for a toy"},
                 metric("tokens_per_s", 25, "tokens/s", **resident), metric("hit_rate", 100, "%", **resident),
                 notes=["bottleneck: the disk", "bottleneck: RAM"]),
            case("replay.mmap", {**metric("tokens_per_s", 2, "tokens/s"), "holds_for": "for a mapped toy"})),
            ["Ceiling: ~9.8 tokens/s at most, for a toy", "Bottleneck: the disk",
             "it fits in RAM here, so less memory was assumed; choose with --memory-limit",
             "25 tokens/s with 8 MiB of cache, which never misses", "2 tokens/s at most, for a mapped toy"])

    def test_a_plan_says_where_its_rates_may_not_be_a_disks(self):
        def plan(resident_bytes=9 * MIB, **params):
            return (case("plan.fit", metric("model_bytes", 9 * MIB, "bytes"),
                         metric("resident_bytes", resident_bytes, "bytes")),
                    case("plan.direct", *(metric(name, 60, reader="direct", memory_bytes=MIB, **params)
                                          for name in ("tokens_per_s", "disk_share", "bytes_per_token"))))

        def screen(*cases, **machine):
            written = results(*cases)
            written["machine"].update(machine)
            self.write("run.json", written)
            return [self.moecheck("report", "run.json", "--format", form).stdout for form in ("html", "markdown")]

        for text in screen(*plan(), virtual_machine=True):
            self.assertIn("the host may cache the disk", text)
        for text in screen(*plan(source="network")):
            self.assertIn("says nothing of a disk", text)
        for text in screen(*plan()) + screen(*plan(resident_bytes=MIB), virtual_machine=True):
            self.assertNotIn("Reads:", text)

    def test_a_failed_figure_keeps_its_own_title_in_the_table(self):
        self.write("run.json", results(case("storage.direct", metric("throughput", 110, source="network"),
                                            status="fail", reason="too slow")))
        self.assertIn("| Network: 110 MB/s, failed |", self.moecheck("report", "run.json", "--format", "markdown").stdout)

    def test_one_token_gives_no_ceiling(self):
        self.assertEqual(
            self.answer(case("replay.decode", metric("tokens_per_s", 9, "tokens/s"), metric("tokens", 1, "count"))),
            ["Ceiling: there is no ceiling: one token was replayed, which is too few"])

    def test_notes_that_do_not_fit_are_counted(self):
        lines = self.answer(case("toy.a", notes=[f"note {number}" for number in range(30)]))
        self.assertEqual((lines[0], lines[-1], len(lines)), ("toy: 1 case passed", "and 6 more", 26))


class Help(RunTest):
    def groups(self, command):
        pieces = re.split(r"\n\n(\S.*):\n", self.moecheck(command, "--help").stdout)[1:]
        return {heading: re.findall(r"(?m)^  --([\w-]+)", text) for heading, text in zip(pieces[::2], pieces[1::2])}

    def test_a_runs_options_stand_under_the_suites_that_take_them(self):
        groups = self.groups("run")
        for heading, option in {"Options": "model", "Options of storage": "depths", "Options of serve": "url",
                                "Options of replay and plan": "trace"}.items():
            self.assertIn(option, groups[heading])
        listed = sum(groups.values(), [])
        self.assertEqual(len(listed), len(set(listed)))

    def test_a_command_leads_with_its_main_options(self):
        for command, option in {"plan": "memory", "verify": "converted"}.items():
            groups = self.groups(command)
            self.assertEqual(groups["Options"][0], option)
            self.assertIn("stall-seconds", groups["Options of every run"])


class QuickStart(RunTest):
    def quickstart(self, make, status):
        """Runs the script on a tree whose make and whose moecheck are stand-ins."""
        shutil.copytree(ROOT / "ci", self.dir / "ci", dirs_exist_ok=True)
        self.write("build/Makefile", "")
        for name, script in {"configure": "", "build/moecheck": "echo ran", "bin/make": make,
                             "bin/cc": "", "bin/pkg-config": "", "bin/autoreconf": "", "bin/automake": ""}.items():
            self.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)
        return self.moecheck("ci/quickstart", program="bash", status=status,
                             env={"PATH": f"{self.dir}/bin:{os.environ['PATH']}", "CONFIGURE_FLAGS": ""})

    def test_the_log_shows_only_on_failure(self):
        chatter = "echo '  CC       a.o'; echo 'a.c: trouble' >&2"
        done = self.quickstart(chatter, 0)
        self.assertEqual((done.stderr, done.stdout), (f"Building in {self.dir}/build\n", "ran\n"))
        done = self.quickstart(chatter + "; exit 1", 2)
        self.assertRegex(done.stderr, "a.c: trouble\nThe build failed. Its log is .*build.log")
        self.assertEqual(done.stdout, "")
