"""verify --converted: honest conversions pass, and each planted cause is caught and named."""
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import conversions
from conversions import ConversionTest
from support import ROOT, need, samples, value
from weights import patch, read_header, without

np = getattr(conversions, "np", None)
quantisers = getattr(conversions, "quantisers", None)

ROLES = ("gate", "up", "down")
WITH_ZERO_POINTS = ["INT4", "GPTQ", "GPTQ2", "AWQ", "MLX", "picchio", "gguf Q4_1"]
FORMS = ["BF16", "FP8", "channel FP8", "MXFP4", "NVFP4", "ModelOpt", *WITH_ZERO_POINTS,
         "gguf F16", "gguf Q8_0", "gguf MXFP4"]


def libggml():
    found = subprocess.run(["pkg-config", "--variable=libdir", "llama"], capture_output=True,
                           text=True).stdout.strip()
    return need(found and list(Path(found).glob("libggml-base.so*")), "libggml-base")[0].parent


def interleave(weights, layer, expert):
    both = np.concatenate([weights[layer, expert, "gate"], weights[layer, expert, "up"]])
    weights[layer, expert, "gate"], weights[layer, expert, "up"] = both[0::2], both[1::2]


def swap(weights, a, b):
    weights[a], weights[b] = weights[b], weights[a]


class Honest(ConversionTest):
    def test_every_family_passes_with_its_own_errors(self):
        model = quantisers.Model(layers=1, experts=3, hidden=384, width=128)
        self.put("source", model)
        for form in FORMS:
            with self.subTest(form):
                decoded = self.put("converted", model, form)
                case = self.compare()
                self.assert_errors(model, decoded)
                self.assertEqual((value(case, "experts"), value(case, "mismatched_experts")), (3, 0))
                self.assertIn("checked for health, and not compared", case["said"])

    def test_metrics_and_table(self):
        model = quantisers.Model(shared=True)
        self.put("source", model)
        self.put("converted", model, "gguf Q8_0")
        case, table = self.compare(), self.table()
        self.assertEqual(set(self.found), {"verify.source", "verify.values"})
        self.assertEqual(set(table), {key for key in model.weights if key[2] != "norm"})
        self.assertEqual(list(table[0, None, "router"].items()),
                         [("stack", "main"), ("layer", "0"), ("expert", ""), ("role", "router"),
                          ("type", "F32"), ("relative_error", "0"), ("gain", "1"),
                          ("verdict", "pass")])
        errors = [float(row["relative_error"]) for row in table.values() if row["type"] == "Q8_0"]
        for statistic, expected in ("median", np.median(errors)), ("worst", max(errors)):
            self.assertAlmostEqual(value(case, "relative_error", type="Q8_0", statistic=statistic),
                                   expected, places=5)

    def test_a_quantised_source(self):
        model = quantisers.Model(layers=1)
        model.weights.update(self.put("source", model, "FP8"))
        for form in "BF16", "gguf Q4_1":
            self.put("converted", model, form)
            self.compare()

    def test_dead_rows_and_outliers(self):
        model = quantisers.Model(layers=1)
        model.weights[0, 1, "up"][5] *= 1e-20
        model.weights[0, 1, "down"][:, 5] *= 1e-20
        model.weights[0, 2, "gate"][9, 9] = 1
        self.put("source", model)
        for form in "gguf Q8_0", "NVFP4", "GPTQ":
            self.put("converted", model, form)
            self.compare()

    def test_matrices_larger_than_the_buffers(self):
        model = quantisers.Model(layers=1, experts=1, hidden=4096, width=2560)
        self.put("source", model)
        model.weights[0, 0, "down"][4000] *= -1
        decoded = self.put("converted", model, "GPTQ")
        for engine in "io_uring", "pread":
            self.assert_wrong(self.compare("--engine", engine, status=1), [(0, 0, "down")],
                              "row 4000 is wrong")
            self.assertEqual(self.found["verify.source"]["status"], "pass")
        self.assert_errors(model, {key: decoded[key] for key in [(0, 0, "gate"), (0, 0, "up")]})


