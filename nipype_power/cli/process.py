"""Settings of the process that runs a command: encodings, threads, garbage and signals."""

import atexit
import codecs
import gc
import io
import os
import signal
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_PLAIN = str.maketrans(
    {"−": "-", "–": "-", "×": "x", "±": "+/-", "≤": "<=", "≥": ">=", "…": "...", "²": "^2"}
)


def prepare_process() -> None:
    """Set up a process that does nothing but run a command. Call it before NumPy is imported."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # Otherwise no column or file with another letter in its name could be given.
        os.environ.update(PYTHONUTF8="1", PYTHONIOENCODING=sys.stdout.encoding)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    codecs.register_error("plain", _spell_plainly)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="plain")
    # We run our own threads, so the libraries need not start one for each core.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # By default, a sixth of a short command goes into searching the libraries' objects for garbage.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # under nohup it is not
            signal.signal(number, signal.default_int_handler)


def _spell_plainly(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_PLAIN)
    return text.encode("ascii", "backslashreplace").decode(), error.end
