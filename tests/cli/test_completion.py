"""The installed completion, typed into real shells on a terminal."""
import os
import pty
import re
import select
import shutil
import subprocess

from installed import prefix
from support import ENVIRONMENT, Test, need

PATIENCE_SECONDS = 60
# Each shell binds this key to printing the line between marks, and then clearing it.
SHOW = "\x14"
SHOWN = re.compile(r"<<<(.*)>>>")


class Completion:
    def setUp(self):
        super().setUp()
        shell = need(shutil.which(self.shell[0]), self.shell[0])
        for name in "my model/config.json", "outer.json", "tinder.gguf":
            self.write(name, "")
        (self.dir / "output").mkdir()
        self.write(".start", self.start)
        self.terminal, far_end = pty.openpty()
        process = subprocess.Popen(
            [shell, *self.shell[1:]], cwd=self.dir, stdin=far_end, stdout=far_end, stderr=far_end,
            start_new_session=True, env={**ENVIRONMENT, "HOME": str(self.dir), "TERM": "dumb",
                                         "INPUTRC": "/dev/null", "SHARE": str(prefix() / "share")})
        os.close(far_end)
        self.addCleanup(os.close, self.terminal)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.type(". ./.start\n", until=re.compile("(ready> )"))

    def type(self, keys, until):
        os.write(self.terminal, keys.encode())
        self.screen = ""
        while not (found := until.search(self.screen)):
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE_SECONDS)[0], self.screen)
            self.screen += os.read(self.terminal, 65536).decode(errors="replace")
        return found[1]

    def completed(self, line):
        return self.type(f"moecheck {line}\t{SHOW}", until=SHOWN).removeprefix("moecheck ")

    def assert_completes(self, line, added):
        """The shells differ in the space, comma, slash or = that they put after a whole word."""
        self.assertEqual(self.completed(line).rstrip(" ,/="), (line + added).rstrip(" ,/="))

    def assert_knows(self, lead, words):
        self.assertTrue(words)
        for word in words:
            if sum(other.startswith(word[:-1]) for other in words) == 1:
                self.assert_completes(f"{lead}{word[:-1]}", word[-1])

    def test_every_command_and_its_options(self):
        commands = re.findall(r"^  moecheck ([a-z]+)\b", self.moecheck("--help").stdout, re.M)
        self.assert_knows("", commands)
        for command in commands:
            self.assert_knows(f"{command} ", re.findall(r"^ {1,4}(--[a-z-]+)",
                                                        self.moecheck(command, "--help").stdout, re.M))
        self.assert_completes("help ver", "ify")
        self.assert_completes("--ver", "sion")
        self.assert_completes("pack --eff", "")

    def test_suites_and_cases(self):
        self.assert_knows("run ", re.findall(r"^\S+\.\S+", self.moecheck("list").stdout, re.M))
        self.assert_completes("run --allow-busy verify sto", "rage")
        self.assert_completes("run --require verify,replay.ca", "che")
        self.assert_completes("verify --require verify.id", "entity")
        self.assert_completes("verify --require sto", "")

    def test_choices(self):
        self.assert_completes("run --effort f", "ull")
        self.assert_completes("run --effort=f", "ull")
        self.assert_completes("run --allocators pin-after-fill,pin-after-fill-h", "uge")
        self.assert_completes("synth --format g", "guf")
        self.assert_completes("report --format gg", "")
        self.assert_completes("plan deep", "seek-v3")
        self.assert_completes("synth --like kim", "i-k2")

    def test_paths(self):
        self.assert_completes("verify my", r"\ model/")
        self.assert_completes(r"verify my\ model/c", "onfig.json")
        self.assert_completes("run --profile=tin", "der.gguf")
        self.assert_completes("run --model ~/tin", "der.gguf")
        self.assert_completes("run --dir ou", "tput")
        self.assert_completes("plan tind", "er.gguf")
        self.assert_completes("plan ti", "n")
        for takes_no_path in "run tin", "run --seed tin", "list tin":
            self.assert_completes(takes_no_path, "")

    def test_after_dashes_come_a_program_and_its_arguments(self):
        self.assert_completes("verify model -- sha256s", "um")
        self.assert_completes("run serve -- ./server tin", "der.gguf")
        self.assert_completes("run serve -- ./server --eff", "")
        self.assert_completes("pack -- tin", "der.gguf")


class Bash(Completion, Test):
    shell = ["bash", "--norc", "-i"]
    start = r"""
        . "$SHARE/bash-completion/completions/moecheck"
        show() { echo "<<<$READLINE_LINE>>>"; READLINE_LINE=; }
        bind -x '"\C-t": show'
        set -o emacs
        PS1='ready> '
    """


class Zsh(Completion, Test):
    shell = ["zsh", "-f", "-i"]
    start = r"""
        fpath=($SHARE/zsh/site-functions $fpath)
        autoload compinit && compinit -u -D
        show() { print -r -- "<<<$BUFFER>>>"; BUFFER=; }
        zle -N show
        bindkey -e
        bindkey '^T' show
        PS1='ready> '
    """

    def test_options_are_listed_with_their_help(self):
        self.completed("run --p\x04")
        self.assertIn("A runner's profile: what it must run", self.screen)
