"""The models that the checks read. synth's presets have experts too large or too small for an emulator."""
import json
import random

WIDTH, HIDDEN = 128, 256
MATRIX_BYTES = 2 * WIDTH * HIDDEN
EXPERT_BYTES = 3 * MATRIX_BYTES
# Most checks read the small model. A throttled drive needs the large one, beside which its burst is small.
SMALL_EXPERTS, LARGE_EXPERTS = 24, 108
SHAPES = {"gate_proj": [WIDTH, HIDDEN], "up_proj": [WIDTH, HIDDEN], "down_proj": [HIDDEN, WIDTH]}


def write(folder, experts):
    """One layer, of which each token uses every expert. The weights are BF16, and compress as real ones do."""
    header = {}
    for expert in range(experts):
        for role, shape in SHAPES.items():
            start = len(header) * MATRIX_BYTES
            header[f"model.layers.0.mlp.experts.{expert}.{role}.weight"] = {
                "dtype": "BF16", "shape": shape, "data_offsets": [start, start + MATRIX_BYTES]}
    weights = bytearray(random.Random(experts).randbytes(experts * EXPERT_BYTES))
    # The high byte keeps its sign, and gets an exponent that puts the weight near 0.01.
    weights[1::2] = weights[1::2].translate(bytes(byte & 0x80 | 0x3c for byte in range(256)))
    text = json.dumps(header).encode()
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + weights)
    (folder / "config.json").write_text(json.dumps({"num_experts": experts, "num_experts_per_tok": experts}))
