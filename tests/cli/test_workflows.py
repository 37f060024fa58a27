"""The workflows for users: linted, and their shell commands run as a CI engine would run them."""
import hashlib
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

from support import MOECHECK, ROOT, Test, need

try:
    import yaml
except ImportError:
    yaml = None

WORKFLOWS = ROOT / ".github" / "workflows"
GITHUB_EXAMPLE, GITLAB_EXAMPLE = re.findall(r"```yaml\n(.*?)```",
                                            (ROOT / "docs" / "runners.md").read_text(), re.S)
SAFE_FILES = {"results.json", "junit.xml", "summary.md", "report.html"}
DAMAGE = "\nprintf x | dd of=store bs=1 seek=100000 conv=notrunc"
PROFILE = {"moecheck_profile": 1, "settings": {"model": "model", "store": "store"}}


class Lint(Test):
    def test_actionlint_passes_them_and_the_manuals_caller(self):
        actionlint = need(shutil.which("actionlint"), "actionlint")
        for workflow in WORKFLOWS.iterdir():
            self.write(f".github/workflows/{workflow.name}", workflow.read_text())
        (self.dir / ".git").mkdir()
        self.write(".github/workflows/caller.yml", GITHUB_EXAMPLE)
        self.moecheck(program=actionlint)
        self.write(".github/workflows/caller.yml", GITHUB_EXAMPLE.replace("model:", "modle:"))
        self.assertIn("modle", self.moecheck(program=actionlint, status=1).stdout)


class WorkflowTest(Test):
    def setUp(self):
        need(yaml, "Python's yaml")
        need(shutil.which("curl"), "curl")
        super().setUp()
        archive = self.dir / "release.tar.gz"
        with tarfile.open(archive, "w:gz", compresslevel=1) as bundle:
            bundle.add(MOECHECK, "moecheck-release/bin/moecheck")
        self.url, self.sha256 = archive.as_uri(), hashlib.sha256(archive.read_bytes()).hexdigest()
        self.write("profile.json", PROFILE)

    def shell(self, script, variables):
        return self.moecheck("-eo", "pipefail", "-c", script, program="bash", status=None,
                             env={"CI": "true", **variables})

    def clear_inputs(self):
        """Each job starts from a fresh checkout."""
        shutil.rmtree(self.dir / "model")
        (self.dir / "store").unlink()

    def assert_passed(self, done):
        self.assertEqual(done.returncode, 0, done.output)

    def assert_failed(self, done, saying):
        self.assertEqual(done.returncode, 1, done.output)
        self.assertIn(saying, done.output)

    def assert_reported(self):
        for name in ("report.html", "summary.md"):
            self.assertIn("verify.identity", (self.dir / name).read_text())


