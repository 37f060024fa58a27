"""Runs the checks in the check_*.py files beside this one, in two guests, and prints TAP."""
import argparse
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path

import models
from guest import ROOT, Guest
from support import Check

CONSOLE_LINES_SHOWN = 40
GUESTS = 2
PRINTING = threading.Lock()


def all_checks(suite):
    for item in suite:
        yield from all_checks(item) if isinstance(item, unittest.TestSuite) else [item]


def name_of(check):
    module, _, method = check.id().rsplit(".", 2)
    return f"{module.removeprefix('check_')}.{method.removeprefix('test_')}"


def is_named(check, word):
    return word in (name_of(check), name_of(check).split(".")[0])


def chosen_checks(parser, words):
    loader = unittest.TestLoader()
    checks = list(all_checks(loader.discover(Path(__file__).parent, "check_*.py")))
    if loader.errors:
        sys.exit(loader.errors[0])
    for word in words:
        if not any(is_named(check, word) for check in checks):
            parser.error(f"there is no check or group named {word}; --list shows them")
    return [check for check in checks if not words or any(is_named(check, word) for word in words)]


def run_check(check):
    """Returns whether it passed, and the lines to print under its own."""
    result = unittest.TestResult()
    check.run(result)
    faults = [text for _, text in result.errors + result.failures]
    if not faults:
        return True, check.remarks
    console = check.guest.console().splitlines()[-CONSOLE_LINES_SHOWN:]
    # The next check boots anew, and so inherits nothing that this one left half done.
    check.guest.kill()
    return False, [*check.transcript, *faults, "The guest's console ends:", *console]


def work(guest, waiting, verdicts):
    """Runs checks in one guest until none is waiting."""
    try:
        while check := next(waiting, None):
            started = time.monotonic()
            check.guest = guest
            passed, details = run_check(check)
            with PRINTING:
                verdicts.append(passed)
                print(f"{'ok' if passed else 'not ok'} {len(verdicts)} - {name_of(check)}",
                      f"({time.monotonic() - started:.0f} s)")
                for line in "\n".join(details).splitlines():
                    print("#", line)
                sys.stdout.flush()
    finally:
        guest.kill()


def run_all(checks, folder):
    """Returns whether all passed."""
    models.write(folder / "small", models.SMALL_EXPERTS)
    models.write(folder / "large", models.LARGE_EXPERTS)
    # The speed checks take longest and mostly wait, so they start first.
    waiting = iter(sorted(checks, key=lambda check: not is_named(check, "speed")))
    verdicts = []
    workers = [threading.Thread(target=work, args=(Guest(folder / f"guest{number}"), waiting, verdicts), daemon=True)
               for number in range(GUESTS)]
    print(f"1..{len(checks)}", flush=True)
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return verdicts == [True] * len(checks)


def main():
    parser = argparse.ArgumentParser(prog="ci/vm-check")
    parser.add_argument("names", nargs="*", metavar="CHECK|GROUP", help="run only these")
    parser.add_argument("--list", action="store_true", help="name the checks, and run none")
    parser.add_argument("--lower-bounds", action="store_true",
                        help="on an idle machine: also fail a speed that is under 85%% of the drive's limit")
    options = parser.parse_args()
    checks = chosen_checks(parser, options.names)
    if options.list:
        print("\n".join(map(name_of, checks)))
        return 0
    Check.lower_bounds = options.lower_bounds
    with tempfile.TemporaryDirectory(prefix="run-", dir=ROOT / "build-vm") as name:
        return 0 if run_all(checks, Path(name)) else 1


sys.exit(main())
