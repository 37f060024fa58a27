"""What the tests of --part, merge and --mirror share."""
import os
import re
import shutil

from support import MOECHECK
from weights import WeightsTest

LISTS = "faults.json", "source-faults.json", "values.csv"
# A speed belongs to the run that did the reading.
SPEED_NOTE = re.compile("speed|io_uring")


class PartsTest(WeightsTest):
    def moecheck(self, *words, env=None, program=MOECHECK, **options):
        """Hides the variables of whatever scheduler runs these tests."""
        hidden = [word for name in os.environ.keys() - (env or {}).keys()
                  if name == "CI" or name.startswith(("CI_", "SLURM_")) for word in ("-u", name)]
        if hidden:
            words, program = (*hidden, program, *words), "env"
        return super().moecheck(*words, env=env, program=program, **options)

    def run_parts(self, count, *words, only=None, status=None, **options):
        """Leaves each part in parts/NUMBER, and gives the exit statuses."""
        if only is None:
            shutil.rmtree(self.dir / "parts", ignore_errors=True)
        return [self.moecheck("verify", "--part", f"{number}/{count}", "--out", f"parts/{number}",
                              *words, status=status, **options).returncode
                for number in only or range(1, count + 1)]

    def verdict(self, out):
        """All that a run found, without its speed."""
        results = self.results(out)
        cases = [(case["id"], case["status"], case["reason"],
                  [note for note in case["notes"] if not SPEED_NOTE.search(note)],
                  [metric for metric in case["metrics"] if metric["name"] != "throughput"])
                 for case in results["cases"]]
        lists = {name: (self.dir / out / name).read_text() for name in LISTS
                 if (self.dir / out / name).exists()}
        return results["passed"], cases, lists

    def reasons(self, out="merged"):
        return {case["id"]: case["reason"] for case in self.results(out)["cases"]
                if case["status"] == "fail"}

    def assert_parts_agree(self, count, *words):
        """Demands the verdict of a single run from a merge, and gives that run's failures."""
        self.maxDiff = None
        status = self.moecheck("verify", "--out", "whole", *words, status=None).returncode
        self.assertIn(status, (0, 1))
        self.assertLessEqual(set(self.run_parts(count, *words)), {0, status})
        self.moecheck("merge", "parts", "--out", "merged", status=status)
        self.assertEqual(self.verdict("merged"), self.verdict("whole"))
        return self.reasons("whole")
