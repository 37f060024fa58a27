"""When the power fails during pack, the next boot finds the old store or the whole new one."""
from guest import ROOT, wait_until
from support import Check

FILESYSTEMS = {"a": "ext4", "b": "xfs", "c": "btrfs"}
# No timer commits the journal meanwhile, so only what pack itself syncs is on the drive.
OPTIONS = {"ext4": "commit=3600", "xfs": "defaults", "btrfs": "commit=3600"}


class Power(Check):
    def bytes_written(self, drive):
        return self.guest.counters(drive)["wr_bytes"]

    def start_slow_pack(self, drive, store):
        """Returns once some of the store is on the drive. The rest would then take an hour."""
        goal = self.bytes_written(drive) + (256 << 10)
        self.guest.throttle(drive, write_bytes_per_s=100_000)
        self.sh(f"moecheck pack --force {self.large_model} {store} >/dev/null 2>&1 &")
        wait_until(lambda: self.bytes_written(drive) > goal)
        self.guest.throttle(drive, write_bytes_per_s=4096)

    def test_cut_during_pack(self):
        self.sh(f"moecheck pack {self.in_guest(ROOT / 'fixtures/checkpoints/mixtral')} old",
                f"moecheck pack {self.model} new", "echo 360000 >/proc/sys/vm/dirty_writeback_centisecs")
        old, new = self.sh("md5sum old new").split()[::2]
        for drive, filesystem in FILESYSTEMS.items():
            self.format_and_mount(self.device(drive), f"/mnt/{drive}", filesystem, OPTIONS[filesystem])
            self.sh(f"cp old /mnt/{drive}/replaced", f"cp old /mnt/{drive}/interrupted", "sync")
        for drive in FILESYSTEMS:
            self.sh(f"moecheck pack {self.model} /mnt/{drive}/created",
                    f"moecheck pack --force {self.model} /mnt/{drive}/replaced")
            self.start_slow_pack(drive, f"/mnt/{drive}/interrupted")

        self.guest.kill()
        self.undo_commands.clear()
        self.guest.boot()

        for drive, filesystem in FILESYSTEMS.items():
            self.mount(self.device(drive), f"/mnt/{drive}", f"-t {filesystem}")
            found = self.sh(f"cd /mnt/{drive}", "md5sum $(ls -A -I lost+found)")
            self.assertEqual(found.split(), [new, "created", old, "interrupted", new, "replaced"], filesystem)
