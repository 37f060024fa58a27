"""Runs the unittest modules beside this file, and prints TAP."""
import sys
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

# Most tests wait on one process, so two modules at once nearly halve the time. More would strain the disk.
MODULES_AT_ONCE = 2


class Outcomes(unittest.TestResult):
    """Keeps, for each test, its TAP status and the text that follows its number."""

    def __init__(self):
        super().__init__()
        self.outcomes = []

    def keep(self, status, test, directive="", details=""):
        name = " ".join(test.id().replace("#", "").split())
        comments = "".join(f"\n# {line}" for line in details.splitlines())
        self.outcomes.append((status, name + directive + comments))

    def addSuccess(self, test):
        self.keep("ok", test)

    def addSkip(self, test, reason):
        self.keep("ok", test, f" # SKIP {reason}")

    def addFailure(self, test, err):
        self.keep("not ok", test, details=self._exc_info_to_string(err, test))

    addError = addFailure

    def addSubTest(self, test, subtest, err):
        if err:
            self.addFailure(subtest, err)


def run(name):
    return unittest.defaultTestLoader.loadTestsFromName(name).run(Outcomes()).outcomes


def main():
    sys.stdout.reconfigure(errors="backslashreplace")
    names = sys.argv[1:] or sorted(path.stem for path in Path(__file__).parent.glob("test_*.py"))
    count = 0
    with ProcessPoolExecutor(MODULES_AT_ONCE) as pool:
        for outcomes in pool.map(run, names):
            for status, text in outcomes:
                count += 1
                print(f"{status} {count} - {text}", flush=True)
    print(f"1..{count}")


if __name__ == "__main__":
    main()
