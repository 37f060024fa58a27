"""verify --mirror. The mirrors lie in memory, since two copies on one drive are refused."""
import json
import os
import resource
import shutil

from parts import PartsTest
from runs import RunTest
from support import value
from weights import CONFIG, KEYS, PROJECTIONS, draw, flip, moe, part, payload


class Mirrors(PartsTest):
    def setUp(self):
        super().setUp()
        self.memory = RunTest.tmpfs_folder(self)
        self.checkpoint()
        self.pack("model")
        self.mirrors = [shutil.copy(self.dir / "store", self.memory / name) for name in "ab"]
        self.options = [word for path in self.mirrors for word in ("--mirror", path)]

    def test_each_copy_is_counted(self):
        self.assertEqual(self.assert_parts_agree(3, "model", "store", *self.options), {})
        for case in self.results("whole")["cases"][:4]:
            self.assertEqual([value(case, "experts", mirror=number) for number in (1, 2)], [12, 12])

    def test_a_fault_names_its_copy(self):
        end = os.path.getsize(self.mirrors[1])
        flip(self.mirrors[1], end - 4000)
        flip(self.mirrors[0], end - 1)
        failures = self.assert_parts_agree(3, "model", "store", *self.options)
        self.assertEqual({name: reason[:10] for name, reason in failures.items()},
                         {"verify.identity": "mirror 2: ", "verify.hash": "mirror 2: ",
                          "verify.alignment": "mirror 1: "})
        self.assertRegex(failures["verify.identity"], "layer 2 expert 3.* of b: one bit differs$")
        faults = json.loads((self.dir / "whole/faults.json").read_text())["faults"]
        self.assertEqual([fault["mirror"] for fault in faults], [1, 2, 2])
        flip(self.dir / "store", end - 4096 - 4000)
        self.assertRegex(self.assert_parts_agree(2, "model", "store", *self.options)["verify.identity"],
                         "^the store: .*layer 2 expert 2.*; and mirror 2: .*layer 2 expert 3")
        self.moecheck("verify", "model", self.pack("model", "--force"), *self.options,
                      "--manifest", "manifest.json", status=1)
        self.assertFalse((self.dir / "manifest.json").exists())

    def test_a_mirror_that_is_cut_or_cannot_be_opened(self):
        os.truncate(self.mirrors[0], os.path.getsize(self.mirrors[0]) - 9000)
        os.truncate(self.mirrors[1], 100)
        self.assertRegex(self.assert_parts_agree(2, "model", "store", *self.options)["verify.coverage"],
                         "^mirror 1: .*; and mirror 2: the store cannot be opened")

    def test_with_no_model_a_sound_store_of_another_model_is_no_mirror(self):
        self.assertEqual(self.assert_parts_agree(3, "store", *self.options), {})
        self.pack(self.checkpoint(moe("other"), "other"), "--force", name=self.mirrors[1])
        self.assertRegex(self.assert_parts_agree(3, "store", *self.options)["verify.hash"],
                         "^mirror 2: 12 faults.*another hash than in the store")

    def test_a_mirror_may_have_the_parts_in_another_order(self):
        order = PROJECTIONS[::-1]
        layout = self.write(self.memory / "layout.json", {
            "moecheck_layout": 1, "file": "flat",
            "parts": [part("{layer}", "{expert}", name) for name in order]})
        flat = self.write(self.memory / "flat", b"".join(payload(moe(), *key, order) for key in KEYS))
        self.assertEqual(self.assert_parts_agree(2, "model", "store", "--mirror", layout), {})
        for offset in 0, 500, 1199:
            flip(flat, offset)
            self.moecheck("verify", "model", "store", "--mirror", layout, status=1)
            flip(flat, offset)

    def test_a_copy_of_the_model_is_compared_in_one_reading_of_the_model(self):
        self.need_disk()
        model = self.checkpoint(moe() | draw({"lm_head.weight": ("F16", 300000, 20)}), "large", CONFIG)
        copies = [shutil.copytree(model, self.memory / name) for name in "cd"]
        words = "large", "--mirror", copies[0], "--mirror", copies[1], "--require", "verify"
        self.assertEqual(self.assert_parts_agree(3, *words), {})
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
        self.moecheck("verify", *words)
        read = 512 * (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before)
        self.assertAlmostEqual(read / (model / "model.safetensors").stat().st_size, 1, delta=0.1)
        flip(copies[1] / "model.safetensors", 7_000_001)
        self.assertRegex(self.assert_parts_agree(3, *words)["verify.identity"],
                         "^mirror 2: tensor lm_head.weight.* offset 7000001 ")
