"""Each filesystem and stack of devices gives the right disk proof, or the right refusal."""
import re

from models import EXPERT_BYTES, SMALL_EXPERTS
from support import DRIVE_MODEL, Check, metrics, value

SAMPLE = 12
SPEEDS = "storage.cold", "storage.warm", "storage.direct"
TWO_DRIVES = f"2 x {DRIVE_MODEL}"


class Proof(Check):
    def measure(self, store):
        return self.cases(f"run verify.hash {' '.join(SPEEDS)} --sample {SAMPLE} --store {store}")

    def pack(self, folder="/mnt/data"):
        self.sh(f"moecheck pack {self.model} {folder}/store")
        return f"{folder}/store"

    def assert_proved(self, store, filesystem, device, drives, hardware=DRIVE_MODEL):
        """The results name these, and their counts agree with QEMU's own, on these drives and no others."""
        before = self.bytes_read()
        cases = self.measure(store)
        supplied = {drive: count - before[drive] for drive, count in self.bytes_read().items()}

        self.assertEqual(value(cases["verify.hash"], "experts"), SMALL_EXPERTS)
        self.assertEqual(self.results["machine"]["filesystem"], filesystem)
        self.assertEqual(self.results["machine"]["drive"], hardware)
        self.assert_notes(cases["storage.direct"], re.escape(f"on {filesystem} on {device} ({hardware})"))
        self.assertEqual({drive for drive, count in supplied.items() if count > EXPERT_BYTES}, set(drives))

        cold, warm, direct = (metrics(cases[name], "throughput")[0]["proof"] for name in SPEEDS)
        wanted = SAMPLE * EXPERT_BYTES
        self.assertEqual([proof["source"] for proof in (cold, warm, direct)], ["drives", "page_cache", "drives"])
        self.assertEqual([proof["requested_bytes"] for proof in (cold, warm, direct)], [wanted] * 3)
        # A little more is the filesystem's own. Twice as much would be a path or a layer counted twice.
        for count in "device_bytes", "drive_bytes":
            self.assertAlmostEqual(direct[count] / wanted, 1.01, delta=0.0101, msg=count)
            self.assertGreaterEqual(cold[count], wanted)
        self.assertEqual(cold["resident_bytes_before"], 0)
        self.assertGreaterEqual(warm["resident_bytes_before"], wanted)
        self.assertLess(warm["device_bytes"], wanted / 100)
        rounds = len(metrics(cases["storage.direct"], "throughput")[0]["samples"])
        self.assertGreaterEqual(sum(supplied.values()), rounds * (cold["drive_bytes"] + direct["drive_bytes"]))

    def assert_refused(self, store, saying):
        """The bytes are still judged."""
        cases = self.measure(store)
        self.assertEqual(value(cases["verify.hash"], "experts"), SMALL_EXPERTS)
        for name in SPEEDS:
            self.assert_ends(cases[name], "skip", saying)
            self.assert_no_speed(cases[name])

    def check_on_drive(self, drive, filesystem):
        self.format_and_mount(self.device(drive), "/mnt/data", filesystem)
        self.assert_proved(self.pack(), filesystem, self.guest.devices[drive], [drive])

    def test_ext4_on_a_partition(self):
        self.format_and_mount(self.partition("b")[1], "/mnt/data")
        self.assert_proved(self.pack(), "ext4", self.guest.devices["b"], ["b"])

    def test_xfs(self):
        self.check_on_drive("a", "xfs")

    def test_btrfs(self):
        self.check_on_drive("c", "btrfs")

    def test_btrfs_with_compression(self):
        self.format_and_mount(self.device("a"), "/mnt/data", "btrfs", "compress-force=zstd:1")
        store = self.pack()
        # btrfs does not compress pack's direct writes, and does compress a copy.
        self.sh(f"cp --reflink=never {store} /mnt/data/copy")
        self.assertIn("encoded", self.sh("filefrag -sv /mnt/data/copy"))
        cases = self.cases("run verify.hash storage.cold storage.direct --store /mnt/data/copy")
        self.assert_passes(cases["verify.hash"])
        for name in "storage.cold", "storage.direct":
            self.assert_ends(cases[name], "skip", "the disk supplied .* compressed")
            self.assert_no_speed(cases[name])

    def test_4096_byte_sectors(self):
        self.assertEqual(self.sh(f"blockdev --getss {self.device('4k')}"), "4096\n")
        self.check_on_drive("4k", "xfs")
        # A checkpoint's tensors, unlike a store's experts, start and end inside sectors.
        self.sh(f"cp -r {self.model} /mnt/data/model")
        identity = self.cases("verify /mnt/data/model /mnt/data/store")["verify.identity"]
        self.assertEqual(value(identity, "experts"), SMALL_EXPERTS)
        self.assertEqual(metrics(identity, "throughput")[0]["proof"]["source"], "drives")

    def test_nvme_multipath(self):
        paths = f"/sys/block/{self.guest.devices['multipath'].removesuffix('n1')}c*n1/stat"
        self.sh("echo round-robin | tee /sys/class/nvme-subsystem/*/iopolicy")
        self.check_on_drive("multipath", "ext4")
        sectors = [int(line.split()[2]) for line in self.sh(f"cat {paths}").splitlines()]
        self.assertEqual([512 * count > EXPERT_BYTES for count in sectors], [True, True])

    def test_md_raid0(self):
        self.format_and_mount(self.make_raid0(self.device("a"), self.device("b")), "/mnt/data")
        self.assert_proved(self.pack(), "ext4", "md0", ["a", "b"], TWO_DRIVES)

    def test_dm_on_dm(self):
        lower = self.map_device("lower", f"linear {self.device('a')} 0")
        self.format_and_mount(self.map_device("upper", f"striped 2 256 {lower} 0 {self.device('c')} 0"), "/mnt/data")
        self.assert_proved(self.pack(), "ext4", "dm-1", ["a", "c"], TWO_DRIVES)

    def test_dm_on_a_ram_disk(self):
        self.sh("modprobe brd rd_nr=1 rd_size=131072", undo="rmmod brd")
        self.format_and_mount(self.map_device("ram", "linear /dev/ram0 0"), "/mnt/data")
        self.assert_refused(self.pack(), "the data is on a RAM disk")

    def mount_overlay(self, lower, top):
        self.sh(f"mkdir -p {lower} {top}/upper {top}/work")
        store = self.pack(lower)
        self.mount("overlay", "/mnt/data", f"-t overlay -o lowerdir={lower},upperdir={top}/upper,workdir={top}/work")
        return store.replace(lower, "/mnt/data")

    def test_overlay(self):
        self.format_and_mount(self.device("b"), "/mnt/b")
        self.assert_proved(self.mount_overlay("/mnt/b/lower", "/mnt/b"), "overlay", self.guest.devices["b"], ["b"])

    def test_overlay_of_two_drives(self):
        self.format_and_mount(self.device("a"), "/mnt/a")
        self.format_and_mount(self.device("b"), "/mnt/b")
        self.assert_refused(self.mount_overlay("/mnt/a/lower", "/mnt/b"), "overlay, which cannot be traced")

    def test_drive_that_does_not_count(self):
        store = self.pack_on("a")
        switch = f"/sys/block/{self.guest.devices['a']}/queue/iostats"
        self.sh(f"echo 0 >{switch}", undo=f"echo 1 >{switch}")
        self.assert_refused(store, "does not count its reads")

    def test_nfs(self):
        self.format_and_mount(self.device("a"), "/mnt/exported")
        self.sh("modprobe nfsd")
        self.mount("nfsd", "/proc/fs/nfsd", "-t nfsd")
        self.sh("touch /var/lib/nfs/etab /var/lib/nfs/rmtab",
                "exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check 127.0.0.1:/mnt/exported",
                "rpc.mountd --foreground -N 3 >/dev/console 2>&1 & echo $! >/run/mountd.pid",
                "rpc.nfsd -N 3 --host 127.0.0.1 --port 2049 --grace-time 10 2",
                "echo Y >/proc/fs/nfsd/v4_end_grace || true",
                undo="rpc.nfsd 0; exportfs -ua; exportfs -f; kill $(cat /run/mountd.pid)")
        self.sh("mkdir -p /mnt/data",
                "mount -i -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /mnt/data",
                undo="umount -i /mnt/data")

        cases = self.measure(self.pack())
        self.assertEqual(value(cases["verify.hash"], "experts"), SMALL_EXPERTS)
        self.assertEqual((self.results["machine"]["filesystem"], self.results["machine"]["drive"]), ("nfs4", None))
        for name in "storage.cold", "storage.direct":
            proof = metrics(cases[name], "throughput")[0]["proof"]
            self.assertEqual(proof["source"], "network")
            self.assertGreaterEqual(proof["device_bytes"], SAMPLE * EXPERT_BYTES)
            self.assertNotIn("drive_bytes", proof)
            self.assert_notes(cases[name], "says nothing of a disk")
        # NFS has no O_TMPFILE, so pack wrote under a hidden name.
        self.assertEqual(self.sh("ls -A /mnt/data").split(), ["lost+found", "store"])
