"""action.yml: linted, and its steps run as GitHub's runner would run them.

A script that packs the built program stands in for ci/bundle. ci/check-package runs the real build.
"""
import json
import re
import shutil
from pathlib import Path

from support import CHECKPOINTS, FIXTURES, MOECHECK, ROOT, Test, need

try:
    import yaml
except ImportError:
    yaml = None

EXAMPLE = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "install.md").read_text(), re.S)[1]
CHECKOUT = "third_party/moecheck"
MODEL, STORE = CHECKPOINTS / "mixtral", FIXTURES / "released" / "mixtral.store"
BUNDLER = """#!/bin/bash -e
echo "$CONFIGURE_FLAGS $CFLAGS" >>"$GITHUB_WORKSPACE/builds"
cd "$(dirname "$0")/.."
mkdir -p top/bin
ln -s "$BUILT" top/bin/moecheck
tar -czf bundle.tar.gz top
realpath bundle.tar.gz
"""


class ActionTest(Test):
    def setUp(self):
        need(yaml, "Python's yaml")
        super().setUp()
        self.action = yaml.safe_load(self.write(f"{CHECKOUT}/action.yml",
                                                (ROOT / "action.yml").read_text()).read_text())


class Lint(ActionTest):
    def lint(self, workflow, status=0):
        (self.dir / ".git").mkdir(exist_ok=True)
        self.write(".github/workflows/caller.yml", workflow)
        return self.moecheck(program=need(shutil.which("actionlint"), "actionlint"), status=status).stdout

    def test_actionlint_passes_the_manuals_caller(self):
        self.lint(EXAMPLE)
        self.assertIn("stoer", self.lint(EXAMPLE.replace(" store:", " stoer:"), status=1))

    def test_actionlint_passes_the_steps(self):
        """It reads no action's steps, so they are given to it as a job's."""
        workflow = yaml.safe_dump({
            "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in self.action["inputs"]}}},
            "jobs": {"gate": {"runs-on": "ubuntu-24.04", "steps": self.action["runs"]["steps"],
                              "outputs": {name: output["value"]
                                          for name, output in self.action["outputs"].items()}}}})
        self.lint(workflow)
        self.assertIn("stoer", self.lint(workflow.replace("inputs.store", "inputs.stoer"), status=1))


