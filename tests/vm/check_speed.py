"""Drives whose speed is known, because QEMU throttles them.

The throttle lets a burst through: a tenth of a second's worth, and one request. Over a pass of the large model,
that raises a rate by 12% at most.
"""
from models import EXPERT_BYTES, LARGE_EXPERTS
from support import Check, metrics, value

PAYLOAD_BYTES = LARGE_EXPERTS * EXPERT_BYTES


class Speed(Check):
    def assert_rate(self, case, limit_mb_per_s, **params):
        """A busy host can only lower a rate, so the lower bound is asked for apart."""
        (throughput,) = metrics(case, "throughput", **params)
        self.assertEqual(throughput["proof"]["source"], "drives")
        self.assertLessEqual(throughput["value"], 1.15 * limit_mb_per_s)
        if self.lower_bounds:
            self.assertGreaterEqual(throughput["value"], 0.85 * limit_mb_per_s)
            self.remarks.append(f"{case['id']}: {throughput['value']:.2f} MB/s, for a limit of {limit_mb_per_s}")

    def test_one_drive(self):
        store = self.pack_on("a", self.large_model)
        self.sh(f"cat {store} >/dev/null")
        self.assertGreaterEqual(int(self.sh(f"fincore --bytes --noheadings --output RES {store}")), PAYLOAD_BYTES)
        self.guest.throttle("a", read_bytes_per_s=10_000_000)
        cases = self.cases(f"run storage.cold storage.direct --store {store}")
        self.assert_rate(cases["storage.cold"], 10)
        self.assert_rate(cases["storage.direct"], 10)

    def check_two_drives(self, name, options):
        store = self.pack_on("a", self.large_model)
        mirror = self.copy_to(store, self.device("b"))
        self.guest.throttle("a", read_bytes_per_s=10_000_000)
        self.guest.throttle("b", read_bytes_per_s=5_000_000)
        case = self.cases(f"run {name} --store {store} --mirror {mirror} {options}")[name]
        self.assert_rate(case, 10, drive=1)
        self.assert_rate(case, 5, drive=2)
        self.assert_rate(case, 15, drive="all")
        # Each drive has a proof of its own from the joint pass, which holds none of the other's bytes.
        proofs = [metrics(case, "read_share", drive=drive)[0]["proof"] for drive in (1, 2)]
        for proof in proofs:
            self.assertEqual(proof["source"], "drives")
            self.assertGreater(proof["requested_bytes"], 0)
            self.assertAlmostEqual(proof["drive_bytes"] / proof["requested_bytes"], 1.01, delta=0.0101)
        # The shares follow the speeds that were measured, however busy the host made them.
        fast, slow = (value(case, "throughput", drive=drive) for drive in (1, 2))
        self.assertAlmostEqual(value(case, "read_share", drive=1), 100 * fast / (fast + slow), delta=5)
        self.assertEqual(sum(proof["requested_bytes"] for proof in proofs), PAYLOAD_BYTES)

    def test_depth_on_two_drives(self):
        self.check_two_drives("storage.depth", "--depths 4")

    def test_decode_on_two_drives(self):
        self.check_two_drives("replay.decode", "--cache-sizes 0 --tokens 1 --bank-size 32M")