class GitHub(WorkflowTest):
    def setUp(self):
        super().setUp()
        self.jobs = yaml.safe_load((WORKFLOWS / "moecheck.yml").read_text())["jobs"]
        given = yaml.safe_load(GITHUB_EXAMPLE)["jobs"]["moecheck"]["with"]
        self.inputs = {"parts": "1", **given, "bundle-url": self.url, "bundle-sha256": self.sha256}

    def run_job(self, name, measured="skipped", number="", **runner):
        """Runs its commands up to the first that fails, and keeps its results as an artifact."""
        values = {f"inputs.{key}": value for key, value in self.inputs.items()}
        values["needs.measure.result"] = measured
        values["matrix.number"] = number
        values["join(fromJSON(inputs.runners || '[]').*.tag, ',')"] = ",".join(
            each["tag"] for each in json.loads(self.inputs["runners"]))
        values |= {f"matrix.runner.{key}": value for key, value in runner.items()}
        temp, path = self.dir / f"temp-{name}", self.write("path", "")
        if name != "verify":
            self.write(temp / "bundle/moecheck.tar.gz", (self.dir / "release.tar.gz").read_bytes())
        if name == "verify" and (self.dir / "parts").exists():
            shutil.copytree(self.dir / "parts", temp / "parts")
        for step in (step for step in self.jobs[name]["steps"] if "run" in step):
            done = self.shell(step["run"], {
                **{key: values.get(text.strip("${ }"), "") for key, text in step.get("env", {}).items()},
                "PATH": ":".join([*path.read_text().splitlines(), os.environ["PATH"]]),
                "RUNNER_TEMP": str(temp), "GITHUB_PATH": str(path), "GITHUB_RUN_ID": "7",
                "GITHUB_OUTPUT": str(self.dir / "output"),
                "GITHUB_STEP_SUMMARY": str(self.dir / "step-summary")})
            if done.returncode:
                break
        for folder in "results", "parts":
            if (temp / folder).exists():
                shutil.copytree(temp / folder, self.dir / folder, dirs_exist_ok=True)
        shutil.rmtree(temp)
        return done

    def test_the_jobs_lead_to_a_report(self):
        self.assert_passed(self.run_job("verify"))
        for tag in "nvme", "gpu":
            self.assert_passed(self.run_job("measure", tag=tag, profile="profile.json",
                                            cases="verify.hash replay.cache"))
        self.assertEqual([case["id"] for case in self.results("results/runner-gpu")["cases"]],
                         ["verify.hash", "replay.cache"])
        self.assert_passed(self.run_job("report", measured="success"))
        self.assert_reported()

    def test_parts_are_merged_and_none_may_be_missing(self):
        self.inputs["parts"] = "2"
        self.assert_passed(self.run_job("list-parts"))
        self.assertEqual((self.dir / "output").read_text(), "numbers=[1,2]\n")
        for number, status in ("2", 1), ("1", 0):
            self.assert_passed(self.run_job("part", number=number))
            self.clear_inputs()
            done = self.run_job("verify")
            self.assertEqual((done.returncode, "part 1 of 2 is missing" in done.output), (status, status))
            self.clear_inputs()
        self.assert_passed(self.run_job("report"))
        self.assert_reported()

    def test_a_runner_that_left_no_results_fails_the_report(self):
        self.assert_passed(self.run_job("verify"))
        self.assert_passed(self.run_job("measure", tag="nvme", profile="profile.json",
                                        cases="verify.hash"))
        self.assertEqual(self.run_job("measure", tag="gpu", profile="absent.json").returncode, 2)
        self.assert_failed(self.run_job("report", measured="failure"), "runner-gpu")
        self.assert_reported()
        self.assertRegex((self.dir / "step-summary").read_text(),
                         r"^## moecheck: FAILED\n\n.*missing: runner-gpu\.")
        self.assertIn("!cancelled()", self.jobs["report"]["steps"][-1]["if"])

    def test_a_wrong_byte_fails_the_gate_and_is_reported(self):
        self.inputs["prepare"] += DAMAGE
        self.assert_failed(self.run_job("verify"), "FAIL  verify.identity")
        self.assert_passed(self.run_job("report"))
        self.assert_reported()

    def test_another_bundle_is_not_run(self):
        self.inputs["bundle-sha256"] = 64 * "0"
        self.assert_failed(self.run_job("verify"), "FAILED")

    def measures(self, event, head="us/engine", runners='[{"tag": "a"}]', verified="success"):
        """The job's condition, which but for its operators and names is Python."""
        text = " ".join(self.jobs["measure"]["if"].split()).replace("&&", "and").replace("||", "or")
        text = text.replace("!cancelled()", "True")
        values = {"needs.verify.result": verified, "inputs.runners": runners, "github.event_name": event,
                  "github.repository": "us/engine",
                  "github.event.pull_request.head.repo.full_name": head}
        return eval(re.sub(r"\b(inputs|github|needs)\.[\w.]+", lambda name: repr(values[name[0]]), text),
                    {"fromJSON": json.loads, "contains": list.__contains__})

    def test_tagged_runners_get_no_fork_and_are_not_awaited_if_there_are_none(self):
        self.assertEqual([name for name, job in self.jobs.items() if "self-hosted" in job["runs-on"]],
                         ["measure"])
        self.assertTrue(self.measures("push", head=None))
        self.assertTrue(self.measures("pull_request"))
        for event in ("pull_request", "pull_request_target", "workflow_run", "merge_group"):
            self.assertFalse(self.measures(event, head="them/engine"), event)
        for runners in ("", "[]"):
            self.assertFalse(self.measures("push", runners=runners))
        self.assertFalse(self.measures("push", verified="failure"))
        self.assertEqual(self.jobs["verify"]["if"], "always()")

    def test_only_safe_files_are_uploaded(self):
        uploads = [step["with"] for job in self.jobs.values() for step in job["steps"]
                   if "upload-artifact" in step.get("uses", "")]
        self.assertEqual({Path(line).name for upload in uploads for line in upload["path"].splitlines()},
                         SAFE_FILES | {"moecheck.tar.gz", "part.scan"})


