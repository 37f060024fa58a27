"""cgroup v2 enforces a memory limit, an OOM kill is named, and swap is seen."""
import re

from guest import ROOT
from support import Check, value

MIB = 1 << 20
LIMIT = 28 * MIB
PROCESS_CASES = "serve.memory", "serve.swap", "serve.backing", "serve.disk"
WEIGHTS = "/mnt/a/model/model.safetensors"
SERVE = "run serve --url http://127.0.0.1:8080 --max-tokens 2 --repeats 1"


class Limits(Check):
    def setUp(self):
        super().setUp()
        self.format_and_mount(self.device("a"), "/mnt/a")
        self.sh(f"cp -r {self.large_model} /mnt/a/model")

    def serve(self, words, **options):
        # Python's own files are cached first, so that they do not thrash inside the server's limit.
        self.sh(f"{self.server('--help')} >/dev/null")
        return self.cases(f"{SERVE} --model /mnt/a/model {words}", **options)

    def server(self, options=""):
        # moecheck's libraries lie on tmpfs. They would count as the server's memory, outside its cgroup's limit.
        script = self.in_guest(ROOT / "tests/cli/chat_server.py")
        return f"env -u LD_LIBRARY_PATH python3 -B {script} 8080 --hold {WEIGHTS} {options}"

    def make_scope(self):
        """Returns shell that enters a group like a login's: a leaf, in a slice that has the memory controller."""
        self.sh("cd /sys/fs/cgroup", "mkdir -p slice/scope", "echo +memory >slice/cgroup.subtree_control",
                undo="rmdir /sys/fs/cgroup/slice/scope /sys/fs/cgroup/slice")
        return "echo $$ >/sys/fs/cgroup/slice/scope/cgroup.procs;"

    def turn_swap_on(self):
        self.sh(f"mkswap -q {self.device('b')}", f"swapon {self.device('b')}", undo=f"swapoff {self.device('b')}")

    def times_at_limit(self):
        """The kernel counts these for the slice and all groups that it has held."""
        events = dict(line.split() for line in self.sh("cat /sys/fs/cgroup/slice/memory.events").splitlines())
        return int(events["max"])

    def assert_no_group_is_left(self):
        self.assertEqual(self.sh("find /sys/fs/cgroup -name 'moecheck*'"), "")

    def test_serve_is_held_to_its_limit(self):
        # The server's own memory and the file that it caches would be over the limit together.
        server = self.server(f"--fill 4 --cache {WEIGHTS} --read {WEIGHTS}")
        cases = self.serve(f"--memory-limit {LIMIT} -- {server}", before=self.make_scope())
        for name in PROCESS_CASES:
            self.assert_passes(cases[name])
        self.assert_notes(cases["serve.memory"], "a cgroup enforced the limit of 28 MiB")
        self.assertGreater(self.times_at_limit(), 0)
        self.assertLessEqual(value(cases["serve.memory"], "peak_memory"), LIMIT)
        self.assertGreater(value(cases["serve.memory"], "peak_anonymous"), 4 * MIB)
        self.assertGreater(value(cases["serve.memory"], "peak_resident"), 0)
        self.assert_no_group_is_left()

    def test_oom_kill_is_named(self):
        # With swap at hand, the kill also shows that the server's group may use none.
        self.turn_swap_on()
        cases = self.serve(f"--memory-limit {LIMIT} -- {self.server('--fill 64')}", status=1)
        self.assert_ends(cases["serve.memory"], "fail", "OOM kill.*under its limit of 28 MiB")
        self.assertRegex(self.sh("dmesg | grep oom-kill:"), "CONSTRAINT_MEMCG.*oom_memcg=/moecheck-")
        self.assert_no_group_is_left()

    def test_swap_fails_serve(self):
        self.turn_swap_on()
        enter = self.make_scope()
        self.sh(f"echo {LIMIT} >/sys/fs/cgroup/slice/memory.max")
        written = self.guest.counters("b")["wr_bytes"]
        server = f"sh -c '{enter} exec {self.server('--fill 48')}'"
        swap = self.serve(f"-- {server}", status=1)["serve.swap"]
        self.assert_ends(swap, "fail", "the server had up to .* in swap")
        self.assertGreaterEqual(value(swap, "peak_swap"), 48 * MIB - LIMIT)
        self.assertLessEqual(value(swap, "peak_swap"), self.guest.counters("b")["wr_bytes"] - written)

    def test_replay_mmap_is_held_to_its_limit(self):
        before = self.bytes_read()["a"]
        mmap = self.cases("run replay.mmap --model /mnt/a/model --memory-limit 12M --tokens 3 --mmap-seconds 600",
                          before=self.make_scope())["replay.mmap"]
        self.assert_passes(mmap)
        self.assertGreater(self.times_at_limit(), 0)
        kept = re.search(r"a cgroup kept them to ([0-9.]+) MiB", "\n".join(mmap["notes"]))
        self.assertLessEqual(float(kept[1]), 12)
        # Each token needs all 20 MiB of the experts, so it must fetch what the limit cannot hold.
        per_token = value(mmap, "bytes_per_token")
        self.assertGreater(per_token, 8 * MIB)
        self.assertGreater(self.bytes_read()["a"] - before, per_token * value(mmap, "tokens"))
        self.assert_no_group_is_left()
