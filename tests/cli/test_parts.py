"""verify --part and merge."""
import hashlib
import json
import os
import random
import resource
import shutil

from conversions import ConversionTest
from parts import PartsTest
from weights import CONFIG, KEYS, PROJECTIONS, Tensor, draw, flip, moe, part, patch, payload

try:
    import numpy as np

    import quantisers
except ImportError:
    pass

EMBEDDING, OUTPUT = "model.embed_tokens.weight", "lm_head.weight"
# There are 12 experts, so some of 15 parts have none.
COUNTS = 1, 2, 3, 5, 15


def with_large_tensors():
    """The two dense tensors are most of the model, so the parts cut them."""
    return moe() | draw({EMBEDDING: ("F16", 2500, 20), OUTPUT: ("F16", 2500, 20)})


def overwrite(tensors, name, offset, data):
    old = tensors[name].data
    tensors[name] = tensors[name]._replace(data=old[:offset] + data + old[offset + len(data):])


def swap(tensors, a, b):
    tensors[a], tensors[b] = tensors[b], tensors[a]


def swap_experts(tensors, draws):
    a, b = draws.sample(KEYS, 2)
    for name in PROJECTIONS:
        swap(tensors, part(*a, name), part(*b, name))


def shift_experts(tensors, draws):
    layer = draws.randrange(3)
    for expert in range(3):
        for name in PROJECTIONS:
            swap(tensors, part(layer, expert, name), part(layer, expert + 1, name))


def duplicate_expert(tensors, draws):
    layer = draws.randrange(3)
    for name in PROJECTIONS:
        tensors[part(layer, 3, name)] = tensors[part(layer, 0, name)]


def swap_gate_and_up(tensors, draws):
    key = draws.choice(KEYS)
    swap(tensors, part(*key, "gate_proj"), part(*key, "up_proj"))


def flip_a_bit(tensors, draws):
    name = draws.choice([EMBEDDING, part(*draws.choice(KEYS), "up_proj")])
    at = draws.randrange(0, len(tensors[name].data), 2)
    overwrite(tensors, name, at, bytes([tensors[name].data[at] ^ 1]))


def plant_nan(tensors, draws):
    for name in OUTPUT, part(*draws.choice(KEYS), "down_proj"):
        overwrite(tensors, name, draws.randrange(0, len(tensors[name].data), 2), b"\x01\x7e")


def zero_a_matrix(tensors, draws):
    name = draws.choice([OUTPUT, part(*draws.choice(KEYS), "gate_proj")])
    overwrite(tensors, name, 0, bytes(len(tensors[name].data)))


def lose_a_piece(tensors, draws):
    overwrite(tensors, EMBEDDING, 40 * draws.randrange(1500) + 20, bytes(30000))


def kill_rows(tensors, draws):
    overwrite(tensors, EMBEDDING, 40 * draws.randrange(1500), bytes(40000))


def swap_large_tensors(tensors, draws):
    swap(tensors, EMBEDDING, OUTPUT)


def drop_a_matrix(tensors, draws):
    del tensors[part(2, draws.randrange(4), "down_proj")]


FAULTS = (swap_experts, shift_experts, duplicate_expert, swap_gate_and_up, flip_a_bit, plant_nan,
          zero_a_matrix, lose_a_piece, kill_rows, swap_large_tensors, drop_a_matrix)