class Layouts(ConversionTest):
    def fused(self, name, model, family, interleaved=False, transposed=False, biases=None):
        tensors = quantisers.layer_tensors(model)
        pair = np.stack([model.stacked(0, "gate"), model.stacked(0, "up")], 2 if interleaved else 1)
        for projection, values in (("gate_up", pair.reshape(model.experts, -1, model.hidden)),
                                   ("down", model.stacked(0, "down"))):
            tensors[f"model.layers.0.mlp.experts.{projection}_proj"] = quantisers.bf16(
                values.swapaxes(1, 2) if transposed else values)
        for projection, values in (biases or {}).items():
            tensors[f"model.layers.0.mlp.experts.{projection}_proj_bias"] = quantisers.bf16(values)
        quantisers.save(self.dir / name, tensors, model.config(model_type=family))

    def test_fused_meets_per_expert(self):
        model = quantisers.Model(layers=1, hidden=384, width=128)
        decoded = self.put("converted", model, "AWQ")
        for family, layout in (("qwen3_moe", {}), ("llama4_text", {"transposed": True}),
                               ("gpt_oss", {"transposed": True, "interleaved": True})):
            with self.subTest(family):
                self.fused("source", model, family, **layout)
                self.compare()
                self.assert_errors(model, decoded)

    def test_the_layout_is_never_the_one_that_fits_best(self):
        model = quantisers.Model(layers=1, experts=2)
        self.put("source", model)
        self.fused("converted", model, "qwen3_moe", interleaved=True)
        self.assert_wrong(self.compare(status=1),
                          [(0, expert, role) for expert in (0, 1) for role in ("gate", "up")],
                          "interleaved")
        self.fused("converted", model, "qwen3_moe", transposed=True)
        case = self.compare(status=1)
        self.assertRegex(case["reason"], r"wrong, in layer \d: transposed$")
        self.assertRegex(case["notes"][0], r"^first: layer \d expert \d, \w+ \(\w+\) \(tensor ")

    def test_biases(self):
        model = quantisers.Model(layers=1)
        layout = {"transposed": True, "interleaved": True}
        biases = {"gate_up": model.draw(4, 512), "down": model.draw(4, 256)}
        self.fused("source", model, "gpt_oss", **layout, biases=biases)
        self.fused("converted", model, "gpt_oss", **layout, biases=biases)
        self.compare()
        biases["gate_up"][2, 2 * 77 + 1] += 0.05
        self.fused("converted", model, "gpt_oss", **layout, biases=biases)
        self.assert_wrong(self.compare(status=1), [(0, 2, "up")], "expert 2, up bias.*row 77")
        self.put("converted", model)
        case = self.compare(status=1)
        self.assertIn("a bias is missing", case["reason"])
        self.assertIn("gate bias: missing", case["notes"][0])

    def test_a_bias_of_zeros_is_no_bias(self):
        model = quantisers.Model(layers=1)
        self.put("source", model)
        tensors, _ = quantisers.convert(model, "GPTQ")
        tensors.update({name.replace("qweight", "bias"): quantisers.bf16(np.zeros(256))
                        for name in list(tensors) if name.endswith("qweight")})
        quantisers.save(self.dir / "converted", tensors,
                        model.config(**quantisers.SCHEMES["GPTQ"].config))
        self.compare()

    def test_a_router_of_an_unknown_name_is_said_not_to_be_compared(self):
        model = quantisers.Model(layers=1)
        tensors, _ = quantisers.convert(model, "BF16")
        tensors["model.layers.0.mlp.chooser.weight"] = tensors.pop("model.layers.0.mlp.gate.weight")
        for name in "source", "converted":
            quantisers.save(self.dir / name, tensors, model.config())
        self.assertIn("no router was compared in 1 layer,", self.compare()["said"])

    def test_a_dropped_prediction_layer_is_a_note(self):
        model = quantisers.Model(layers=2)
        tensors, _ = quantisers.convert(model, "BF16")
        config = model.config(num_hidden_layers=1, num_nextn_predict_layers=1)
        quantisers.save(self.dir / "source", tensors, config)
        quantisers.save(self.dir / "converted", without(tensors, "layers.1."), config)
        self.assertIn("dropped 1 prediction layer", self.compare()["said"])
        quantisers.save(self.dir / "converted", tensors, config)
        self.compare()
        self.assertIn("\nprediction,0,3,down,",
                      (self.dir / "moecheck-results" / "values.csv").read_text())


