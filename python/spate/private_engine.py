"""Starts an engine that lives as long as its session, for notebooks and tests."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pyspark.sql.connect.session import SparkSession

from spate.client import Session, redirect_pyspark
from spate.script_functions import ScriptFunctions

PACKAGES = Path(__file__).resolve().parents[1]

_sessions: dict[tuple[str, ...], Session] = {}  # By their engines' arguments.


def find_program() -> str:
    installed, built = PACKAGES.parent.parent.parent / "bin/spate", PACKAGES.parent / "build/bin/spate"
    under_test = os.environ.get("SPATE_PROGRAM", "")  # Such as a build with sanitizers.
    for candidate in (under_test, str(installed), str(built), "spate"):
        if program := shutil.which(candidate):
            return program
    raise FileNotFoundError("There is no program `spate` beside this package or on the PATH.")


def script_functions() -> ScriptFunctions:
    if ScriptFunctions.installed:
        return ScriptFunctions.installed
    folder = tempfile.mkdtemp(prefix="spate-", dir="/tmp")  # The path of a socket must be short.
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    functions = ScriptFunctions(os.path.join(folder, "script"))
    functions.install()
    return functions


class Engine:
    """It ends when this process hangs up on it, however that comes about."""

    def __init__(self, arguments: list[str]) -> None:
        self._functions = script_functions()
        self._lifeline, engines_end = socket.socketpair()
        with engines_end:
            self._process = subprocess.Popen(
                [find_program(), "session", "--script-socket", self._functions.path, *arguments],
                stdin=engines_end.fileno(),
                env={"PYSPARK_PYTHON": sys.executable, **os.environ},
                start_new_session=True,  # Interrupting a notebook's cell must not end it.
            )
        self._lifeline.settimeout(None)
        with self._lifeline.makefile() as said:
            self.address = said.readline().strip()
        if not self.address:
            self.stop()
            raise RuntimeError(f"Spate did not start with {arguments}. It has written the reason to standard error.")
        atexit.register(self._stop_at_exit)

    def stop(self) -> None:
        atexit.unregister(self._stop_at_exit)
        if self._lifeline.fileno() >= 0:
            self._lifeline.shutdown(socket.SHUT_RDWR)  # A forked child may hold it open.
            self._lifeline.close()
        self._process.wait()

    def _stop_at_exit(self) -> None:
        self._functions.stop_all()
        self.stop()


def session(
    *,
    warehouse: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    memory_limit: str | None = None,
    dask: str | None = None,
    conf: Mapping[str, object] | None = None,
) -> SparkSession:
    """A SparkSession on a private engine, with the conveniences of `spate submit`, whose options the arguments are.

    The same arguments in the same working folder give the same session, until it is stopped. That ends its engine.
    """
    options = {"warehouse": warehouse, "threads": threads, "memory-limit": memory_limit, "dask": dask}
    arguments = [f"--{name}={value}" for name, value in options.items() if value is not None]
    arguments += [f"--conf={key}={value}" for key, value in (conf or {}).items()]
    key = (os.getcwd(), *arguments)
    if key not in _sessions or _sessions[key].is_stopped:
        engine = Engine(arguments)
        _sessions[key] = redirect_pyspark(engine.address)
        _sessions[key].after_stop = engine.stop
    return _sessions[key]
