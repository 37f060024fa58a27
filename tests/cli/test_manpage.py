"""The installed manual page says all that --help does."""
import re
import shutil

from installed import prefix
from support import Test, need


def squeezed(text):
    return "".join(text.split())


class ManualPage(Test):
    def setUp(self):
        super().setUp()
        self.shown = self.moecheck("--warnings", "-l", prefix() / "share/man/man1/moecheck.1",
                                   program=need(shutil.which("man"), "man"),
                                   env={"MANWIDTH": "80", "LC_ALL": "C.UTF-8"})

    def test_it_formats_without_a_warning(self):
        self.assertEqual(self.shown.stderr, "")
        self.assertIn(self.moecheck("--version").stdout.strip(), self.shown.stdout)

    def test_it_has_every_command_and_option(self):
        page = squeezed(self.shown.stdout)
        commands = re.findall(r"^  moecheck ([a-z]+) ", self.moecheck("--help").stdout, re.M)
        self.assertIn("verify", commands)
        for command in commands:
            usage, options = self.moecheck(command, "--help").stdout.split("\nOptions:")
            self.assertIn(squeezed(usage.removeprefix("Usage:")), page)
            options = re.sub(r"\n\n\S.*:\n", "\n", options)
            for option in options.split("\n  --")[1:]:
                self.assertRegex(page, f"--{re.escape(squeezed(option))}For([a-z]+,)*{command}[,.]")

    def test_the_variables_that_it_names_are_read(self):
        names = re.findall(r"MOECHECK_[A-Z_]+", self.shown.stdout)
        self.assertIn("MOECHECK_FILE_SIZE", names)
        for name in names:
            self.refused("run", env={name: ""}, saying=f"{name}: the value is empty")