class Causes(ConversionTest):
    def test_each_cause_in_each_family(self):
        model = quantisers.Model(layers=1, experts=8)
        self.put("source", model)
        wrong = model.copy()
        wrong.weights[0, 0, "down"] = wrong.weights[0, 3, "down"].copy()
        swap(wrong.weights, (0, 1, "gate"), (0, 1, "up"))
        interleave(wrong.weights, 0, 2)
        wrong.weights[0, 4, "down"] = wrong.weights[0, 4, "down"].T
        wrong.weights[0, 5, "up"] *= 2
        wrong.weights[0, 6, "down"][77] = 0
        planted = {(0, 0, "down"): "holds expert 3", (0, 1, "gate"): "gate and up are swapped",
                   (0, 2, "gate"): "gate and up are interleaved", (0, 4, "down"): "transposed",
                   (0, 5, "up"): r"scale is 2\.0 x", (0, 6, "down"): "row 77 is wrong"}
        for form in FORMS:
            slips = {(0, 7, "down"): "zero point off by one"} if form in WITH_ZERO_POINTS else {}
            causes = {**planted, **slips}
            with self.subTest(form):
                self.put("converted", wrong, form, slips)
                self.assert_wrong(self.compare(status=1), [*causes, (0, 1, "up"), (0, 2, "up")],
                                  f"^{len(causes)} of 8 experts are wrong, in layer 0: ",
                                  *[rf"expert {expert}, {role} \(\w+\): {words}"
                                    for (_, expert, role), words in causes.items()])

    def broken(self, model, change, form="gguf Q8_0"):
        self.put("source", model)
        wrong = model.copy()
        change(wrong.weights)
        self.put("converted", wrong, form)
        return self.compare(status=1)

    def test_a_shuffled_router(self):
        def change(weights):
            weights[1, None, "router"] = weights[1, None, "router"][[0, 3, 2, 1]]

        self.assert_wrong(self.broken(quantisers.Model(), change), [(1, None, "router")],
                          "1 router is wrong, in layer 1", "row 1 holds expert 3")

    def test_a_shared_expert_of_another_layer(self):
        def change(weights):
            weights[1, "shared", "up"] = weights[0, "shared", "up"]

        self.assert_wrong(self.broken(quantisers.Model(shared=True), change), [(1, "shared", "up")],
                          "holds the shared expert of layer 0")

    def test_the_bytes_of_a_transposed_matrix_that_is_not_square(self):
        def change(weights):
            weights[0, 1, "down"] = weights[0, 1, "down"].T.reshape(384, 128)
            weights[0, 2, "gate"] = weights[0, 2, "gate"].reshape(384, 128).T

        self.assert_wrong(self.broken(quantisers.Model(1, 4, 384, 128), change),
                          [(0, 1, "down"), (0, 2, "gate")], r"transposed\nfirst: [^:]*: error .*2 matrices")

    def test_swapped_nibbles_and_nan(self):
        def change(weights):
            weights[0, 1, "down"] = weights[0, 1, "down"][:, np.arange(256) ^ 1]
            weights[0, 2, "up"][40, 3] = np.nan

        self.assert_wrong(self.broken(quantisers.Model(layers=1), change, "gguf F16"),
                          [(0, 1, "down"), (0, 2, "up")], "nibbles", "row 40 has NaN")
        self.assertRegex(self.found["verify.source"]["reason"], "^the conversion: .*NaN")

    def test_the_source_and_the_conversion_in_each_others_places(self):
        model = quantisers.Model(layers=1)
        self.put("converted", model)
        for form in "gguf Q4_1", "FP8", "GPTQ2":
            self.put("source", model, form)
            self.assertIn("change places", self.compare(status=1)["reason"])

    def test_a_missing_expert(self):
        model = quantisers.Model()
        self.put("source", model)
        tensors = without(quantisers.convert(model, "BF16")[0], "layers.1.mlp.experts.2.")
        quantisers.save(self.dir / "converted", tensors, model.config())
        self.assert_wrong(self.compare(status=1), [(1, 2, role) for role in ROLES], "missing")
        self.compare("--layers", "0")

    def test_one_zeroed_page(self):
        model = quantisers.Model(layers=1)
        self.put("source", model)
        self.put("converted", model, "gguf Q4_1")
        patch(self.dir / "converted", 16 * 4096, bytes(4096))
        self.assertEqual(value(self.compare(status=1), "mismatched_experts"), 1)

    def test_zeroed_codes_are_no_wrong_zero_point(self):
        model = quantisers.Model(layers=1, experts=1)
        self.put("source", model)
        for form, tensor in (("INT4", "experts.0.up_proj.weight_packed"),
                             ("MLX", "switch_mlp.up_proj.weight")):
            self.put("converted", model, form)
            path = self.dir / "converted" / "model.safetensors"
            header, start = read_header(path.read_bytes())
            first, row = header[f"model.layers.0.mlp.{tensor}"]["data_offsets"][0], 128
            patch(path, start + first + 77 * row, bytes(8 * row))
            self.assert_wrong(self.compare(status=1), [(0, 0, "up")], "row 77 and 7 more are wrong")

    def test_the_health_of_the_source_is_checked_in_experts_and_out_of_them(self):
        model = quantisers.Model(layers=1)
        self.put("converted", model, "FP8")
        for tensor in "mlp.experts.3.down_proj", "post_attention_layernorm":
            self.put("source", model)
            path = self.dir / "source" / "model.safetensors"
            header, start = read_header(path.read_bytes())
            patch(path, start + header[f"model.layers.0.{tensor}.weight"]["data_offsets"][1] - 2,
                  b"\xff\x7f")
            self.compare(status=1)
            self.assertRegex(self.found["verify.source"]["reason"], f"^the source: .*{tensor}.*NaN")


