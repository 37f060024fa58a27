"""--mirror: further copies of the store, each on a drive of its own."""
import os
import shutil
import subprocess

from runs import PAIR, RunTest
from support import need

DEPTH = ("run", "storage.depth", "--depths", "2")


class MirrorTest(RunTest):
    def setUp(self):
        super().setUp()
        self.need_disk()
        self.make_pair()

    def copy_in_ram(self):
        return shutil.copy(self.dir / "store", self.tmpfs_folder() / "copy")

    def system(self, *words):
        done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
        if done.returncode:
            self.skipTest(f"{words[0]} is not allowed here: {done.stderr}")
        return done.stdout.strip()

    def loop_filesystem(self, direct_io):
        """Mounts a new ext4 on a loop device, whose file is on the build's disk."""
        need(os.geteuid() == 0 and shutil.which("mkfs.ext4"), "root, with mkfs.ext4")
        image, folder = self.dir / "image", self.dir / "mounted"
        folder.mkdir()
        self.system("mkfs.ext4", "-q", image, "8M")
        device = self.system("losetup", "--find", "--show", f"--direct-io={direct_io}", image)
        self.addCleanup(self.system, "losetup", "--detach", device)
        self.system("mount", device, folder)
        self.addCleanup(self.system, "umount", folder)
        return folder


class Refusals(MirrorTest):
    def test_a_copy_on_the_stores_drive(self):
        shutil.copy(self.dir / "store", self.dir / "copy")
        self.refused(*DEPTH, *PAIR, "--mirror", "copy", saying=["copy is on the same drive ("])

    def test_a_copy_of_the_model_on_its_drive(self):
        shutil.copytree(self.dir / "model", self.dir / "copy")
        self.refused(*DEPTH, "--model", "model", "--mirror", "copy", saying="the same drive")

    def test_a_loop_device_over_the_stores_drive(self):
        copy = shutil.copy(self.dir / "store", self.loop_filesystem("on"))
        self.refused(*DEPTH, *PAIR, "--mirror", copy, saying="the same drive")

    def test_two_mirrors_on_one_drive(self):
        folder = self.loop_filesystem("off")
        first, second = (shutil.copy(self.dir / "store", folder / name) for name in "ab")
        self.refused(*DEPTH, *PAIR, "--mirror", first, "--mirror", second,
                     saying=["b is on the same drive (loop", "mounted/a"])

    def test_another_name_for_the_same_file(self):
        link = self.tmpfs_folder() / "link"
        link.symlink_to(self.dir / "store")
        self.refused(*DEPTH, *PAIR, "--mirror", link, saying="is the same file as")
        self.refused(*DEPTH, "--model", "model", "--mirror", "model", saying="is the same file as")

    def test_a_mirror_that_is_not_there(self):
        self.refused(*DEPTH, *PAIR, "--mirror", "absent", saying=["--mirror", "absent"])

    def test_a_mirror_of_nothing(self):
        self.refused(*DEPTH, "--mirror", "store", saying="--store or --model")

    def test_a_mirror_that_no_case_reads(self):
        self.refused("run", "storage.direct", *PAIR, "--mirror", self.copy_in_ram(),
                     saying="none of the cases to run reads a mirror")

    def test_a_profiles_mirror_may_go_unused(self):
        self.write("profile.json", {"moecheck_profile": 1,
                                    "settings": {"mirror": [str(self.copy_in_ram())]}})
        self.moecheck("run", "storage.direct", *PAIR, "--profile", "profile.json")

    def test_no_output_replaces_a_mirrors_file(self):
        copy = shutil.copytree(self.dir / "model", self.tmpfs_folder() / "copy")
        self.refused(*DEPTH, "--model", "model", "--mirror", copy, "--force",
                     "--iolog", copy / "config.json", saying="is an input")
