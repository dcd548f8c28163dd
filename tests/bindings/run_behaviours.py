"""Runs one binding's behaviours on every device, and fails unless each one in the list passed.

The binding's command gets the device in AMBI_DEVICE and the path of behaviours.ambi in
AMBI_BEHAVIOURS. It prints the line `ok NAME` for each behaviour that held, and exits with 0.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


def behaviours():
    lines = (HERE / "behaviours.txt").read_text().splitlines()
    return [line.split()[0] for line in lines if line and not line.startswith("#")]


def devices(ambi):
    listing = subprocess.run([ambi, "devices", "--json"], capture_output=True, text=True).stdout
    return ["sim", *sorted(set(re.findall(r'"id": "((?:cuda|hip|opencl):\d+|cpu)"', listing)))]


def complaints(result):
    passed = set(re.findall(r"^ok (\w+)\r?$", result.stdout, re.MULTILINE))
    listed = behaviours()
    found = [f"`{name}` failed or was left out" for name in listed if name not in passed]
    found += [f"`{name}` is not in the list" for name in sorted(passed.difference(listed))]
    if result.returncode != 0:
        found.append(f"the exit status was {result.returncode}")
    return found


def ends_on_ctrl_c(command, environment):
    with subprocess.Popen(
        command,
        env={**environment, "AMBI_UNTIL_CTRL_C": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # A shell starts its background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        try:
            return child.wait(30) in (-signal.SIGINT, 128 + signal.SIGINT)
        except subprocess.TimeoutExpired:
            child.kill()
            return False


def passes(binding, command, device, cache):
    environment = {
        **{name: value for name, value in os.environ.items() if name != "AMBI_CACHE"},
        "AMBI_DEVICE": device,
        "AMBI_BEHAVIOURS": str(HERE / "behaviours.ambi"),
        "AMBI_CACHE_DIR": cache,
    }
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, errors="replace", timeout=600
    )
    found = complaints(result)
    if not ends_on_ctrl_c(command, environment):
        found.append("Ctrl-C did not end the program")
    if found:
        print(result.stdout, result.stderr, sep="", end="")
    for line in found or [f"{len(behaviours())} behaviours passed"]:
        print(f"{binding} on {device}: {line}", flush=True)
    return not found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ambi", required=True, help="the command, which lists the devices")
    parser.add_argument("--device", action="append", help="in place of every device")
    parser.add_argument("binding")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ambi-behaviours-") as cache:
        outcomes = [
            passes(options.binding, options.command, device, cache)
            for device in options.device or devices(options.ambi)
        ]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