class Siblings(ConversionTest):
    def test_upcycled_experts_are_told_apart(self):
        model = quantisers.Model(layers=1, alike=0.01)
        self.put("source", model)
        wrong = model.copy()
        for role in ROLES:
            swap(wrong.weights, (0, 1, role), (0, 3, role))
        for form in "gguf Q8_0", "NVFP4", "GPTQ", "GPTQ2":
            with self.subTest(form):
                self.put("converted", model, form)
                self.compare()
                self.put("converted", wrong, form)
                self.assert_wrong(self.compare(status=1),
                                  [(0, expert, role) for expert in (1, 3) for role in ROLES],
                                  "expert 1, gate.*holds expert 3")

    def test_siblings_that_differ_in_a_few_weights_raise_no_alarm(self):
        model = quantisers.Model(layers=1, experts=16, hidden=128, width=128)
        for role in ROLES:
            for expert in range(1, 16):
                values = model.weights[0, 0, role].copy()
                values.flat[model.random.integers(0, values.size, 2)] += 0.05 * model.draw(2)
                model.weights[0, expert, role] = quantisers.to_bf16(values)
        self.put("source", model)
        self.put("converted", model, "gguf Q4_1")
        self.compare("--allow-duplicates")

    def test_more_siblings_than_are_tried_one_by_one(self):
        model = quantisers.Model(layers=1, experts=80, hidden=128, width=128, alike=0.05)
        self.put("source", model)
        self.put("converted", model, "gguf Q4_1")
        self.compare()
        for moved in [10, 70], list(range(80)):
            wrong = model.copy()
            for expert, other in zip(moved, np.roll(moved, 1)):
                wrong.weights[0, expert, "up"] = model.weights[0, other, "up"]
            self.put("converted", wrong, "gguf Q4_1")
            self.assert_wrong(self.compare(status=1), [(0, expert, "up") for expert in moved],
                              "holds expert")


