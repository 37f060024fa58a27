"""The emulated machine: its hardware, a shell in it, and QEMU's control of its drives."""
import json
import re
import socket
import subprocess
import time
from pathlib import Path

import initramfs

ROOT = Path(__file__).resolve().parents[2]
UNPACKED = ROOT / "build-vm" / "unpacked"
MOECHECK = ROOT / "build" / "moecheck"
DRIVE_BYTES = 320 << 20
# Each NVMe drive goes by its serial number, and has these options of QEMU's.
SINGLE_PATH_DRIVES = {"a": "", "b": "", "c": "", "4k": ",logical_block_size=4096,physical_block_size=4096"}
DRIVES = *SINGLE_PATH_DRIVES, "multipath"
# Nodes 0 and 1 have one core each. Node 2 has only memory, as a CXL card does.
NODE_MIB = 512, 512, 48
# Without RDRAND each mkfs waits for entropy. Without a level 3 cache, small banks can be timed.
PROCESSOR = "Nehalem,+rdrand,l3-cache=off"
# Only a hang takes this long.
PATIENCE_SECONDS = 600


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the guest did not get there")
        time.sleep(0.05)


def numa_options():
    options = ["-smp", "2,sockets=2", "-m", str(sum(NODE_MIB))]
    for node, mib in enumerate(NODE_MIB):
        options += ["-object", f"memory-backend-ram,id=ram{node},size={mib}M",
                    "-numa", f"node,nodeid={node},memdev=ram{node}" + (f",cpus={node}" if node < 2 else "")]
    return options


def drive_options():
    options = []
    for name in DRIVES:
        options += ["-blockdev", f"file,node-name=image-{name},filename={name}.img,cache.no-flush=on",
                    "-blockdev", f"raw,node-name=drive-{name},file=image-{name}"]
    for name, more in SINGLE_PATH_DRIVES.items():
        options += ["-device", f"nvme,id=nvme-{name},serial={name},drive=drive-{name}{more}"]
    return [*options, "-device", "nvme-subsys,id=subsystem,nqn=multipath",
            "-device", "nvme,id=path0,serial=multipath,subsys=subsystem",
            "-device", "nvme,id=path1,serial=multipath,subsys=subsystem",
            "-device", "nvme-ns,id=nvme-multipath,bus=path0,drive=drive-multipath,shared=on"]


def share_options(name, folder):
    path = str(folder).replace(",", ",,")
    return ["-virtfs", f"local,path={path},mount_tag={name},security_model=none,readonly=on,multidevs=remap"]


def channel():
    """Returns a file for this process, and the socket at its other end, for QEMU."""
    ours, theirs = socket.socketpair()
    ours.settimeout(PATIENCE_SECONDS)
    with ours:
        return ours.makefile("rwb"), theirs


class Guest:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.qemu = None
        (self.kernel,) = UNPACKED.glob("boot/vmlinuz-*")
        initramfs.write(folder / "initramfs", UNPACKED, self.kernel.name.removeprefix("vmlinuz-"), MOECHECK)
        for name in DRIVES:
            with self.image(name).open("wb") as image:
                image.truncate(DRIVE_BYTES)

    def image(self, drive):
        return self.folder / f"{drive}.img"

    def console(self):
        return (self.folder / "console.log").read_text(errors="replace")

    def boot(self):
        self.shell, shell_end = channel()
        self.monitor, monitor_end = channel()
        with shell_end, monitor_end, (self.folder / "console.log").open("ab") as console:
            self.qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-accel", "tcg", "-cpu", PROCESSOR,
                 "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-serial", "stdio",
                 "-kernel", self.kernel, "-initrd", "initramfs",
                 "-append", "console=ttyS0 loglevel=5 panic=-1 mitigations=off no_timer_check",
                 "-chardev", f"socket,id=shell,fd={shell_end.fileno()}",
                 "-device", "virtio-serial", "-device", "virtserialport,chardev=shell",
                 "-chardev", f"socket,id=monitor,fd={monitor_end.fileno()}", "-mon", "monitor,mode=control",
                 *numa_options(), *drive_options(), *share_options("usr", "/usr"), *share_options("project", ROOT)],
                cwd=self.folder, stdin=subprocess.DEVNULL, stdout=console, stderr=console,
                pass_fds=(shell_end.fileno(), monitor_end.fileno()))
        self.control("qmp_capabilities")
        self.read_line(self.shell)
        self.find_devices()

    def await_devices(self, drive, count=1):
        """Returns the kernel's names for the drive, which depend on the order of probing."""
        def names():
            _, paths = self.run(f"/busybox grep -lx '{drive} *' /sys/block/nvme?n1/device/serial")
            return re.findall(r"^/sys/block/(\w+)", paths, re.MULTILINE)

        wait_until(lambda: len(names()) >= count)
        return names()

    def find_devices(self):
        self.devices = {drive: self.await_devices(drive)[0] for drive in DRIVES}

    def kill(self):
        """Cuts the power: the drives keep what had reached them, and nothing else."""
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()
            self.shell.close()
            self.monitor.close()
        self.qemu = None

    @staticmethod
    def read_line(file):
        line = file.readline()
        if not line:
            raise ConnectionError("the guest has stopped")
        return line

    def run(self, command):
        """Runs one line of shell in the guest, and returns its exit status and its output."""
        self.shell.write(f"{command}\n".encode())
        self.shell.flush()
        status, length = map(int, self.read_line(self.shell).split())
        return status, self.shell.read(length).decode(errors="replace")

    def control(self, command, arguments=None):
        """Runs a command of QMP, which is QEMU's own protocol."""
        self.monitor.write(json.dumps({"execute": command, "arguments": arguments or {}}).encode())
        self.monitor.flush()
        while "return" not in (answer := json.loads(self.read_line(self.monitor))):
            if "error" in answer:
                raise RuntimeError(f"{command}: {answer['error']['desc']}")
        return answer["return"]

    def counters(self, drive):
        """Returns what QEMU has counted for the drive, which owes nothing to the guest's kernel."""
        (entry,) = (entry for entry in self.control("query-blockstats") if entry["node-name"] == f"drive-{drive}")
        return entry["stats"]

    def throttle(self, drive, read_bytes_per_s=0, write_bytes_per_s=0):
        """A rate of 0 is no limit."""
        self.control("block_set_io_throttle", {"id": f"nvme-{drive}", "bps_rd": read_bytes_per_s,
                                               "bps_wr": write_bytes_per_s, "bps": 0,
                                               "iops": 0, "iops_rd": 0, "iops_wr": 0})

    def break_sector(self, drive, sector):
        """Each read that touches this sector fails, until mend_sector()."""
        self.control("blockdev-add", {"driver": "blkdebug", "node-name": f"broken-{drive}", "image": f"image-{drive}",
                                      "inject-error": [{"event": "read_aio", "iotype": "read", "sector": sector}]})
        self.put_under(drive, f"broken-{drive}")

    def mend_sector(self, drive):
        self.put_under(drive, f"image-{drive}")
        self.control("blockdev-del", {"node-name": f"broken-{drive}"})

    def put_under(self, drive, node):
        self.control("blockdev-reopen", {"options": [{"driver": "raw", "node-name": f"drive-{drive}", "file": node}]})