class SameVerdict(PartsTest):
    def remake(self, tensors, name):
        shutil.rmtree(self.dir / name, ignore_errors=True)
        return self.checkpoint(tensors, name, shards=2, index=True)

    def test_any_fault_in_any_number_of_parts(self):
        said = ""
        for seed in range(int(os.environ.get("PARTS_SEEDS", 3 * len(FAULTS)))):
            draws = random.Random(seed)
            kind = ("alone", "copy", "store")[seed % 3]
            faults = [FAULTS[seed % len(FAULTS)], *draws.sample(FAULTS[:-1], seed // 33 % 3)][::-1]
            with self.subTest(seed=seed, kind=kind, faults=[each.__name__ for each in faults]):
                wrong = with_large_tensors()
                for fault in faults:
                    fault(wrong, draws)
                self.remake(with_large_tensors(), "model")
                self.remake(wrong, "wrong")
                if kind == "store":
                    self.pack("wrong", "--force")
                words = {"alone": ["wrong"], "copy": ["model", "wrong"], "store": ["model", "store"]}
                said += str(self.assert_parts_agree(draws.choice(COUNTS), *words[kind]))
        for phrase in ("has the same bytes as expert 0", "holds layer", "gate and up are swapped",
                       "one bit differs", "NaN", "all zeros", "zero bytes", "swapped with lm_head",
                       "missing from the store"):
            self.assertIn(phrase, said)

    def test_a_sound_model_in_every_form(self):
        self.checkpoint(with_large_tensors())
        self.pack("model")
        self.write("layout.json", {"moecheck_layout": 1, "file": "flat",
                                   "parts": [part("{layer}", "{expert}", name) for name in PROJECTIONS]})
        self.write("flat", b"".join(payload(moe(), *key) for key in KEYS))
        reader = self.write("reader.py", READER)
        for words in (["model"], ["model", "store"], ["store"], ["model", "layout.json"],
                      ["model", "store", "--layers", "1-2", "--require", "verify"],
                      ["model", "--", "python3", reader]):
            with self.subTest(words):
                self.assertEqual(self.assert_parts_agree(3, *words), {})
        self.run_parts(3, "model", "layout.json", status=0)
        self.moecheck("merge", "parts", "--manifest", "merged.json")
        self.moecheck("verify", "model", "layout.json", "--manifest", "whole.json")
        self.assertEqual((self.dir / "merged.json").read_text(), (self.dir / "whole.json").read_text())

    def test_a_damaged_store(self):
        self.checkpoint()
        for damage in (lambda store: flip(store, store.stat().st_size - 1),
                       lambda store: flip(store, store.stat().st_size - 4000),
                       lambda store: os.truncate(store, store.stat().st_size - 9000),
                       lambda store: patch(store, 0, bytes(64))):
            damage(self.pack("model", "--force"))
            self.assertTrue(self.assert_parts_agree(3, "model", "store"))

    def test_each_digest_is_taken_once(self):
        model = self.checkpoint(shards=3)
        lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n"
                 for path in sorted(model.iterdir())]
        self.write("sums", "".join(lines))
        self.assertEqual(self.assert_parts_agree(3, "model", "--digests", "sums"), {})
        proved = [metric["value"] for number in (1, 2, 3)
                  for metric in self.results(f"parts/{number}")["cases"][0]["metrics"]
                  if metric["name"] == "proved_files"]
        self.assertEqual((sum(proved), min(proved)), (4, 1))
        self.write("sums", "".join(lines[:-1]) + 64 * "0" + lines[-1][64:])
        self.assertIn("SHA-256", self.assert_parts_agree(5, "model", "--digests", "sums")["verify.source"])


READER = """import sys
flat = open("flat", "rb").read()
for line in sys.stdin:
    at = (int(line.split()[0]) * 4 + int(line.split()[1])) * 1200
    sys.stdout.buffer.write((1200).to_bytes(8, "little") + flat[at:at + 1200])
"""


class SameVerdictOnConversions(PartsTest, ConversionTest):
    def test_any_fault_in_any_number_of_parts(self):
        def move(weights, roles, a, b):
            for role in roles:
                swap(weights, (*a, role), (*b, role))

        faults = {
            "": lambda weights: None,
            "holds expert 3": lambda weights: move(weights, quantisers.ROLES, (1, 0), (1, 3)),
            "of layer 1": lambda weights: move(weights, ["down"], (0, 0), (1, 3)),
            "gate and up are swapped": lambda weights: swap(weights, (0, 2, "gate"), (0, 2, "up")),
            "scale is 2.0": lambda weights: weights[1, "shared", "down"].__imul__(2),
            "transposed": lambda weights: weights.update({(0, 1, "up"): weights[0, 1, "up"].T.copy()}),
            "shuffled": lambda weights: weights.update({(1, None, "router"): weights[1, None, "router"][::-1]}),
        }
        for seed, (phrase, alike) in enumerate([*((each, None) for each in faults),
                                                ("", 0.01), ("holds expert 3", 0.01)]):
            draws = random.Random(seed)
            with self.subTest(phrase, alike=alike):
                model = quantisers.Model(hidden=128, width=128, shared=True, alike=alike, seed=seed)
                self.put("source", model)
                faults[phrase](model.weights)
                self.put("converted", model, ("gguf Q8_0", "GPTQ", "NVFP4")[seed % 3])
                failures = self.assert_parts_agree(draws.choice((5, 13) if alike else COUNTS),
                                                   "source", "--converted", "converted")
                self.assertEqual(bool(failures), bool(phrase))
                reason = failures.get("verify.values", "")
                notes = self.results("merged")["cases"][-1]["notes"]
                self.assertIn(phrase, reason + notes[0])
                self.assertEqual(notes[0].startswith("first: layer "), bool(phrase))
                self.assertNotRegex(reason, r"expert \d|row \d")

    def test_a_declared_rotation(self):
        model = quantisers.Model(hidden=128, width=128)
        self.put("source", model)
        turn = np.linalg.qr(model.draw(128, 128))[0]
        for key in [key for key in model.weights if key[2] in quantisers.ROLES]:
            model.weights[key] = model.weights[key] @ turn
        self.put("converted", model, "INT4")
        config = json.loads((self.dir / "converted/config.json").read_text())
        config["quantization_config"]["transform_config"] = {"config_groups": {"v": {}}}
        self.write("converted/config.json", config)
        self.assertIn("declares a rotation",
                      self.assert_parts_agree(3, "source", "--converted", "converted")["verify.values"])

    def test_with_a_store_and_with_a_part_missing(self):
        model = quantisers.Model(hidden=128, width=128)
        self.put("source", model)
        self.put("converted", model, "gguf Q8_0")
        self.pack("converted")
        self.assertEqual(self.assert_parts_agree(3, "source", "store", "--converted", "converted"), {})
        self.moecheck("merge", "parts/1", "parts/3", "--out", "merged", status=1)
        self.assertEqual(len(self.reasons()), 6)
        self.assertIn("part 2 of 3 is missing", self.reasons()["verify.values"])


class BytesRead(PartsTest, ConversionTest):
    """The kernel counts the blocks that a command and its children fetch from storage."""

    def bytes_read(self, *words):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
        self.moecheck("verify", *words)
        return 512 * (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before)

    def share_read(self, bound, *words):
        """The count includes the program and the filesystem's own blocks, if they were not cached."""
        first = self.bytes_read(*words)
        return first if first <= bound else self.bytes_read(*words)

    def make_models(self):
        """There are 128 experts, and an embedding that is larger than a share of 64."""
        forms = {EMBEDDING: ("F16", 16384, 512)}
        for layer in range(2):
            forms[f"model.layers.{layer}.mlp.gate.weight"] = ("F16", 64, 512)
            forms[f"model.layers.{layer}.mlp.experts.gate_up_proj"] = ("F16", 64, 512, 512)
            forms[f"model.layers.{layer}.mlp.experts.down_proj"] = ("F16", 64, 512, 256)
        config = CONFIG | {"num_hidden_layers": 2, "num_experts": 64, "hidden_size": 512,
                           "moe_intermediate_size": 256}
        tensors = draw(forms)
        self.checkpoint(tensors, "model", config)
        self.checkpoint({name: Tensor("F32", shape, np.frombuffer(data, "f2").astype("f4").tobytes())
                         for name, (_, shape, data) in tensors.items()}, "source", config)

    def assert_even(self, *words):
        whole = self.bytes_read(*words)
        self.assertGreater(whole, 300e6)
        for count in 2, 8, 64:
            shutil.rmtree(self.dir / "moecheck-results")
            shares = [self.share_read(1.1 * whole / count, *words, "--part", f"{number}/{count}")
                      for number in range(1, count + 1)]
            print(f"# {' '.join(words)}: the largest of {count} parts read "
                  f"{max(shares) * count / whole:.3f}/N of {whole} bytes")
            self.assertLessEqual(max(shares), 1.1 * whole / count)
            self.assertGreater(sum(shares), 0.99 * whole)
            self.moecheck("merge", "moecheck-results")

    def test_each_part_reads_at_most_a_tenth_more_than_its_share(self):
        self.need_disk()
        self.make_models()
        self.pack("source")
        self.assert_even("source", "store")
        self.assert_even("source", "--converted", "model")


class Merge(PartsTest):
    def setUp(self):
        super().setUp()
        self.checkpoint(with_large_tensors())
        self.store = self.pack("model")
        self.run_parts(3, "model", "store", status=0)

    def merge(self, *words, status=0):
        return self.moecheck("merge", *(words or ["parts"]), "--out", "merged", status=status)

    def assert_refused(self, *words, saying):
        """A refusal leaves no earlier verdict behind."""
        self.moecheck("verify", "store", "--out", "merged")
        self.refused("merge", *(words or ["parts"]), "--out", "merged", saying=saying)
        self.assertFalse((self.dir / "merged/results.json").exists())

    def again(self, *words, **options):
        self.run_parts(3, *words, only=[2], **options)

    def test_a_part_never_reads_as_a_pass_of_the_whole(self):
        results = self.results("parts/2")
        self.assertEqual((results["passed"], results["part"]),
                         (False, {"number": 2, "count": 3, "cases_passed": True}))
        folder = self.dir / "parts/2"
        self.assertIn('name="verify.identity (only part 2 of 3)"', (folder / "junit.xml").read_text())
        self.assertRegex((folder / "summary.md").read_text(), "^## moecheck: only part 2 of 3;")
        self.merge()
        for words in (["report", "parts"], ["compare", "merged", "parts/2"],
                      ["calibrate", "parts/2/results.json", "--output", "profile.json"]):
            self.refused(*words, saying="of 3 of a run; name what moecheck merge makes")
        self.moecheck("merge", "parts", "--out", "parts")
        self.assertIn("moecheck: passed", self.moecheck("report", "parts", "--format", "markdown").stdout)
        self.moecheck("merge", "parts", "--out", "parts")
        done = self.moecheck("evidence", "--results", "parts", "--allow", "2", "--output", "evidence.json")
        self.assertIn("of only one part of a run: 6", done.stderr)
        self.assertNotIn("verify.identity", (self.dir / "evidence.json").read_text())

    def test_a_part_that_is_missing_or_was_killed_fails_every_case(self):
        (self.dir / "parts/2/results.json").unlink()
        for words in ["parts"], ["parts/1", "parts/2", "parts/3"], ["parts/3/results.json", "no", "parts/1"]:
            self.merge(*words, status=1)
            self.assertEqual(set(self.reasons().values()),
                             {"part 2 of 3 is missing (killed, or never started?)"})
            self.assertEqual(len(self.reasons()), 5)
        self.assert_refused("nowhere", saying="every part is missing")

    def test_even_a_part_with_nothing_to_read_must_be_there(self):
        self.run_parts(20, "store", status=0)
        for number in range(1, 21):
            if not self.results(f"parts/{number}")["cases"][0]["metrics"][0]["value"]:
                shutil.rmtree(self.dir / f"parts/{number}")
        self.assertIn("of 20 are missing", self.merge(status=1).stdout)

    def test_the_faults_of_the_other_parts_still_show(self):
        flip(self.store, self.store.stat().st_size - 4000)
        statuses = self.run_parts(3, "model", "store")
        shutil.rmtree(self.dir / f"parts/{statuses.index(0) + 1}")
        self.merge(status=1)
        self.assertRegex(self.reasons()["verify.identity"], "one bit differs.*is missing")

    def test_a_part_that_failed_by_its_own_limits_or_did_not_finish(self):
        self.write("profile.json", {"moecheck_profile": 1, "limits": [
            {"case": "verify.identity", "metric": "throughput", "min": 1e12}]})
        self.again("model", "store", "--profile", "profile.json", status=1)
        self.merge(status=1)
        self.assertEqual(list(self.reasons()), ["verify.identity"])
        self.assertIn("part 2 of 3 failed: ", self.reasons()["verify.identity"])
        (self.dir / "parts/2/part.scan").unlink()
        self.merge(status=1)
        self.assertEqual(len(self.reasons()), 5)
        self.run_parts(2, "model", "--", "false", status=1)
        self.merge(status=1)
        self.assertRegex(self.reasons()["verify.identity"], "part 1 of 2 failed: .*reader")

    def test_limits_on_counts_are_for_the_whole_model(self):
        experts = {"case": "verify.identity", "metric": "experts"}
        for limits, failing in (
                ([experts | {"min": 12, "max": 12}, {"case": "verify.source", "metric": "tensors", "min": 1},
                  {"case": "storage.depth", "metric": "throughput", "min": 1}], []),
                ([experts | {"params": {"mirror": 1}, "min": 1}], ["verify.identity"]),
                ([experts | {"max": 11}], ["verify.identity"])):
            with self.subTest(limits):
                self.write("profile.json", {"moecheck_profile": 1, "limits": limits})
                self.assertEqual(list(self.assert_parts_agree(3, "model", "store", "--profile", "profile.json")),
                                 failing)
        self.run_parts(3, "model", "store", only=[1, 3], status=0)
        self.assertIn("maximum of 11", self.merge(status=1).stdout)

    def test_a_glob_may_take_in_an_earlier_verdict(self):
        self.moecheck("merge", "parts", "--out", "parts")
        self.moecheck("merge", *sorted((self.dir / "parts").iterdir()), "--out", "parts")
        self.assert_refused("parts/1/part.scan", saying="parts/1/part.scan: is neither")

    def test_parts_of_different_runs_are_refused(self):
        shutil.copytree(self.dir / "parts/1", self.dir / "copy")
        self.assert_refused("parts", "copy", saying="part 1 of 3 is given twice")
        self.assert_refused("parts", "--job", "7", saying=["no job", "job 7"])
        self.moecheck("verify", "model", "--out", "whole")
        self.assert_refused("parts", "whole", saying="whole: holds no results of verify --part")
        self.moecheck("verify", "model", "store", "--part", "2/4", "--out", "parts/2")
        self.assert_refused(saying=["part 2 of 4", "part 1 of 3"])
        for words, saying in ((["model"], "--store"), (["model", "store", "--allow-nan"], "--allow-nan"),
                              (["model", "store", "--layers", "1"], "--layers"),
                              (["model", "store", "--digests", "off"], "--digests"),
                              (["model", "store", "--job", "7"], "a part of job 7")):
            self.again(*words)
            self.assert_refused(saying=saying)
        self.again("model", "store", "--engine", "pread", "--stall-seconds", "9", "--allow-nan=no")
        self.merge()

    def test_each_machine_may_have_its_own_copy_but_no_other_model(self):
        shutil.copytree(self.dir / "model", self.dir / "elsewhere/model")
        shutil.copy(self.store, self.dir / "elsewhere")
        self.assertNotIn("another copy", self.merge().stdout)
        self.assertIn("a part read another copy of the store",
                      self.merge("parts", "--store", "elsewhere/store").stdout)
        self.again("elsewhere/model", "elsewhere/store")
        self.assertIn("a part read another copy of the store", self.merge().stdout)
        for store in self.store, self.dir / "elsewhere/store":
            flip(store, store.stat().st_size - 4000)
        self.assertIn(1, self.run_parts(3, "model", "elsewhere/store"))
        self.assertIn("another copy of the store", self.merge("parts", "--store", "store", status=1).stdout)
        self.pack("model", "--force")
        self.run_parts(3, "model", "store", status=0)
        self.checkpoint(with_large_tensors() | draw({OUTPUT: ("F16", 2500, 20)}, "other"), "other/model")
        self.again("other/model", "store")
        self.assert_refused(saying=["part 2 of 3", "another model"])
        self.again("model", "store")
        shutil.rmtree(self.dir / "model")
        self.assert_refused(saying=["model: is not here", "--model"])
        self.merge("parts", "--model", "elsewhere/model")

    def test_an_input_that_changed_since_is_refused(self):
        before = self.store.stat()
        flip(self.store, 5000)
        flip(self.store, 5000)
        self.assert_refused(saying=["part 1 of 3", "stale", "store was written"])
        os.utime(self.store, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assert_refused(saying="stale")
        self.run_parts(3, "model", "store")
        self.pack("model", "--force")
        self.assert_refused(saying="stale")
        self.run_parts(3, "model", "store", env={"CI": "true"})
        self.store.rename(self.dir / "kept")
        self.pack("model")
        self.merge()

    def test_a_damaged_part_file_is_refused(self):
        path = self.dir / "parts/2/part.scan"
        sound, draws = path.read_bytes(), random.Random(1)
        for at in draws.sample(range(len(sound)), 5):
            for damaged in sound[:at], sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1:]:
                path.write_bytes(damaged)
                self.refused("merge", "parts", saying="parts/2/part.scan: is damaged")
        shutil.copy(self.dir / "parts/1/part.scan", path)
        self.assert_refused(saying="is of part 1 of 3, but the results")
        path.unlink()
        self.assert_refused(saying="part.scan: is missing")
        path.write_bytes(sound)
        self.write("parts/2/results.json", "{")
        self.assert_refused(saying="parts/2/results.json")

    def test_the_results_of_a_part_are_not_replaced(self):
        self.refused("merge", "parts", "--out", "parts/1", saying="holds the results of a part")
        self.merge()


class Choice(PartsTest):
    def setUp(self):
        super().setUp()
        self.checkpoint()

    def test_auto(self):
        def array(task, least, most, count):
            return {"SLURM_ARRAY_TASK_ID": task, "SLURM_ARRAY_TASK_MIN": least, "SLURM_PROCID": 0,
                    "SLURM_ARRAY_TASK_MAX": most, "SLURM_ARRAY_TASK_COUNT": count, "SLURM_NTASKS": 1,
                    "SLURM_ARRAY_JOB_ID": 7, "SLURM_JOB_ID": 8}

        gitlab = {"CI_NODE_INDEX": 2, "CI_NODE_TOTAL": 5, "CI_PIPELINE_ID": 7}
        for variables, expected in (
                ({"SLURM_PROCID": 3, "SLURM_NTASKS": 4, "SLURM_JOB_ID": 7}, "4-of-4"),
                ({"SLURM_PROCID": 0, "SLURM_NTASKS": 4, "SLURM_STEP_NUM_TASKS": 2, "SLURM_JOB_ID": 7}, "1-of-2"),
                (array(0, 0, 7, 8), "1-of-8"), (array(20, 10, 25, 4), "3-of-4"), (array(5, 5, 5, 1), "1-of-1"),
                (array(2, 1, 3, 3) | {"SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 1}, "4-of-6"),
                (gitlab, "2-of-5"), (gitlab | {"SLURM_PROCID": 0, "SLURM_NTASKS": 1}, "2-of-5"),
                ({}, "name the part"), ({"CI_NODE_TOTAL": 1}, "name the part"),
                (array(3, 1, 7, 3), "evenly spaced"), (array(1, 1, 4, 3), "evenly spaced"),
                (gitlab | {"CI_NODE_INDEX": 0}, "CI_NODE_INDEX is 0"),
                ({"SLURM_PROCID": "x", "SLURM_NTASKS": 4}, "not a whole number"),
                ({"SLURM_ARRAY_TASK_ID": 1}, "SLURM_ARRAY_TASK_MIN is not set")):
            with self.subTest(variables):
                words = "verify", "model", "--part", "auto", "--out", "out"
                env = {name: str(value) for name, value in variables.items()}
                if "-of-" not in expected:
                    self.refused(*words, env=env, saying=["--part auto", expected])
                    continue
                self.moecheck(*words, env=env)
                (folder,) = (self.dir / "out").iterdir()
                self.assertEqual(folder.name, f"part-{expected}")
                self.assertEqual(json.loads((folder / "part.scan").read_bytes().split(b"\n")[0])["job"], "7")
                shutil.rmtree(folder)

    def test_bad_usage(self):
        for text, saying in (("0/4", "from 1 to N"), ("5/4", "from 1 to N"), ("1/0", "from 1 to N"),
                             ("1", "I/N"), ("1/2/3", "I/N"), ("-1/2", "I/N"), ("1/5000", "4096"),
                             ("", "empty")):
            self.refused("verify", "model", "--part", text, saying=saying)
        self.refused("verify", "model", "x", "--part", "1/2", "--manifest", "m", saying="moecheck merge")
        self.refused("verify", "model", "--part", "1/2", "--float-reader", "8", "--", "true",
                     saying="--layers")

    def test_no_other_output_takes_the_name_of_a_suites_file(self):
        self.pack("model")
        (self.dir / "out").mkdir()
        (self.dir / "link").symlink_to("out")
        for name in "link/faults.json", "out/../out/part.scan", "out/serve.log":
            self.refused("verify", "model", "store", "--out", "out", "--manifest", name,
                         saying="where the results go")
        self.refused("run", "verify", "storage.depth", "--model", "model", "--store", "store",
                     "--out", "out", "--iolog", "link/faults.json", saying="--iolog")