class OtherBases(ConversionTest):
    def setUp(self):
        super().setUp()
        self.model = quantisers.Model(layers=1, shared=True)
        self.put("source", self.model)

    def rescaled(self):
        other = self.model.copy()
        inputs = np.exp(25 * other.draw(256))
        for (layer, expert, role), values in other.weights.items():
            values *= 1 / inputs if role == "norm" else 1 if role == "down" else inputs
            if role == "down":
                neurons = np.exp(25 * other.draw(256))
                other.weights[layer, expert, "up"] *= neurons[:, None]
                values /= neurons
        return other

    def test_rescaling_is_undone(self):
        for form in "AWQ", "FP8", "BF16":
            with self.subTest(form):
                self.put("converted", self.rescaled(), form)
                self.assertIn("4 experts were rescaled", self.compare()["said"])

    def test_rescaling_excuses_no_fault(self):
        wrong = self.rescaled()
        wrong.weights[0, None, "router"] = self.model.weights[0, None, "router"]
        wrong.weights[0, 0, "gate"] *= 2
        wrong.weights[0, 1, "up"][77] = 0
        wrong.weights[0, 2, "down"][77] = 0
        self.put("converted", wrong, "AWQ")
        self.assert_wrong(self.compare(status=1),
                          [(0, None, "router"), (0, 0, "gate"), (0, 1, "up"), (0, 2, "down")],
                          "router.*was rescaled, and it was not", r"scale is 2\.0 x", "row 77")

    def test_another_norm_alone_is_no_rescaling(self):
        self.put("converted", quantisers.Model(layers=1, shared=True, seed=1), "AWQ")
        self.assertNotIn("as AWQ does", self.compare(status=1)["said"])
        wrong = self.model.copy()
        wrong.weights[0, None, "norm"] *= 0
        wrong.weights[0, 1, "gate"] *= 1.005
        self.put("converted", wrong, "gguf F16")
        case = self.compare(status=1)
        self.assert_wrong(case, [(0, 1, "gate")], "scale is")
        self.assertNotIn("as AWQ does", case["said"])

    def test_a_factor_that_the_down_does_not_undo(self):
        wrong = self.model.copy()
        wrong.weights[0, 1, "up"] *= np.exp(25 * wrong.draw(256, 1))
        self.put("converted", wrong, "AWQ")
        self.assert_wrong(self.compare(status=1), [(0, 1, "up")])

    def test_a_declared_rotation_neither_passes_nor_is_damage(self):
        rotated = self.model.copy()
        turn = np.linalg.qr(rotated.draw(256, 256))[0]
        for key in [key for key in rotated.weights if key[2] in ROLES]:
            rotated.weights[key] = rotated.weights[key] @ turn
        self.put("converted", rotated, "INT4")
        self.assertIn("unrelated", self.compare(status=1)["reason"])
        config = json.loads((self.dir / "converted" / "config.json").read_text())
        config["quantization_config"]["transform_config"] = {"config_groups": {"v": {}}}
        self.write("converted/config.json", config)
        case = self.compare(status=1)
        self.assertIn("declares a rotation", case["reason"])
        self.assertNotIn("wrong", case["said"])
        self.assertEqual({row["verdict"] for key, row in self.table().items() if key[2] in ROLES},
                         {"unchecked"})


READER = """
import struct, sys, numpy
weights = numpy.load("floats.npz")
for line in sys.stdin:
    layer, expert = line.split()[:2]
    data = b"".join(weights[f"{layer} {expert} {role}"].astype("<f4").tobytes()
                    for role in sys.argv[1:])
    sys.stdout.buffer.write(struct.pack("<Q", len(data)) + data)
"""


class FloatReader(ConversionTest):
    def ask(self, decoded, roles=ROLES, bits=4, status=0):
        np.savez(self.dir / "floats.npz",
                 **{" ".join(map(str, key)): values for key, values in decoded.items()})
        return self.compare("--float-reader", bits, "--", sys.executable, "-c", READER, *roles,
                            converted=None, status=status)

    def test_answers_are_judged_by_their_bits(self):
        model = quantisers.Model(hidden=384, width=128)
        self.put("source", model)
        decoded = quantisers.convert(model, "INT4")[1]
        self.assertEqual(value(self.ask(decoded), "experts"), 8)
        self.assert_errors(model, decoded)
        self.assertIn("more error than the type explains", self.ask(decoded, bits=8, status=1)["said"])
        self.assertIn("swapped", self.ask(decoded, ("up", "gate", "down"), status=1)["reason"])
        self.assertIn("short", self.ask(decoded, ("gate", "up"), status=1)["reason"])
        interleave(decoded, 1, 2)
        self.assert_wrong(self.ask(decoded, status=1), [(1, 2, "gate"), (1, 2, "up")], "interleaved")

    def test_siblings(self):
        model = quantisers.Model(alike=0.02)
        self.put("source", model)
        decoded = quantisers.convert(model, "INT4")[1]
        decoded[1, 0, "down"] = decoded[1, 2, "down"]
        self.assert_wrong(self.ask(decoded, status=1), [(1, 0, "down")], "holds expert 2")


