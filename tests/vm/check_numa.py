"""Banks land on the NUMA node that was asked for."""
import re

from guest import NODE_MIB
from support import Check, metrics

GATHER = "run memory.gather --allocators pin-after-fill-private"


class Numa(Check):
    def pages_allocated(self):
        """The kernel counts allocations for each node. With huge pages off, each is of 4096 bytes."""
        text = self.sh("cat /sys/devices/system/node/node?/numastat")
        return [int(count) for count in re.findall(r"numa_hit (\d+)", text)]

    def nodes_obtained(self, gather):
        return {(metric["params"]["numa_node"], metric["params"].get("cpu_node")): metric["value"]
                for metric in metrics(gather, "obtained_node") if "numa_node" in metric["params"]}

    def test_banks_land_on_their_nodes(self):
        switch = "/sys/kernel/mm/transparent_hugepage/enabled"
        self.sh(f"echo never >{switch}", undo=f"echo always >{switch}")
        before = self.pages_allocated()
        gather = self.cases(f"{GATHER} --bank-size 16M --numa-node 1")["memory.gather"]
        self.assertEqual(self.nodes_obtained(gather), {(1, None): 1, (0, 1): 0, (1, 1): 1, (2, 1): 2})
        # Node 2 has no core, so only a policy puts pages there: one bank for each pass.
        passes = 1 + len(metrics(gather, "throughput", numa_node=2)[0]["samples"])
        self.assertGreaterEqual(4096 * (self.pages_allocated()[2] - before[2]), passes * (16 << 20))

    def test_node_without_room_is_left_out(self):
        kills = self.sh("grep oom_kill /proc/vmstat")
        gather = self.cases(f"{GATHER} --bank-size {NODE_MIB[2]}M --numa-node 0")["memory.gather"]
        self.assertEqual(self.nodes_obtained(gather), {(0, None): 0, (0, 0): 0, (1, 0): 1})
        self.assert_notes(gather, "on node 2 has no figure: .* available")
        self.assertEqual(self.sh("grep oom_kill /proc/vmstat"), kills)
