"""What the tests of the command share."""
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"
CHECKPOINTS = FIXTURES / "checkpoints"
MOECHECK = Path(os.environ.get("MOECHECK", ROOT / "build" / "moecheck")).resolve()
BUILD = MOECHECK.parent
# The settings that make check was given are for the shipped cases, and not for these tests.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith(("MOECHECK_", "MAKE"))
               and name not in ("MODEL", "STORE", "CONVERTED", "PROFILE", "CONFIGURE_FLAGS")}
# Most tests read a case's own line, notes or table. test_answers.py tests the default output.
ENVIRONMENT["MOECHECK_VERBOSE"] = "on"


def need(present, what):
    """Skips without an optional tool. CI sets MOECHECK_ALL_TOOLS, and so fails instead."""
    if not present and os.environ.get("MOECHECK_ALL_TOOLS"):
        raise AssertionError(f"{what} is missing")
    if not present:
        raise unittest.SkipTest(f"{what} is missing")
    return present


def samples(name):
    """Other projects' data, which is not part of this one."""
    if not os.environ.get("MOECHECK_SAMPLES"):
        raise unittest.SkipTest("MOECHECK_SAMPLES is not set")
    return Path(os.environ["MOECHECK_SAMPLES"]).resolve() / name


def metrics(case, name, **params):
    return [metric for metric in case["metrics"]
            if metric["name"] == name and params.items() <= metric["params"].items()]


def value(case, name, **params):
    (metric,) = metrics(case, name, **params)
    return metric["value"]


class Test(unittest.TestCase):
    """Each test works in self.dir, an empty folder on the build's disk."""

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="test-scratch-", dir=BUILD))
        self.addCleanup(shutil.rmtree, self.dir, ignore_errors=True)

    def moecheck(self, *words, status=0, env=None, program=MOECHECK, **options):
        """Runs the command and demands its exit status, unless that is None."""
        done = subprocess.run([str(word) for word in (program, *words)], cwd=self.dir,
                              env={**ENVIRONMENT, **(env or {})}, capture_output=True, text=True,
                              errors="replace", timeout=600, **options)
        done.output = done.stdout + done.stderr
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
        if status is not None:
            self.assertEqual(done.returncode, status, done.output)
        return done

    def refused(self, *words, saying, **options):
        """Bad input: status 2, and one line that has each of the phrases."""
        error = self.moecheck(*words, status=2, **options).stderr
        self.assertEqual(len(error.splitlines()), 1, error)
        for phrase in [saying] if isinstance(saying, str) else saying:
            self.assertIn(phrase, error)

    def results(self, out="moecheck-results"):
        return json.loads((self.dir / out / "results.json").read_text())

    def cases(self, *words, **options):
        """Runs the command, and returns its results' cases by id."""
        self.moecheck(*words, **options)
        return {case["id"]: case for case in self.results()["cases"]}

    def write(self, name, content):
        """Bytes, text, or anything else as JSON."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def need_disk(self):
        """Skips where no disk figure can be had, as on tmpfs."""
        checks = json.loads(self.moecheck("doctor", "--json").stdout)["checks"]
        need(next(c for c in checks if c["name"] == "direct_reads")["status"] == "ok",
             "a disk with direct reads")
