"""report.html and moecheck report. The figures here are made up."""
import csv
import fcntl
import io
import json
import os
import re
import resource
import select
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser

from runs import PAIR, RunTest
from support import ENVIRONMENT, ROOT, need

FORMATS = ("html", "markdown", "csv", "github-benchmark", "github-benchmark-smaller")
PERCENTS = (0, 10, 25, 50, 75, 90, 95, 99, 100)
HOSTILE = "=<img src=x>'\"&|[a](b)</style></svg><script>"
MIB = 1 << 20


def metric(name, value, unit="MB/s", better="higher", kind="timed", basis="measured", **params):
    return {"name": name, "unit": unit, "better": better, "kind": kind, "basis": basis,
            "params": params, "value": value, "samples": [value]}


def latency(value, **params):
    return {**metric("latency_p50", value, "us", "lower", **params),
            "percentiles": {str(percent): value * (50 + percent) / 100 for percent in PERCENTS}}


def case(id, *metrics, status="pass", reason=None, notes=(), **more):
    return {"id": id, "status": status, "reason": reason, "notes": list(notes),
            "metrics": list(metrics), **more}


def results(*cases, cpu="one", started="2027-01-04T10:00:00Z", passed=None, **settings):
    sound = all(each["status"] != "fail" for each in cases)
    return {"moecheck_results": 1, "passed": sound if passed is None else passed,
            "run": {"version": "0", "started": started, "settings": settings},
            "machine": {"cpu": cpu, "memory_bytes": 1 << 34}, "cases": list(cases)}


def disk(rate, **options):
    return case("storage.depth", metric("throughput", rate, depth=8), **options)


def every_chart():
    guess = {"basis": "estimated", "cache_bytes": 64 * MIB}
    return [
        case("storage.depth", *(metric("throughput", 1000 * depth, depth=depth)
                                for depth in (1, 2, 4)), latency(300, depth=1)),
        case("storage.sweep", *(metric("throughput", 10 * depth, depth=depth, block_bytes=block)
                                for depth in (1, 8) for block in (65536, MIB))),
        case("memory.gather", metric("throughput", 30000, bank_allocator="plain"),
             metric("throughput", 60000, bank_allocator="huge")),
        case("gpu.h2d", status="skip", reason="there is no driver; install one"),
        case("replay.cache", *(metric("hit_rate", 10 * size, "%", kind="exact", basis="estimated",
                                      cache_bytes=size * MIB, phase="decode")
                               for size in (0, 4, 8))),
        case("replay.decode", metric("tokens_per_s", 12.5, "tokens/s", **guess),
             metric("disk_share", 90, "%", "lower", "context", **guess),
             metric("memory_share", 10, "%", "lower", "context", **guess),
             notes=["ceiling: 12.5 tokens/s (estimated) for a toy", "bottleneck: a slow drive"]),
        case("serve.memory", timeline={"limit_bytes": 400 * MIB, "moments": [
            {"seconds": second, "own_bytes": second * MIB, "cached_bytes": 100 * MIB}
            for second in range(101)]}),
        case("toy.loader", metric("widgets", 77, "count", kind="exact")),
    ]


def hostile_run(text, cpu):
    """With the text wherever a results file can have any."""
    short = text[:31]
    cases = every_chart()
    for each in cases:
        each["notes"] += [text, "advice: " + text]
        for figure in each["metrics"]:
            figure["params"][short] = text[:47]
    cases[5]["notes"][:0] = ["ceiling: " + text, "bottleneck: " + text]
    cases[2]["metrics"][0].update(unit=short)
    cases[2]["metrics"][1]["params"].update(bank_allocator=short)
    cases += [case(text[:63], metric(short, 1, short), metric("low", 1, short, "lower"),
                   status="fail", reason=text), case("x.skip", status="skip", reason=text)]
    run = results(*cases, cpu=cpu + text, started=text, model=text, profile=short, **{text: [text]})
    run["run"]["version"] = text
    return run


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self.pieces = [], []
        self.feed(markup)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.pieces.append(data)

    def all(self, tag, **wanted):
        return [attributes for name, attributes in self.elements
                if name == tag and wanted.items() <= attributes.items()]


