"""The doctor's storage lines, on this machine and on made-up ones."""
import errno
import os
import re
from pathlib import Path

from confine import no_io_uring, ordinary_user
from runs import RunTest
from support import CHECKPOINTS

LINES = {"direct_reads", "io_uring", "memlock", "huge_pages", "memory_limit", "swap", "numa",
         "drive_link", "read_ahead"}
HUGE_PAGES = "sys/kernel/mm/transparent_hugepage/enabled"
SLOT = "sys/devices/pci0000:00/0000:01:00.0"
NVME = f"{SLOT}/nvme/nvme0/nvme0n1"


def meminfo(available=64 << 10, swap=0, swap_free=0):
    return f"MemAvailable: {available} kB\nSwapTotal: {swap} kB\nSwapFree: {swap_free} kB\n"


def nvme(width):
    return {f"{NVME}/stat": "", f"{SLOT}/current_link_speed": "16.0 GT/s PCIe\n",
            f"{SLOT}/current_link_width": f"{width}\n",
            f"{SLOT}/max_link_speed": "16.0 GT/s PCIe\n", f"{SLOT}/max_link_width": "4\n"}


class Doctor(RunTest):
    def examine(self, files, **options):
        for name, text in {"proc/meminfo": meminfo(), **files}.items():
            self.write(f"root/{name}", text)
        return self.doctor("--sysroot", "root", **options)

    def link(self, name, target):
        path = self.dir / "root" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(self.dir / "root" / target)

    def mount(self, device):
        number = self.dir.stat().st_dev
        self.link(f"sys/dev/block/{os.major(number)}:{os.minor(number)}", device)

    def assert_line(self, check, status, finding, cure=None):
        self.assertEqual(check["status"], status, check)
        self.assertIn(finding, check["finding"])
        if cure:
            self.assertIn(cure, check["cure"])
        else:
            self.assertIsNone(check["cure"])

    def test_one_line_for_each_trial_and_nothing_left_behind(self):
        checks = self.doctor()
        self.assertLessEqual(LINES, checks.keys())
        for name in LINES:
            self.assertEqual(checks[name]["cure"] is None, checks[name]["status"] == "ok", name)
        lines = self.moecheck("doctor").stdout.splitlines()
        self.assertEqual([line.split()[1] for line in lines], list(checks))
        self.assertEqual(os.listdir(self.dir), [])

    def test_a_missing_folder_is_refused(self):
        self.refused("doctor", "--dir", "absent", saying=["absent", "not a folder"])
        self.refused("doctor", "--sysroot", "absent", saying=["absent", "not a folder"])

    def test_tmpfs(self):
        self.assert_line(self.doctor("--dir", self.tmpfs_folder())["direct_reads"],
                         "fail", "tmpfs", "a real drive")

    def test_huge_pages_larger_than_a_buffer(self):
        checks = self.examine({"sys/kernel/mm/transparent_hugepage/hpage_pmd_size": "536870912\n"})
        self.assertEqual(checks["huge_pages"]["status"], "ok")
        self.assertIn("512 MiB", checks["huge_pages"]["finding"])

    def test_a_loop_device(self):
        self.need_disk()
        self.mount("sys/devices/virtual/block/loop0")
        checks = self.examine({"sys/devices/virtual/block/loop0/stat": ""})
        self.assert_line(checks["direct_reads"], "fail", "a loop device", "a real drive")

    def direct_reads_on(self, filesystem):
        self.need_disk()
        fd = os.open(self.dir, os.O_PATH)
        mount = re.search(r"mnt_id:\s*(\d+)", Path(f"/proc/self/fdinfo/{fd}").read_text())[1]
        os.close(fd)
        line = f"{mount} 1 0:99 / /data rw - {filesystem} filer:/export rw\n"
        return self.examine({"proc/self/mountinfo": line})["direct_reads"]

    def test_a_filesystem_that_hides_its_drives(self):
        for filesystem in "zfs", "fuse.sshfs", "virtiofs", "overlay":
            with self.subTest(filesystem):
                self.assert_line(self.direct_reads_on(filesystem), "fail",
                                 f"{filesystem}, which cannot be traced", "mount a volume")

    def test_a_network_filesystem_is_not_called_a_disk(self):
        for filesystem in "nfs4", "cifs", "9p":
            with self.subTest(filesystem):
                check = self.direct_reads_on(filesystem)
                self.assert_line(check, "warn", f"{filesystem}, over the network", "--dir")
                self.assertIn("says nothing of a disk", check["finding"])

    def test_a_drive_whose_counters_are_still_or_off(self):
        self.need_disk()
        self.mount(NVME)
        self.assert_line(self.examine({f"{NVME}/stat": "1 0 8\n"})["direct_reads"],
                         "fail", "own counters show 0 B of the 16 MiB", "a real drive")
        self.assert_line(self.examine({f"{NVME}/queue/iostats": "0\n"})["direct_reads"],
                         "fail", "does not count", "/sys/block/nvme0n1/queue/iostats")

    def test_an_ordinary_user(self):
        (self.dir / "locked").mkdir(0o555)
        checks = self.doctor("--dir", "locked", preexec_fn=ordinary_user)
        self.assert_line(checks["direct_reads"], "fail", "cannot write", "--dir")
        self.need_io_uring()
        self.assert_line(checks["memlock"], "warn", "MiB needed", "ulimit -l")

    def refusal(self, error, release, sysctl=None):
        files = {"proc/self/status": "Seccomp:\t2\n", "proc/sys/kernel/osrelease": f"{release}\n"}
        if sysctl is not None:
            files["proc/sys/kernel/io_uring_disabled"] = f"{sysctl}\n"
        checks = self.examine(files, preexec_fn=no_io_uring(error))
        self.assert_line(checks["memlock"], "ok", "none needed")
        return checks["io_uring"]

    def test_seccomp_the_sysctl_and_an_old_kernel_are_told_apart(self):
        self.assert_line(self.refusal(errno.ENOSYS, "4.19.0"), "warn", "too old", "Linux 5.6")
        self.assert_line(self.refusal(errno.EPERM, "6.1.0"), "warn", "seccomp", "--security-opt")
        self.assert_line(self.refusal(errno.ENOSYS, "6.8.0", 0), "warn", "seccomp", "profile")
        self.assert_line(self.refusal(errno.EPERM, "6.8.0", 2), "warn", "disabled=2", "set it to 0")

    def test_a_filter_that_answers_enosys_is_not_an_old_kernel(self):
        """As Podman's does, here on a kernel from before the sysctl."""
        self.assert_line(self.refusal(errno.ENOSYS, "6.1.0"), "warn", "seccomp", "--security-opt")

    def test_a_sound_machine(self):
        self.mount(NVME)
        checks = self.examine({**nvme(4), "proc/meminfo": meminfo(8 << 20, 1 << 20, 1 << 20)})
        self.assert_line(checks["memory_limit"], "ok", "unlimited, 8 GiB available")
        self.assert_line(checks["swap"], "ok", "0 B of 1 GiB")
        self.assert_line(checks["numa"], "ok", "1 node")
        self.assert_line(checks["drive_link"], "ok", "nvme0n1 at its maximum of 16 GT/s x4")

    def test_a_machine_with_every_ailment(self):
        self.mount(NVME)
        checks = self.examine({
            **nvme(2), HUGE_PAGES: "always madvise [never]\n",
            "proc/meminfo": meminfo(8 << 20, 2 << 20, 1 << 20), "proc/self/cgroup": "0::/ci/job\n",
            "sys/fs/cgroup/ci/memory.max": f"{128 << 20}\n",
            "sys/fs/cgroup/ci/job/memory.max": f"{4 << 30}\n",
            "sys/devices/system/node/node0/cpulist": "0",
            "sys/devices/system/node/node1/cpulist": "1"})
        self.assert_line(checks["huge_pages"], "warn", "turned off", "echo madvise")
        self.assert_line(checks["memory_limit"], "warn", "limit 128 MiB", "allow 2 GiB")
        self.assert_line(checks["swap"], "warn", "1 GiB of 2 GiB", "swapoff")
        self.assert_line(checks["numa"], "warn", "2 nodes", "numactl")
        self.assert_line(checks["drive_link"], "warn",
                         "16 GT/s x2 (3938 MB/s), below its maximum of 16 GT/s x4", "a slot")

    def test_read_ahead_is_held_against_an_experts_slice(self):
        self.mount(NVME)
        setting = f"{NVME}/queue/read_ahead_kb"
        self.assert_line(self.examine({**nvme(4), setting: "128\n"})["read_ahead"], "ok",
                         "is 128, so a fault in llama.cpp reads up to 256 KiB, for an expert's slice of 864 KiB")
        self.assert_line(self.examine({setting: "3840\n"})["read_ahead"], "warn",
                         "8.9 times an expert's slice", "blockdev --setra 864 /dev/nvme0n1")
        self.moecheck("synth", "--like", "tiny", "m")
        for model, status, finding, cure in (("m", "warn", "1920.0 times an expert's slice of 4 KiB", "--setra 8 "),
                                             (CHECKPOINTS / "dense-llama", "ok", "a dense model", None)):
            self.assert_line(self.doctor("--sysroot", "root", "--model", model)["read_ahead"], status, finding, cure)
        self.refused("doctor", "--model", "absent", saying="absent")

    def test_an_array_with_an_unknown_member_is_not_checked(self):
        self.mount("sys/md0")
        self.link("sys/md0/slaves/nvme0n1", NVME)
        self.link("sys/md0/slaves/nbd0", "sys/nbd0")
        checks = self.examine({**nvme(4), "sys/nbd0/stat": ""})
        self.assert_line(checks["drive_link"], "ok", "no rate is checked")