class Command(ConversionTest):
    def setUp(self):
        super().setUp()
        self.model = quantisers.Model()
        self.put("source", self.model)
        self.put("converted", self.model, "gguf Q8_0")

    def test_a_store_is_compared_with_the_conversion_by_bytes(self):
        self.moecheck("pack", "converted", "store")
        self.compare("store", "--require", "verify")
        self.assertEqual({case["status"] for case in self.found.values()}, {"pass"})
        entry = json.loads(self.moecheck("inspect", "store", "--json").stdout)["entries"][3]
        patch(self.dir / "store", entry["parts"][0]["offset"] + 5, b"\x80")
        self.assertEqual(self.compare("store", status=1)["status"], "pass")
        self.assertEqual(self.found["verify.identity"]["status"], "fail")

    def test_a_store_of_the_source_is_no_store_of_the_conversion(self):
        self.moecheck("pack", "source", "store")
        self.compare("store", status=1)
        self.assertIn("packed from the conversion", self.found["verify.identity"]["reason"])

    def test_a_layout_rule_names_the_conversions_tensors(self):
        self.put("quantised", self.model, "FP8")
        entries = json.loads(self.moecheck("inspect", "quantised", "--json").stdout)["entries"]
        rule = {"moecheck_layout": 1, "file": "{layer}-{expert}.bin", "parts": [
            re.sub(r"layers\.\d+(.*experts)\.\d+", r"layers.{layer}\1.{expert}", part["tensor"])
            for part in entries[0]["parts"]]}
        weights = next((self.dir / "quantised").glob("*.safetensors")).read_bytes()
        for entry in entries:
            (self.dir / f"{entry['layer']}-{entry['expert']}.bin").write_bytes(
                b"".join(weights[part["offset"]:][:part["length"]] for part in entry["parts"]))
        self.write("rule.json", rule)
        cases = self.cases("verify", "source", "rule.json", "--converted", "quantised")
        self.assertEqual(cases["verify.identity"]["status"], "pass")

    def test_no_output_replaces_a_file_of_the_source(self):
        self.moecheck("pack", "converted", "store")
        shard = next((self.dir / "source").glob("*.safetensors"))
        before = shard.read_bytes()
        self.moecheck("verify", "source", "store", "--converted", "converted", "--manifest", shard,
                      "--force", status=2)
        self.assertEqual(shard.read_bytes(), before)

    def test_a_conversion_as_the_store_fails_unread(self):
        self.moecheck("pack", "converted", "store")
        self.put("quantised", self.model, "FP8")
        self.moecheck("pack", "quantised", "quantised-store")
        for store in "converted", "store", "quantised", "quantised-store":
            cases = self.cases("verify", "source", store, status=1)
            self.assertIn("--converted", cases["verify.identity"]["reason"])
            self.assertEqual([case["metrics"] for case in cases.values() if case["metrics"]], [])

    def test_one_renamed_expert_is_damage_and_no_conversion(self):
        tensors, _ = quantisers.convert(self.model, "BF16")
        for role, name in zip(ROLES, ("w1", "w3", "w2")):
            tensors[f"model.layers.1.mlp.experts.2.{name}.weight"] = tensors.pop(
                f"model.layers.1.mlp.experts.2.{role}_proj.weight")
        quantisers.save(self.dir / "copy", tensors, self.model.config())
        cases = self.cases("verify", "source", "copy", status=1)
        self.assertIn("missing from the store", cases["verify.coverage"]["reason"])
        self.assertNotIn("--converted", cases["verify.identity"]["reason"] or "")

    def test_requiring_the_suite(self):
        self.moecheck("pack", "source", "store")
        cases = self.cases("verify", "source", "store", "--require", "verify")
        self.assertEqual(cases["verify.values"]["status"], "skip")
        self.compare("--require", "verify")
        self.moecheck("run", "verify", "--model", "source", "--converted", "converted",
                      "--require", "verify")

    def test_the_gate_of_make_check_passes_it_on(self):
        program = self.write("echo", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
        program.chmod(0o755)
        done = self.moecheck(program=ROOT / "tests" / "suites" / "shipped.test",
                             env={"MOECHECK": str(program), "MODEL": "a", "CONVERTED": "b c"})
        self.assertIn("--converted\nb c\n", done.stdout)

    def test_bad_input(self):
        for other, words in ((quantisers.Model(width=128), "a width of 128"),
                             (quantisers.Model(experts=6), "6 experts in a layer"),
                             (quantisers.Model(layers=3), "3 layers")):
            self.put("other", other, "FP8")
            self.refused("verify", "source", "--converted", "other", saying=words)
        tensors, _ = quantisers.convert(self.model, "GPTQ")
        quantisers.save(self.dir / "other", tensors, self.model.config(**quantisers.declared("hqq")))
        self.refused("verify", "source", "--converted", "other", saying=["hqq", "--float-reader"])
        self.refused("verify", "source", "--converted", "source", saying="source itself")
        self.refused("verify", "source", "--converted", "nowhere", saying="nowhere")
        self.refused("verify", "source", "--converted", "converted", "--ggml", "source",
                     saying="--ggml")
        self.refused("verify", "source", "--float-reader", 4, saying="-- COMMAND")
        self.refused("run", "verify", "--converted", "converted", saying="--model")

    def test_the_table_replaces_no_input_and_no_file_of_another_kind(self):
        self.write("moecheck-results/values.csv", "mine\n")
        self.refused("verify", "source", "--converted", "converted", saying="values.csv")
        for target in "source/config.json", "converted":
            (self.dir / "moecheck-results" / "values.csv").unlink()
            (self.dir / "moecheck-results" / "values.csv").symlink_to(self.dir / target)
            self.refused("verify", "source", "--converted", "converted", "--force",
                         saying="values.csv")

    def test_the_heat_map_comes_from_the_results_alone(self):
        wrong = self.model.copy()
        wrong.weights[1, 2, "up"] *= 2
        self.put("converted", wrong, "gguf Q8_0")
        (counted,) = [each for each in self.compare(status=1)["metrics"] if "error_map" in each]
        self.assertRegex(" ".join(f"{row['layer']}:{row['cells']}"
                                  for row in counted["error_map"]["rows"]), r"^0:\d{4} 1:\d\dx\d$")
        shutil.copy(self.dir / "moecheck-results" / "results.json", self.dir)
        page = self.moecheck("report", "results.json", "--format", "html").stdout
        self.assertIn("Error by layer and expert", page)
        self.assertIn("d='M2 1h1'", page)
        results = self.results()
        for case in results["cases"]:
            for metric in case["metrics"]:
                metric.get("error_map", {}).update(rows=[{"layer": "0", "cells": "<b>"}])
        self.refused("report", self.write("bad.json", results), saying="cells")


class Samples(ConversionTest):
    """Real writers' conversions of one small model."""

    def test_each_has_its_writers_errors(self):
        folder = samples("conversions")
        (self.dir / "source").symlink_to(folder / "source")
        for path in sorted(folder.glob("*.expected.json")):
            expected = json.loads(path.read_text())
            name = expected["sample"]
            with self.subTest(name):
                case = self.compare("--ggml", libggml(), converted=folder / name,
                                    status=int(name.endswith(("rescaled", "rotated"))))
                table = self.table()
                if name.endswith("rescaled"):
                    self.assert_wrong(case, [(0, None, "router")], "router.*rescaled")
                    continue
                self.assertEqual(name.endswith("rotated"), "declares a rotation" in case["said"])
                for each in expected["matrices"]:
                    row = table[each["layer"], each["expert"], each["role"]]
                    self.assertAlmostEqual(float(row["relative_error"]), each["rel_rms"],
                                           delta=0.03 * each["rel_rms"])


class Codebooks(ConversionTest):
    def test_a_type_that_needs_libggml(self):
        import ctypes.util

        import gguf

        folder = libggml()
        library = ctypes.CDLL(str(next(folder.glob("libggml-base.so*"))))

        def quantise(values, kind):
            blocks = np.empty(gguf.quant_shape_to_byte_shape(values.shape, kind), np.uint8)
            library.ggml_quantize_chunk(
                int(kind), ctypes.c_void_p(values.ctypes.data), ctypes.c_void_p(blocks.ctypes.data),
                ctypes.c_int64(0), ctypes.c_int64(values.size // 256), ctypes.c_int64(256), None)
            return blocks

        model = quantisers.Model(layers=1, experts=2)
        self.put("source", model)
        quantisers.write_gguf(self.dir / "converted", model, "IQ3_XXS", quantise=quantise)
        self.assertLess(value(self.compare("--ggml", folder), "relative_error", type="IQ3_XXS",
                              statistic="worst"), 0.3)
        if ctypes.util.find_library("ggml-base"):
            self.skipTest("the loader finds libggml-base here")
        case = self.compare(status=1, env={"PATH": "", "LD_LIBRARY_PATH": ""})
        self.assertRegex(case["reason"], "2 of 2 experts are not checked.*--ggml PATH")
        self.assertEqual(self.table()[0, 1, "up"]["verdict"], "unchecked")