class Report(RunTest):
    def report(self, *paths, format="html"):
        return self.moecheck("report", *paths, "--format", format).stdout

    def page(self, *paths):
        return Page(self.report(*paths))

    def rows(self, *paths):
        return list(csv.DictReader(io.StringIO(self.report(*paths, format="csv"))))

    def series(self, *paths, format="github-benchmark"):
        return {entry["name"]: entry for entry in json.loads(self.report(*paths, format=format))}

    def assert_order(self, text, *phrases):
        self.assertRegex(text, ".*".join(map(re.escape, phrases)))

    def assert_failed(self, path):
        self.assertRegex(self.report(path), r"(?s)<title>moecheck: FAILED<.*<h1[^>]*>FAILED<")
        self.assertTrue(self.report(path, format="markdown").startswith("## moecheck: FAILED"))
        self.assertIn("fail", {row["verdict"] for row in self.rows(path)})
        self.assertIn("this run failed", self.moecheck("report", path).stderr)


class OneRun(Report):
    def test_a_run_writes_its_report_and_damage_replaces_it(self):
        self.make_pair()
        self.moecheck("run", "verify", *PAIR)
        report = self.dir / "moecheck-results/report.html"
        self.assert_order(Page(report.read_text()).text, "Passed", "48 experts match byte for byte",
                          "the content is not proved", "Every case")
        self.assertEqual(report.read_text(), self.report("moecheck-results"))
        store = bytearray((self.dir / "store").read_bytes())
        store[len(store) // 2] ^= 1
        self.write("store", bytes(store))
        reason = self.cases("run", "verify", *PAIR, status=1)["verify.identity"]["reason"]
        self.assert_order(Page(report.read_text()).text, "FAILED", "What failed", reason)
        self.assertNotRegex(report.read_text(), f"Passed|byte for byte|{re.escape(str(self.dir))}")

    def test_a_real_run_fills_the_charts(self):
        self.need_disk()
        self.make_pair()
        self.moecheck("run", "storage.depth", "replay", *PAIR, "--cache-sizes", "64K,128K")
        self.assert_order(Page((self.dir / "moecheck-results/report.html").read_text()).text,
                          "Ceiling", "tokens/s", "Bottleneck", "% of a token's time",
                          "reads in flight", "One expert, by depth", "One token",
                          "Hit rate by cache size", "Ceiling by cache size")

    def test_what_matters_most_comes_first(self):
        self.write("run.json", results(*every_chart()))
        self.assert_order(
            self.page("run.json").text, "Passed", "7 passed, 0 failed, 1 skipped",
            "Ceiling ~12.5 tokens/s estimate at most, for a toy", "Bottleneck Disk a slow drive",
            "Disk: ~90% of a token's time 4.0 GB/s", "Host memory", "60 GB/s",
            "Link to the GPU Not measured there is no driver; install one",
            "Throughput by block and depth", "64 KiB block", "300 µs p99 447 µs",
            "Allocators", "plain 30,000", "Hit rate by cache size % estimate", "limit 400 MiB",
            "peak 200 MiB", "Skipped", "gpu.h2d there is no driver; install one",
            "toy.loader widgets 77")

    def test_marks_are_to_scale(self):
        self.write("run.json", results(*every_chart()))
        page = self.page("run.json")
        line = [[float(number) for number in point.split(",")]
                for point in page.all("polyline")[0]["points"].split()]
        self.assertAlmostEqual(line[1][0] - line[0][0], line[2][0] - line[1][0], delta=0.2)
        self.assertAlmostEqual(2 * (line[0][1] - line[1][1]), line[1][1] - line[2][1], delta=0.3)
        self.assertGreater(line[0][1], line[1][1])
        self.assertEqual([bar["width"] for bar in page.all("rect", **{"class": "solid"})][-2:],
                         ["50.0%", "100.0%"])
        heights = [float(point.split(",")[1]) for point in page.all("polygon")[1]["points"].split()]
        limit = float(re.search(r" ([\d.]+)H", page.all("path", **{"class": "limit"})[0]["d"])[1])
        floor = max(float(point.split(",")[1]) for point in page.all("polygon")[0]["points"].split())
        self.assertAlmostEqual((floor - min(heights)) / (floor - limit), 0.5, delta=0.01)

    def test_odd_figures_still_draw(self):
        for number in (0, 1e-300, 1e18):
            cases = every_chart()
            for figure in (figure for each in cases for figure in each["metrics"]):
                figure.update(value=number, samples=[-number])
                if "percentiles" in figure:
                    figure["percentiles"] = {str(p): number * (50 - p) / 50 for p in PERCENTS}
            cases[6]["timeline"] = {"moments": [
                {"seconds": number, "own_bytes": 0, "cached_bytes": 0}]}
            self.write("run.json", results(*cases))
            markup = self.report("run.json")
            self.assertIn("no limit", markup)
            self.assertNotRegex(markup, r"\b(nan|inf)\b")

    def test_what_does_not_fit_is_said_to_be_missing(self):
        self.write("run.json", results(
            case("storage.sweep", *(metric("throughput", 1, depth=1, block_bytes=4096 * n)
                                    for n in range(1, 300))),
            case("toy.wide", *(metric(f"m{n}", n) for n in range(30)))))
        self.assert_order(self.page("run.json").text, "table has the rest", "6 more did not fit")
        self.assertEqual(len(self.rows("run.json")), 329)

    def test_a_run_that_did_not_pass_never_looks_as_if_it_had(self):
        for name, run in {"failed": results(disk(1, status="fail", reason="too slow")),
                          "interrupted": results(disk(1), passed=False),
                          "skipped": results(case("a.b", status="skip")),
                          "empty": results()}.items():
            with self.subTest(name):
                self.assert_failed(self.write(f"{name}.json", run))
        (entry,) = self.series("failed.json").values()
        self.assertIn("FAILED: too slow", entry["extra"])


class SeveralRuns(Report):
    def test_one_runner_gives_medians_and_ranges(self):
        for number, rate in enumerate((1000, 9000, 2000)):
            self.write(f"runs/{number}.json", results(disk(rate), out=str(number)))
        self.assert_order(self.page("runs").text, "Passed", "over 3 runs", "Disk 2.0 GB/s")
        entry = self.series("runs")["storage.depth throughput (depth=8)"]
        self.assertEqual((entry["value"], entry["range"]), (2000, "1000 to 9000"))
        self.assertEqual([(row["run"], row["value"]) for row in self.rows("runs")],
                         [("0", "1000"), ("1", "9000"), ("2", "2000")])

    def test_later_passes_do_not_hide_a_failure(self):
        for day, wrong in enumerate((3, 0, 0)):
            self.write(f"runs/{day}.json", results(
                case("verify.identity", metric("mismatched", wrong, "count", "lower", "exact"),
                     status="fail" if wrong else "pass", reason="they differ" if wrong else None),
                case("a.b", status="pass" if day else "skip", reason=None if day else "busy"),
                started=f"2027-01-0{day + 1}"))
        self.assert_failed("runs")
        self.assert_order(self.page("runs").text, "in 1 of 3 runs: they differ", "mismatched 3",
                          "skipped in 1 of 3 runs: busy", "fail 2027-01-01", "pass 2027-01-02")

    def test_a_fleet_keeps_its_runners_apart_and_leads_with_failures(self):
        self.write("fleet/a/moecheck-results/results.json", results(disk(1000)))
        self.write("fleet/b/1.json", results(disk(2000), cpu="two"))
        self.write("fleet/b/2.json", results(disk(4000), cpu="two"))
        self.write("fleet/c.json", results(disk(5, status="fail", reason="slow"), profile="p.json"))
        self.write("fleet/d.json", results(disk(7), cpu="two", profile="p.json"))
        self.assert_failed("fleet")
        page = self.page("fleet")
        self.assert_order(page.text, "1 of 4 runners failed, over 5 runs", "FAILED p", "slow",
                          "Passed a", "Disk 1.0 GB/s", "Passed b", "Disk 3.0 GB/s", "Passed p (2)")
        self.assertEqual([link["href"] for link in page.all("a")],
                         ["#" + section["id"] for section in page.all("section")])
        self.assertEqual({name.split(":")[0]: entry["value"]
                          for name, entry in self.series("fleet").items()},
                         {"a": 1000, "b": 3000, "p": 5, "p (2)": 7})
        self.assertRegex(self.report("fleet", format="markdown"),
                         r"\| p \| \*\*FAILED\*\* \|.*\n\| a \| passed \|.* 1.0 GB/s")


class NothingUnseen(Report):
    def test_a_failure_inside_an_out_folder_is_reported(self):
        for folder, status in ("runs", "pass"), ("runs/2", "fail"):
            self.write(f"{folder}/results.json", results(disk(1, status=status)))
            self.write(f"{folder}/junit.xml", "")
        self.assert_failed("runs")

    def assert_missing(self, *words, names):
        for format in FORMATS:
            done = self.moecheck("report", *words, "--format", format, "--output", format, status=1)
            self.assertEqual(re.findall("moecheck: (.*): this runner was expected", done.stderr), names)
        html, markdown, table, series = ((self.dir / format).read_text() for format in FORMATS[:4])
        self.assertRegex(html, r"(?s)<title>moecheck: FAILED<.*<h1[^>]*>FAILED<")
        self.assert_order(Page(html).text, *(f"MISSING {name}" for name in names))
        self.assertTrue(markdown.startswith("## moecheck: FAILED"))
        self.assertEqual(markdown.count("**MISSING**"), len(names))
        self.assertNotIn("<img", html + markdown)
        self.assertEqual([row["runner"] for row in csv.DictReader(io.StringIO(table))
                          if row["verdict"] == "fail" and not row["run"]], names)
        return [entry["name"] for entry in json.loads(series)]

    def test_a_missing_runner_fails_the_report(self):
        self.write("fleet/a/results.json", results(disk(1)))
        self.assertEqual(self.assert_missing("fleet", "--expect", "a,b,<img>,b", names=["b", "<img>"]),
                         ["a: storage.depth throughput (depth=8)"])
        self.assert_missing("fleet/a", "fleet/b", "--expect", "a,b", names=["b"])
        self.assert_missing("absent", "--expect", "a", names=["a"])
        (self.dir / "fleet/b").mkdir()
        self.assert_missing("fleet", "--expect", "a,b", names=["b"])
        self.refused("report", "fleet", "--expect", "a", saying="fleet/b: this folder holds no")

    def test_a_runner_is_known_by_its_name_its_folder_or_its_file(self):
        self.write("gpu/fleet/twin/1/results.json", results(disk(1), profile="p.json"))
        self.write("gpu/fleet/other.json", results(disk(2, status="fail"), profile="p.json"))
        self.moecheck("report", "gpu/fleet", "--expect", "p,twin,other")
        self.assert_missing("gpu/fleet", "--expect", "gpu", names=["gpu"])

    def test_a_setting_that_older_runs_lack_makes_no_second_runner(self):
        self.write("runs/1.json", results(disk(1)))
        self.write("runs/2.json", results(disk(3), **{"in-place": False, "ignore-keys": []}))
        self.assertEqual([entry["value"] for entry in self.series("runs").values()], [2])


class FiguresAgree(Report):
    def test_a_real_runs_percentiles_are_its_latencies(self):
        self.need_disk()
        self.make_pair()
        cases = self.cases("run", "storage.direct", "replay.decode", *PAIR, "--cache-sizes", "64K")
        for each in cases.values():
            figures = {figure["name"]: figure for figure in each["metrics"]}
            for percent in "50", "99":
                self.assertAlmostEqual(figures["latency_p50"]["percentiles"][percent]
                                       / figures[f"latency_p{percent}"]["value"], 1, 4)

    def test_the_chart_shows_the_tables_latencies_whatever_the_percentiles(self):
        self.write("run.json", results(case(
            "replay.decode", {**latency(1170000), "value": 915000},
            metric("latency_p99", 1500000, "us", "lower"))))
        self.assert_order(self.page("run.json").text, "915 ms p99 1.5 s", "915,000 1,500,000")

    def test_percentiles_are_merged_as_values_are(self):
        for day, value in enumerate((100, 200, 900)):
            self.write(f"runs/{day}.json", results(case("replay.decode", latency(value)),
                                                   started=str(day)))
        self.assertIn("200 µs p99 298 µs", self.page("runs").text)

    def test_what_is_of_one_run_among_several_says_so(self):
        for day in "12":
            self.write(f"runs/{day}.json", results(
                *every_chart(), case("a.b", notes=["advice: depth 4 gave 9 MB/s"]), started=day))
        self.assert_order(self.page("runs").text, "Memory over time in one run:",
                          "in one run: depth 4 gave 9 MB/s")
        for format in "html", "markdown":
            self.assertIn("the notes below of one", self.report("runs", format=format))
            self.assertNotRegex(self.report("runs/1.json", format=format), "in one run|below of one")

    def test_the_path_mixes_no_cache_sizes(self):
        self.write("run.json", results(disk(1000), case(
            "replay.decode", metric("tokens_per_s", 90, "tokens/s", cache_bytes=MIB),
            metric("tokens_per_s", 9, "tokens/s", cache_bytes=0),
            metric("throughput", 777, cache_bytes=0))))
        self.assertNotIn("777 MB/s in the replay", self.page("run.json").text)

    def test_a_figure_stands_under_its_own_name_and_unit(self):
        self.write("run.json", results(case(
            "toy.wait", metric("wait", 5, "ms", depth=1), metric("wait", 7, "s", depth=2),
            metric("depth", 9, "count", depth=2))))
        self.assertRegex(self.report("run.json", format="markdown"),
                         r"\| depth \| wait, ms \| wait, s \| depth \|\n.*\n"
                         r"\| 1 \| 5 \|  \|  \|\n\| 2 \|  \| 7 \| 9 \|")


class Formats(Report):
    def setUp(self):
        super().setUp()
        self.write("run.json", results(*every_chart(), **{"cache-sizes": []}))

    def test_markdown_leads_with_the_headline(self):
        self.assert_order(self.report("run.json", format="markdown").replace("\n", " "),
                          "## moecheck: passed", r"**Ceiling:** \~12.5 tokens/s (estimated)",
                          "**Bottleneck:** a slow drive", "<details>", "install one",
                          "### toy.loader", "| 77 |")

    def test_a_sentence_of_one_run_among_several_says_so(self):
        self.write("later.json", results(*every_chart(), started="2027-01-05T10:00:00Z",
                                         **{"cache-sizes": []}))
        for format in "html", "markdown":
            self.assertIn("in one run: a slow drive",
                          self.report("run.json", "later.json", format=format))

    def test_csv_has_every_metric_and_every_case(self):
        rows = self.rows("run.json")
        self.assertEqual(
            [(row["case"], row["metric"], row["basis"], float(row["value"])) for row in rows
             if row["metric"]],
            [(each["id"], figure["name"], figure["basis"], figure["value"])
             for each in every_chart() for figure in each["metrics"]])
        self.assertEqual([(row["case"], row["status"], row["kind"]) for row in rows
                          if not row["metric"]],
                         [("gpu.h2d", "skip", ""), ("serve.memory", "pass", "")])

    def test_each_benchmark_file_has_one_direction(self):
        higher = self.series("run.json")
        self.assertEqual(higher["replay.decode tokens_per_s, estimated"]["value"], 12.5)
        self.assertEqual({entry["unit"] for entry in higher.values()},
                         {"MB/s", "%", "tokens/s", "count"})
        self.assertEqual(list(self.series("run.json", format="github-benchmark-smaller")),
                         ["storage.depth latency_p50 (depth=1)"])


class BadInput(Report):
    def test_a_bad_file_is_named_and_leaves_the_old_report(self):
        good = results(*every_chart())
        self.write("good.json", good)
        old = self.write("old.html", "old")
        backwards = [{"seconds": s, "own_bytes": 0, "cached_bytes": 0} for s in (2, 1)]
        for content, cause in (
                (json.dumps(good)[:900], "JSON"), ({"name": "x"}, "not a results file"),
                ({**good, "moecheck_results": 2}, "version 2"),
                ({**results(disk(1, status="fail")), "passed": True}, "storage.depth failed"),
                (results(case("a.b", timeline=[])), "timeline"),
                (results(case("a.b", timeline={"moments": backwards})), "in order"),
                (results(case("a.b", timeline={"moments": [{"seconds": 0}]})), "own_bytes"),
                (results(case("a.b", {**latency(1), "percentiles": {"50": "x"}})), "percentiles")):
            self.write("bad.json", content)
            self.refused("report", "good.json", "bad.json", "--output", old,
                         saying=["bad.json", cause])
        self.refused("report", "absent.json", "--output", old, saying="absent.json")
        self.refused("report", "good.json", "--format", "pdf", saying="markdown")
        self.assertEqual(old.read_text(), "old")

    def test_the_output_never_replaces_an_input(self):
        run = self.write("runs/a.json", results(disk(1)))
        (self.dir / "alias").symlink_to(run)
        for output in (run, "alias"):
            self.refused("report", "runs", "--output", output, saying="is an input")
        self.assertEqual(json.loads(run.read_text()), results(disk(1)))

    def test_the_output_is_whole_or_absent(self):
        self.write("run.json", results(*every_chart()))
        self.refused("report", "run.json", "--output", "out", saying="out",
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
        self.assertEqual(os.listdir(self.dir), ["run.json"])
        self.assertEqual(self.moecheck("report", "run.json", "--output", "out").stdout, "")
        self.assertEqual((self.dir / "out").read_text(), self.report("run.json"))

    def test_text_stays_text(self):
        for cpu in "ab":
            self.write(f"runs/{cpu}.json", hostile_run(HOSTILE, cpu))
        for path in ("runs", "runs/a.json"):
            page = self.page(path)
            self.assertIn(HOSTILE, page.text)
            self.assertEqual(page.all("img") + page.all("script"), [])
            markdown = re.sub("</?(details|summary)>", "", self.report(path, format="markdown"))
            self.assertNotRegex(markdown, r"<|(?<!\\)\[|&\|")
            self.assertIn("'" + HOSTILE, [row["reason"] for row in self.rows(path)])
            self.assertTrue(any(HOSTILE in name for name in self.series(path)))

    def test_no_cell_is_a_formula(self):
        reasons = ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", 'a",=1', "a\n=1"]
        self.write("=run.json", results(
            case("@a.b", metric("-x", -1.5, "+u", kind="context", **{"=p": 1})),
            *(case(f"a.{n}", status="skip", reason=text) for n, text in enumerate(reasons))))
        rows = self.rows("=run.json")
        self.assertEqual(len(rows), 1 + len(reasons))
        self.assertEqual([cell for row in rows for cell in row.values()
                          if re.match(r"\s*[=+@-]", cell)], ["-1.5"])

    def test_control_characters_and_bad_utf8_reach_no_format(self):
        text = "a\x1b[2J\n# b"
        run = results(disk(1, status="fail", reason=text, notes=[text]), cpu=text, started=text)
        self.write("run\n.json", json.dumps(run))
        os.rename(self.dir / "run\n.json", os.fsencode(self.dir) + b"/run\n\xff.json")
        for format in FORMATS:
            self.assertNotRegex(self.report(".", format=format), "\x1b|\n# b|\ufffd")


class Browser:
    """Headless Chromium, driven through its DevTools pipe. It can resolve no host."""

    def __init__(self, program):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (commands, self.commands), (self.replies, replies) = os.pipe(), os.pipe()

        def connect():
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, replies)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        self.process = subprocess.Popen(
            [program, "--headless", "--no-sandbox", "--remote-debugging-pipe", "--no-proxy-server",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
             f"--user-data-dir={self.profile.name}"], env=ENVIRONMENT, preexec_fn=connect,
            close_fds=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self.unread, self.events, self.serial, self.tab = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Network.enable")
        # The page's own policy would hide a lapse in its escaping.
        self.call("Page.setBypassCSP", enabled=True)

    def close(self):
        os.close(self.commands)
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            os.close(self.replies)
            self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            more = select.select([self.replies], [], [], 120)[0] and os.read(self.replies, MIB)
            if not more:
                raise AssertionError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        self.serial += 1
        message = {"id": self.serial, "method": method, "params": params, **self.tab}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.serial:
            pass
        return reply["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1200, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800,
                  deviceScaleFactor=1, mobile=width < 600)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events = []
        self.call("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()
        self.ask("document.querySelectorAll('details').forEach(each => each.open = true)")

    def ask(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def style(self, selector, name):
        return self.ask(f"getComputedStyle(document.querySelector({selector!r})).{name}")


def luminance(colour):
    """As the Web Content Accessibility Guidelines define it."""
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    return sum(weight * (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4)
               for weight, part in zip((0.2126, 0.7152, 0.0722), parts))


class InChromium(Report):
    browser = None

    def setUp(self):
        program = need(shutil.which("chromium"), "chromium")
        super().setUp()
        if not InChromium.browser:
            InChromium.browser = Browser(program)
            self.addClassCleanup(InChromium.browser.close)

    def render(self, *runs):
        paths = [self.write(f"{number}.json", run) for number, run in enumerate(runs)]
        self.moecheck("report", *paths, "--output", "report.html")
        return self.dir / "report.html"

    def test_nothing_overflows_a_phone(self):
        for runs in ([results(*every_chart())], [hostile_run("W" * 300, cpu) for cpu in "ab"]):
            self.browser.open(self.render(*runs), width=320)
            self.assertEqual(self.browser.ask("document.documentElement.scrollWidth"), 320)
            self.assertLess(self.browser.ask(
                "document.querySelector('h1').getBoundingClientRect().bottom"), 200)

    def test_both_schemes_are_legible(self):
        page = self.render(results(*every_chart(), case("a.b", status="fail", reason="no")))
        for scheme in ("light", "dark"):
            self.browser.open(page, scheme=scheme)
            card = luminance(self.browser.style(".card", "backgroundColor"))
            self.assertEqual(card < 0.1, scheme == "dark")
            for selector in ("h1", "h3", ".soft", ".hot", ".status.pass", ".status.skip", "text"):
                ink = luminance(self.browser.style(selector,
                                                   "fill" if selector == "text" else "color"))
                self.assertGreater((max(ink, card) + 0.05) / (min(ink, card) + 0.05), 4.5, selector)

    def test_estimates_look_different(self):
        self.browser.open(self.render(results(*every_chart())))
        for selector, name in ((".big.%s", "fontStyle"), (".%s .line", "strokeDasharray")):
            self.assertNotEqual(self.browser.style(selector % "estimate", name),
                                self.browser.style(selector % "measured", name))

    def test_hostile_text_runs_and_fetches_nothing(self):
        page = self.render(*(hostile_run(HOSTILE, cpu) for cpu in "ab"))
        self.browser.open(page)
        self.assertEqual([event["request"]["url"] for event in
                          self.browser.heard("Network.requestWillBeSent")], [page.as_uri()])
        self.assertEqual(self.browser.ask(
            "document.querySelectorAll('script, link, [src], [href]:not([href^=\"#\"])').length"), 0)
        self.assertIn(HOSTILE, self.browser.ask("document.body.innerText"))

    def test_the_screenshot_script_makes_a_small_picture(self):
        self.render(results(*every_chart()))
        self.moecheck(".", "shot.png", program=ROOT / "ci/screenshot")
        picture = (self.dir / "shot.png").read_bytes()
        self.assertEqual(picture[:4], b"\x89PNG")
        self.assertTrue(20_000 < len(picture) < 200_000, len(picture))
        self.refused("absent", "shot.png", program=ROOT / "ci/screenshot", saying="report.html")


class Descriptions(RunTest):
    def test_a_described_metric_has_its_title_as_a_tooltip(self):
        self.write("run.json", results(*every_chart()))
        page = self.moecheck("report", "run.json").stdout
        self.assertRegex(page, "<th title='[^']+'>throughput, MB/s</th>")
        self.assertRegex(page, "<figcaption title='[^']+'><h3>Experts ")
        self.assertIn("<th>depth</th>", page)
        self.assertIn("<th>widgets", page)