class Steps(ActionTest):
    def setUp(self):
        need(shutil.which("dpkg-query"), "dpkg")
        super().setUp()
        for name in ("configure.ac", "Makefile.am", "moecheck.pc.in", "LICENSE", "docs/a", "m4/a",
                     "schemas/a", "src/a.c", "tests/suites/a.c"):
            self.write(f"{CHECKOUT}/{name}", name)
        self.write(f"{CHECKOUT}/ci/action", (ROOT / "ci" / "action").read_text()).chmod(0o755)
        self.write(f"{CHECKOUT}/ci/bundle", BUNDLER).chmod(0o755)
        self.write("builds", "")

    def use_cache(self, action, key, path):
        kept = self.dir / "cache" / key
        if action.startswith("actions/cache/save@"):
            shutil.copytree(path, kept, symlinks=True)
        elif kept.exists():
            shutil.copytree(kept, path, symlinks=True)
            return {"cache-hit": "true"}
        return {}

    def job(self, status=0, env=None, **inputs):
        """Runs the steps on a new runner, up to the first that fails, and returns the job's page."""
        values = {f"inputs.{name}": str(inputs.get(name, described.get("default", "")))
                  for name, described in self.action["inputs"].items()}
        temp, page = self.dir / "runner temp", self.write("page", "")
        shutil.rmtree(temp, ignore_errors=True)
        temp.mkdir()

        def expanded(texts):
            return {name: values[text.strip("${ }")] for name, text in texts.items()}

        for step in self.action["runs"]["steps"]:
            if "if" in step and values.get(step["if"].removesuffix(" != 'true'")) == "true":
                continue
            if "uses" in step:
                outputs = self.use_cache(step["uses"], **expanded(step["with"]))
            else:
                self.assertNotIn("${{", step["run"])
                written = self.write("outputs", "")
                done = self.moecheck("-eo", "pipefail", "-c", step["run"], program=step["shell"], status=None, env={
                    **expanded(step.get("env", {})), **(env or {}), "BUILT": str(MOECHECK),
                    "GITHUB_ACTION_PATH": str(self.dir / CHECKOUT), "GITHUB_WORKSPACE": str(self.dir),
                    "RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": str(written), "GITHUB_STEP_SUMMARY": str(page)})
                outputs = dict(line.split("=", 1) for line in written.read_text().splitlines())
            values |= {f"steps.{step.get('id')}.outputs.{name}": text for name, text in outputs.items()}
            if done.returncode:
                break
        self.assertEqual(done.returncode, status, done.output)
        self.out = values.get(self.action["outputs"]["results"]["value"].strip("${ }"))
        return page.read_text()

    def passed(self):
        cases = json.loads(Path(self.out, "results.json").read_text())["cases"]
        return {case["id"] for case in cases if case["status"] == "pass"}

    def builds(self):
        return (self.dir / "builds").read_text().splitlines()

    def test_each_input_is_checked(self):
        self.assertIn("## moecheck: passed", self.job(model=MODEL))
        self.assertEqual(self.passed(), {"verify.source"})
        self.job(model=MODEL, store=STORE)
        self.assertIn("verify.identity", self.passed())
        shutil.copytree(MODEL, self.dir / "copy")
        self.job(model=MODEL, converted="copy")
        self.assertEqual(self.passed(), {"verify.source", "verify.values"})
        self.job(model=MODEL, converted="copy", store=STORE)
        self.assertLessEqual({"verify.identity", "verify.values"}, self.passed())

    def test_a_wrong_byte_fails_with_a_summary_and_the_build_is_kept(self):
        damaged = bytearray(STORE.read_bytes())
        damaged[damaged.rindex(damaged.rstrip(b"\0")[-64:])] ^= 1
        page = self.job(model=MODEL, store=self.write("store", bytes(damaged)), status=1)
        self.assertRegex(page, r"(?s)^## moecheck: FAILED.*verify\.identity")
        self.job(model=MODEL, store=STORE)
        self.assertEqual(len(self.builds()), 1)

    def test_an_empty_input_never_passes(self):
        self.assertIn("--model: the value is empty", self.job(status=2, env={"MOECHECK_MODEL": str(MODEL)}))
        for name in "model", "store", "converted":
            self.assertIn(f"--{name}: the value is empty", self.job(status=2, **{"model": MODEL, name: ""}))

    def test_inputs_stay_text(self):
        name = "--help $(touch ran) `touch ran` \"'; touch ran *"
        shutil.copytree(MODEL, self.dir / name)
        self.job(model=name, store=STORE)
        self.assertIn("verify.identity", self.passed())
        self.assertFalse((self.dir / "ran").exists())
        heading, _, *lines = self.job(model="absent\n# <b>", status=2).splitlines()
        self.assertEqual(heading, "## moecheck: could not run")
        self.assertEqual({line[:4] for line in lines}, {"    "})

    def test_the_key_changes_with_the_source_and_the_system(self):
        self.job(model=MODEL, env={"CFLAGS": "-march=native"})
        self.assertEqual(self.builds()[0].split(), ["--without-cuda", "--without-llama"])
        self.assertFalse((self.dir / CHECKOUT / "top").exists())
        self.write(f"{CHECKOUT}/src/a.c", "changed")
        self.job(model=MODEL)
        self.assertEqual(len(self.builds()), 2)
        for count, program in enumerate(("uname", "getconf"), 3):
            self.write(f"{program}/{program}", "#!/bin/sh\necho another\n").chmod(0o755)
            self.job(model=MODEL, env={"PATH": f"{self.dir / program}:/usr/bin:/bin"})
            self.assertEqual(len(self.builds()), count)

    def test_a_failed_build_fails_and_is_not_kept(self):
        self.write(f"{CHECKOUT}/ci/bundle", "#!/bin/sh\nexit 1\n")
        self.assertIn("the build failed", self.job(model=MODEL, status=2))
        self.assertFalse((self.dir / "cache").exists())
