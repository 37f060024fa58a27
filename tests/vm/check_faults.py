"""A drive that fails a read, or gives wrong bytes, fails verify and voids a speed."""
from models import EXPERT_BYTES
from support import Check

SPEEDS = "storage.cold", "storage.direct", "storage.depth"
# This byte of the store is in the middle of expert 3.
DAMAGED_OFFSET = 7 * EXPERT_BYTES // 2
READ_ERROR = "store: reading .*at offset [0-9]+: "


class Faults(Check):
    def assert_fails_all(self, store, saying):
        self.assert_ends(self.cases(f"verify {self.model} {store}", status=1)["verify.identity"], "fail", saying)
        self.assertFalse(self.results["passed"])
        for case in self.cases(f"run {' '.join(SPEEDS)} --depths 4 --store {store}", status=1).values():
            self.assert_ends(case, "fail", saying)
            self.assert_no_speed(case)

    def pack_and_cache(self, device):
        """The page cache then holds a sound copy, which must not stand in for the drive's."""
        self.format_and_mount(device, "/mnt/data")
        self.sh(f"moecheck pack {self.model} /mnt/data/store", "cat /mnt/data/store >/dev/null")
        return "/mnt/data/store", self.find_on_drive("/mnt/data/store", DAMAGED_OFFSET)

    def pack_under_dm(self):
        return self.pack_and_cache(self.map_device("faulty", f"linear {self.device('a')} 0"))

    def remap_block(self, place, target):
        """Gives the 4096 bytes around @place to another target of the device mapper."""
        first, drive = place // 4096 * 8, self.device("a")
        table = (f"0 {first} linear {drive} 0", f"{first} 8 {target.format(drive=drive, sector=first)}",
                 f"{first + 8} {262144 - first - 8} linear {drive} {first + 8}")
        self.sh(f"printf '%s\\n' {' '.join(map(repr, table))} | dmsetup reload faulty", "dmsetup resume faulty")

    def test_nvme_read_error(self):
        store, place = self.pack_and_cache(self.device("a"))
        self.guest.break_sector("a", place // 512)
        self.addCleanup(self.guest.mend_sector, "a")
        self.assert_fails_all(store, READ_ERROR + "the drive cannot read a sector")
        decode = self.cases(f"run replay.decode --model {self.model} --store {store} --cache-sizes 0 --tokens 2 "
                            "--bank-size 32M", status=1)["replay.decode"]
        self.assert_ends(decode, "fail", "the drive cannot read a sector")
        self.assert_no_speed(decode)

    def test_dm_error(self):
        store, place = self.pack_under_dm()
        self.remap_block(place, "error")
        self.assert_fails_all(store, READ_ERROR + "Input/output error")

    def test_dm_flakey_wrong_bytes(self):
        store, place = self.pack_under_dm()
        self.remap_block(place, "flakey {drive} {sector} 0 1 5 corrupt_bio_byte 9 r 0 0")
        self.assert_fails_all(store, "layer 0 expert 3")

    def test_bit_flipped_on_the_drive(self):
        store, place = self.pack_and_cache(self.device("a"))
        self.flip_bit("a", place)
        self.assert_fails_all(store, "layer 0 expert 3")
