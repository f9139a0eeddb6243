import subprocess
import sys

SCRIPT = """
import atexit
from core.runtime.shutdown import run_and_exit

class Finalizable:
    def __del__(self):
        print("teardown")

def run():
    atexit.register(print, "handler")
    return 7

instance = Finalizable()
run_and_exit(run)
"""


def test_run_and_exit_calls_handlers_and_flushes_but_skips_teardown():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (7, "handler\n")
