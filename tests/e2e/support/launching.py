"""For tests of how a server is started and found."""

import re
import subprocess

GENERATED_KEY = {"SLUICE_ACCESS_KEY_ID": None, "SLUICE_SECRET_ACCESS_KEY": None}
MASTER_KEY = "0f" * 32
AWKWARD = 'it\'s a "dir" $(false) `false` \\ é;*'


def ready_endpoint(process):
    return re.fullmatch(r"Sluice is ready at (http://127\.0\.0\.1:[1-9]\d*)\n", process.stdout.readline())[1]


def files_in(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def after_eval(output, **before):
    """The AWS variables, and the status, that `eval` of this output leaves a shell with."""
    script = 'eval "$1"; status=$?; env -0; exit $status'
    shell = subprocess.run(
        ["/bin/sh", "-c", script, "sh", output], env=before, capture_output=True, text=True, check=False
    )
    pairs = (entry.split("=", 1) for entry in shell.stdout.split("\0") if entry.startswith("AWS_"))
    return dict(pairs), shell.returncode


def exported(result):
    assert result.returncode == 0, result.stderr
    return after_eval(result.stdout)[0]


def client_for(server, variables):
    return server.client(key=variables["AWS_ACCESS_KEY_ID"], secret=variables["AWS_SECRET_ACCESS_KEY"])
