"""`make fuzz-sentinel`: coverage-guided fuzzing of the Sentinel sidecar's input. The arguments are libFuzzer's."""

import sys
import tempfile
from pathlib import Path

import atheris
from hiredis import pack_command

with atheris.instrument_imports(include=["keelhold.sentinel"]):
    from tests.support.sentinel_input import check

SEEDS = (
    b"HELLO 3 AUTH default right SETNAME app\r\nCLIENT SETINFO lib-name x\r\nINFO sentinel\r\nROLE\r\nRESET\r\n",
    pack_command(("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")) + b"SENTINEL REPLICAS mymaster\nQUIT\n",
    pack_command(("PSUBSCRIBE", "*", "+s[a-w]*")) + b"SUBSCRIBE +switch-master\r\nPING x\r\nUNSUBSCRIBE\r\n",
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()
