"""Real server processes, on Unix sockets and loopback."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

from ebbstore import EbbError

CLIENT = Path(__file__).resolve().parent.parent
ROOT = CLIENT.parent.parent
DATA = ROOT.parent / "shared" / "data"
EBBSTORE = ["node", str(ROOT / "dist" / "cli" / "main.js")]
ENVIRONMENT = {
    **{
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("EBBSTORE_", "OTEL_", "AWS_"))
    },
    "AWS_EC2_METADATA_DISABLED": "true",
}

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


class Server:
    def __init__(self, *arguments):
        # Short, because a socket's path has to be.
        self.directory = Path(tempfile.mkdtemp(prefix="ebb-"))
        self.address = f"unix:{self.directory}/sock"
        self.arguments = [str(argument) for argument in arguments]
        self.start()

    def start(self):
        command = [
            *EBBSTORE,
            "serve",
            "--data",
            self.directory / "data",
            "--listen",
            self.address,
            *self.arguments,
        ]
        self.process = subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE)
        for line in self.process.stdout:
            entry = json.loads(line)
            if entry["msg"] == "Ready":
                self.addresses = entry["addresses"]
                threading.Thread(target=self.process.stdout.read, daemon=True).start()
                return
        raise RuntimeError(f"The server exited with {self.process.wait()}.")

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()

    async def restart(self, how=signal.SIGKILL):
        await asyncio.to_thread(self.stop, how)
        await asyncio.to_thread(self.start)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)


async def until(is_ready, within_s=120):
    give_up_at_s = time.monotonic() + within_s
    while not is_ready():
        assert time.monotonic() < give_up_at_s, "waited in vain"
        await asyncio.sleep(0.005)


def fails_with(reason):
    return pytest.raises(EbbError, check=lambda error: error.reason == reason)


async def run_typescript(program, *arguments, input=""):
    """Runs it in the checkout, where `@ebbstore/client` is, and gives what it prints."""
    command = ["node", "--import", "tsx", "--input-type=module", "-e", program, *arguments]
    return await asyncio.to_thread(
        subprocess.check_output, command, input=input, text=True, cwd=ROOT, env=ENVIRONMENT
    )
