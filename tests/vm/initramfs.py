"""The guest's first filesystem: busybox, init, moecheck, and the modules that reach the host."""
import re
import shutil
import subprocess
from pathlib import Path

MODULES = "virtio_pci", "virtio_console", "9pnet_virtio", "9p"


def modules_in_load_order(unpacked, release):
    lines = subprocess.check_output(["/sbin/modprobe", "--dirname", unpacked, "--set-version", release,
                                     "--show-depends", "--all", *MODULES], text=True).splitlines()
    return list(dict.fromkeys(Path(line.removeprefix("insmod ").rstrip())
                              for line in lines if line.startswith("insmod ")))


def copy_with_libraries(program, folder):
    """A program starts three times as fast from here as over 9p."""
    folder.mkdir()
    for path in program, *re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", program], text=True)):
        shutil.copy(path, folder)


def write(archive, unpacked, release, moecheck):
    tree = archive.with_suffix(".tree")
    (tree / "modules").mkdir(parents=True)
    shutil.copy(unpacked / "usr/bin/busybox", tree)
    shutil.copy(Path(__file__).with_name("init"), tree)
    copy_with_libraries(moecheck, tree / "built")
    for number, module in enumerate(modules_in_load_order(unpacked, release)):
        shutil.copy(module, tree / "modules" / f"{number:02}-{module.name}")
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    archive.write_bytes(subprocess.run([tree / "busybox", "cpio", "-o", "-H", "newc"], cwd=tree,
                                       input=names.encode(), capture_output=True, check=True).stdout)
    shutil.rmtree(tree)