class GitLab(WorkflowTest):
    def setUp(self):
        super().setUp()
        self.example = yaml.safe_load(GITLAB_EXAMPLE)
        self.variables = {**self.example["variables"], "BUNDLE_URL": self.url,
                          "BUNDLE_SHA256": self.sha256, "CI_PIPELINE_ID": "7"}
        self.include()

    def include(self, parts=None):
        header, jobs = (ROOT / self.example["include"][0]["local"]).read_text().split("\n---\n")
        parts = parts or yaml.safe_load(header)["spec"]["inputs"]["parts"]["default"]
        self.jobs = yaml.safe_load(jobs.replace("$[[ inputs.parts ]]", str(parts))) | self.example

    def job(self, name):
        parents, merged = self.jobs[name].get("extends", []), {}
        for parent in [parents] if isinstance(parents, str) else parents:
            merged |= self.job(parent)
        return merged | self.jobs[name]

    def run_job(self, name, **variables):
        job = self.job(f"moecheck-{name}")
        return self.shell("\n".join(job["before_script"] + job["script"]), self.variables | variables)

    def test_the_jobs_lead_to_a_report(self):
        self.assert_passed(self.run_job("verify"))
        runner = self.job("moecheck-measure")["parallel"]["matrix"][0]
        self.assert_passed(self.run_job("measure", **runner | {
            "FLEET_PROFILE": "profile.json", "FLEET_CASES": "verify.hash replay.cache"}))
        results = self.results(f"moecheck-results/runner-{runner['FLEET_TAG']}")
        self.assertEqual([case["id"] for case in results["cases"]], ["verify.hash", "replay.cache"])
        self.assert_passed(self.run_job("report"))
        self.assert_reported()

    def test_a_runner_that_left_no_results_fails_the_report(self):
        protected = {"CI_COMMIT_REF_PROTECTED": "true"}
        self.assert_passed(self.run_job("verify"))
        self.assert_passed(self.run_job("report", **protected, CI_MERGE_REQUEST_IID="1"))
        self.assert_passed(self.run_job("report", **protected, FLEET_TAGS=""))
        for tag in "nvme", "gpu":
            self.assert_failed(self.run_job("report", **protected), f"runner-{tag}")
            self.assertIn("MISSING", (self.dir / "summary.md").read_text())
            self.assert_passed(self.run_job("measure", FLEET_TAG=tag, FLEET_PROFILE="profile.json",
                                            FLEET_CASES="verify.hash"))
        self.assert_passed(self.run_job("report", **protected))
        self.assertEqual(self.job("moecheck-report")["artifacts"]["when"], "always")

    def test_parts_are_merged_and_none_may_be_missing(self):
        self.include(parts=2)
        self.assertEqual(self.job("moecheck-part")["parallel"], 2)
        for number, status in ("2", 1), ("1", 0):
            self.assert_passed(self.run_job("part", CI_NODE_INDEX=number, CI_NODE_TOTAL="2"))
            self.clear_inputs()
            done = self.run_job("merge")
            self.assertEqual((done.returncode, "part 1 of 2 is missing" in done.output), (status, status))
            self.clear_inputs()
        self.assertEqual(self.job("moecheck-verify")["rules"][0], {"if": '"2" != "1"', "when": "never"})
        self.assertEqual(self.job("moecheck-merge")["rules"][-1]["when"], "always")
        self.assert_passed(self.run_job("report"))

    def test_without_an_address_the_bundle_is_built(self):
        builder = f"{self.variables['BUNDLE_SOURCE']}/ci/bundle"
        self.write(builder, "#!/bin/sh\necho release.tar.gz\n").chmod(0o755)
        self.assert_passed(self.run_job("verify", BUNDLE_URL=""))

    def test_a_runner_that_the_report_would_not_expect_is_refused(self):
        self.assert_failed(self.run_job("measure", FLEET_TAG="nv"), "FLEET_TAGS")

    def test_a_wrong_byte_fails_the_gate(self):
        self.variables["VERIFY_PREPARE"] += DAMAGE
        self.assert_failed(self.run_job("verify"), "FAIL  verify.identity")

    def test_another_bundle_is_not_run(self):
        self.assert_failed(self.run_job("verify", BUNDLE_SHA256=64 * "0"), "FAILED")

    def test_tagged_runners_get_only_protected_refs(self):
        first, *others = self.job("moecheck-measure")["rules"]
        self.assertEqual(first["when"], "never")
        self.assertIn("$CI_MERGE_REQUEST_IID", first["if"].split(" || "))
        self.assertEqual(others, [{"if": '$CI_COMMIT_REF_PROTECTED == "true"'}])

    def test_only_safe_files_are_uploaded(self):
        self.assertEqual({Path(path).name for name in ("verify", "measure", "report")
                          for path in self.job(f"moecheck-{name}")["artifacts"]["paths"]}, SAFE_FILES)
