"""What the checks share. They run on the host, which sends commands to the guest and judges its results."""
import contextlib
import json
import re
import unittest

from guest import DRIVES, ROOT

DRIVE_MODEL = "QEMU NVMe Ctrl"
MAKE_FILESYSTEM = {"ext4": "mkfs.ext4 -qF -b 4096 -N 64 -E nodiscard,lazy_itable_init=0,lazy_journal_init=1",
                   "xfs": "mkfs.xfs -qfK", "btrfs": "mkfs.btrfs -qfK"}


def metrics(case, name, **params):
    return [metric for metric in case["metrics"]
            if metric["name"] == name and params.items() <= metric["params"].items()]


def value(case, name, **params):
    (metric,) = metrics(case, name, **params)
    return metric["value"]


class Check(unittest.TestCase):
    # main.py sets these.
    guest = None
    lower_bounds = False

    def setUp(self):
        # A failure prints the transcript, and a pass the remarks.
        self.transcript = []
        self.remarks = []
        self.undo_commands = []
        self.addCleanup(self.undo_all)
        if not self.guest.qemu:
            self.guest.boot()

    def undo_all(self):
        for drive in DRIVES:
            self.guest.throttle(drive)
        self.undo_down_to(0)

    def undo_down_to(self, count):
        while len(self.undo_commands) > count:
            self.sh(self.undo_commands.pop())

    @contextlib.contextmanager
    def undone_afterwards(self):
        count = len(self.undo_commands)
        yield
        self.undo_down_to(count)

    def in_guest(self, path):
        return f"/project/{path.relative_to(ROOT)}"

    @property
    def model(self):
        return self.in_guest(self.guest.folder.parent / "small")

    @property
    def large_model(self):
        return self.in_guest(self.guest.folder.parent / "large")

    def device(self, drive):
        return f"/dev/{self.guest.devices[drive]}"

    def sh(self, *commands, status=0, undo=None):
        """Runs the commands in the guest until one fails, and demands that exit status. Returns the output."""
        got, output = self.guest.run("; ".join(commands))
        self.transcript += [*(f"$ {command}" for command in commands), output.rstrip()]
        self.assertEqual(got, status, "the exit status of the last command")
        if undo:
            self.undo_commands.append(undo)
        return output

    def mount(self, source, folder, options=""):
        self.sh(f"/busybox mkdir -p {folder}", f"/busybox mount {options} {source} {folder}",
                undo=f"/busybox umount {folder}")

    def format_and_mount(self, device, folder, filesystem="ext4", options="defaults"):
        self.sh(f"{MAKE_FILESYSTEM[filesystem]} {device}")
        self.mount(device, folder, f"-t {filesystem} -o {options}")

    def map_device(self, name, table):
        """Makes a device-mapper device. The table lacks its first two fields, which span 128 MiB."""
        self.sh(f"dmsetup create {name} --table '0 262144 {table}'", undo=f"dmsetup remove {name}")
        return f"/dev/mapper/{name}"

    def make_raid0(self, *devices):
        self.sh("modprobe raid0", f"mdadm --create /dev/md0 --run --level 0 -n {len(devices)} {' '.join(devices)}",
                undo=f"mdadm --stop /dev/md0; mdadm --zero-superblock {' '.join(devices)}")
        return "/dev/md0"

    def partition(self, drive):
        """Returns two partitions of 140 MiB."""
        device = self.device(drive)
        self.sh(f"printf ',140M\\n,140M\\n' | sfdisk -q --wipe always {device}",
                undo=f"sfdisk -q --delete {device}")
        return f"{device}p1", f"{device}p2"

    def pack_on(self, drive, model=None):
        """Returns a store on a new ext4, which is mounted at /mnt/DRIVE."""
        self.format_and_mount(self.device(drive), f"/mnt/{drive}")
        self.sh(f"moecheck pack {model or self.model} /mnt/{drive}/store")
        return f"/mnt/{drive}/store"

    def copy_to(self, store, device):
        """Returns a copy of the store, on a new ext4 on the device."""
        self.format_and_mount(device, "/mnt/mirror")
        self.sh(f"cp {store} /mnt/mirror/store", "sync")
        return "/mnt/mirror/store"

    def find_on_drive(self, path, offset):
        """Returns where on its ext4's device this byte of the file lies."""
        block = offset // 4096
        extents = self.sh(f"filefrag -sv {path}")
        for first, last, start in re.findall(r"\d+: +(\d+)\.\. *(\d+): +(\d+)\.\.", extents):
            if int(first) <= block <= int(last):
                return (int(start) - int(first)) * 4096 + offset
        self.fail("the file has no such block")

    def flip_bit(self, drive, place):
        """The guest's kernel knows nothing of this, and its page cache keeps the old byte."""
        with self.guest.image(drive).open("r+b") as image:
            image.seek(place)
            (byte,) = image.read(1)
            image.seek(place)
            image.write(bytes([byte ^ 1]))

    def cases(self, words, status=0, before=""):
        """Runs moecheck, and returns its results' cases by id. @before is shell, to put in front of it."""
        self.sh("/busybox rm -rf moecheck-results", f"{before} moecheck {words}", status=status)
        self.results = json.loads(self.guest.run("/busybox cat moecheck-results/results.json")[1])
        return {case["id"]: case for case in self.results["cases"]}

    def bytes_read(self):
        return {drive: self.guest.counters(drive)["rd_bytes"] for drive in DRIVES}

    def assert_ends(self, case, status, saying):
        self.assertEqual(case["status"], status, case["id"])
        self.assertRegex(case["reason"], saying)

    def assert_passes(self, case):
        self.assertEqual(case["status"], "pass", case["id"])

    def assert_notes(self, case, saying):
        self.assertRegex("\n".join(case["notes"]), saying)

    def assert_no_speed(self, case):
        self.assertEqual(metrics(case, "throughput"), [], case["id"])
