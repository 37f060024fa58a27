"""The shipped sbatch script, under Debian's own slurmctld and slurmd."""
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from parts import PartsTest
from support import MOECHECK, ROOT, need
from weights import flip

TOOLS = "slurmctld", "slurmd", "sbatch", "srun", "sinfo", "unshare", "nsenter", "ip"
PATH = os.environ["PATH"] + ":/usr/sbin"
CONFIG = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=test Nodes=ALL Default=YES State=UP
"""
# The daemons have a network of their own, with only the loopback, and end with the namespace's first
# process. getaddrinfo() gives Slurm no IPv4 address unless there is one besides 127.0.0.1.
START = """set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo
slurmctld -D >/dev/null 2>&1 &
slurmd -D >/dev/null 2>&1 &
echo started
read -r _
"""
KILLS_A_TASK = f"""#!/bin/sh
if [ "$1" = verify ] && [ "$SLURM_PROCID" = 2 ]; then kill -KILL $$; fi
exec '{MOECHECK}' "$@"
"""


class Slurm(PartsTest):
    def setUp(self):
        need(all(shutil.which(tool, path=PATH) for tool in TOOLS), "Slurm, or iproute2")
        need(os.geteuid() == 0, "root")
        namespaces = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        if subprocess.run([*namespaces, "true"], capture_output=True).returncode:
            self.skipTest("this kernel gives no namespaces")
        super().setUp()
        # The path of a socket must be short.
        folder = Path(tempfile.mkdtemp(prefix="moecheck-slurm-"))
        self.addCleanup(shutil.rmtree, folder)
        (folder / "slurm.conf").write_text(CONFIG.format(host=socket.gethostname().split(".")[0],
                                                         folder=folder))
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": PATH, "MOECHECK": str(MOECHECK)}
        self.cluster = subprocess.Popen([*namespaces, "bash", "-c", START], env=self.env, text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(self.cluster.communicate)
        self.assertEqual(self.cluster.stdout.readline(), "started\n")
        deadline = time.monotonic() + 60
        while self.slurm("sinfo", "--noheader", "--format", "%t", status=None).stdout != "idle\n":
            self.assertLess(time.monotonic(), deadline, [log.read_text() for log in folder.glob("*.log")])
            time.sleep(0.2)
        self.checkpoint()
        self.store = self.pack("model")

    def slurm(self, *words, env=None, **options):
        return self.moecheck(f"--net=/proc/{self.cluster.pid}/ns/net", *words, program="nsenter",
                             env=self.env | (env or {}), **options)

    def submit(self, status, **variables):
        """Gives the folder of the job's verdict."""
        done = self.slurm("sbatch", "--parsable", "--wait", "--ntasks", "4", ROOT / "ci/verify.sbatch",
                          "model", "store", "--require", "verify", env=variables, status=None)
        log = (self.dir / f"moecheck-{done.stdout.strip()}.log").read_text()
        self.assertEqual(done.returncode, status, log)
        return f"moecheck-results/job-{done.stdout.strip()}"

    def test_the_script_gives_the_verdict_of_a_single_run(self):
        with self.subTest("a sound store"):
            self.moecheck("verify", "model", "store", "--out", "whole")
            out = self.submit(0)
            self.assertEqual(self.verdict(out), self.verdict("whole"))
            self.assertEqual(sorted(os.listdir(self.dir / out / "parts")),
                             [f"part-{number}-of-4" for number in (1, 2, 3, 4)])
        with self.subTest("one task killed"):
            self.write("kills", KILLS_A_TASK).chmod(0o755)
            self.assertIn("part 3 of 4 is missing",
                          self.reasons(self.submit(1, MOECHECK=str(self.dir / "kills")))["verify.identity"])
        with self.subTest("an array"):
            done = self.slurm("sbatch", "--parsable", "--wait", "--array", "3-9:2", "--wrap",
                              '"$MOECHECK" verify model store --part auto --out array')
            self.moecheck("merge", "array", "--job", done.stdout.strip(), "--out", "merged")
            self.assertEqual(self.verdict("merged"), self.verdict("whole"))
        with self.subTest("a damaged store"):
            flip(self.store, self.store.stat().st_size - 4000)
            self.moecheck("verify", "model", "store", "--out", "whole", status=1)
            self.assertEqual(self.verdict(self.submit(1)), self.verdict("whole"))
