"""--mirror on real drives: two names on one are refused, and each copy is verified."""
from models import EXPERT_BYTES
from support import Check


class Mirrors(Check):
    def assert_refused(self, store, mirror, drive):
        output = self.sh(f"moecheck run storage.depth --store {store} --mirror {mirror}", status=2)
        self.assertRegex(output, rf"--mirror: {mirror} is on the same drive \({drive}\) as {store}")

    def pack_on_first_partition(self, drive):
        """Returns the store, and the drive's other partition."""
        first, second = self.partition(drive)
        self.format_and_mount(first, "/mnt/data")
        self.sh(f"moecheck pack {self.model} /mnt/data/store")
        return "/mnt/data/store", second

    def test_two_names_on_one_drive(self):
        store, spare = self.pack_on_first_partition("a")
        drive = self.guest.devices["a"]

        self.sh("mkdir /mnt/data/copy", f"cp {store} /mnt/data/copy")
        self.mount("/mnt/data/copy", "/mnt/bound", "--bind")
        self.assert_refused(store, "/mnt/bound/store", drive)
        for make_device in (lambda: spare, lambda: self.map_device("same", f"linear {spare} 0"),
                            lambda: self.make_raid0(self.device("b"), spare)):
            with self.undone_afterwards():
                self.assert_refused(store, self.copy_to(store, make_device()), drive)

    def test_two_paths_to_one_drive(self):
        """Without the kernel's own multipath, each path is a block device with a controller of its own."""
        self.reload_nvme("multipath=N")
        self.addCleanup(self.reload_nvme, "multipath=Y")
        with self.undone_afterwards():
            first, second = (f"/dev/{name}" for name in self.guest.await_devices("multipath", 2))
            self.format_and_mount(self.map_device("first", f"linear {first} 0"), "/mnt/data")
            self.sh(f"moecheck pack {self.model} /mnt/data/store")
            mirror = self.copy_to("/mnt/data/store", self.map_device("second", f"linear {second} 262144"))
            self.assert_refused("/mnt/data/store", mirror, second.removeprefix("/dev/"))

    def reload_nvme(self, option):
        self.sh("rmmod nvme nvme_core", f"modprobe nvme_core {option}", "modprobe nvme")
        self.guest.find_devices()

    def test_damage_in_the_mirror_alone(self):
        store = self.pack_on("a")
        mirror = self.copy_to(store, self.device("b"))
        verify = f"verify {self.model} {store} --mirror {mirror}"
        self.cases(verify)
        self.flip_bit("b", self.find_on_drive(mirror, 7 * EXPERT_BYTES // 2))
        self.assertIn(f"of {mirror}: one bit differs", self.sh(f"moecheck {verify}", status=1))
        self.cases(f"verify {self.model} {store}")
