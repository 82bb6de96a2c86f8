"""From LLVM's text to a function in this process."""

import ctypes
import hashlib
import math
import os
import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
from llvmlite import binding as llvm

from schedproof.inputs import BadInput, cache_folder, write_atomically
from schedproof.kernel.resources import usable_cores

_DIGEST_BYTES = 32
_MAX_CACHED = 400
_PLAIN_SECONDS = 0.03
# Calls are inlined already and lists are short, so LLVM's full pipeline would not repay its time.
_PASSES = ("sroa", "simplify_cfg", "instruction_combine", "jump_threading", "simplify_cfg")
_PLAIN_PASSES = _PASSES[:2]
"""They shrink the code so much that they cost no time in all."""
_THOROUGH_PASSES = ("the whole of O2",)


_optimisers: list[threading.Thread] = []


def _finish_optimising() -> None:
    """A fork would leave LLVM's lock held for ever."""
    while _optimisers:
        with suppress(RuntimeError):  # it has not started yet
            _optimisers.pop().join()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_optimising)


class FirstCode(NamedTuple):
    """What a text runs as at first. Another process can make it."""

    code: bytes
    patience: float | None
    """For how many seconds it may run before it is optimised. None if it has been."""


def first_code(text: str, *, cache: bool, thorough: bool = False) -> FirstCode:
    """Optimised code is five times as fast, but takes five times as long to compile."""
    if cache and (code := _read(_file_for(text, thorough))):
        return FirstCode(code, None)
    start = time.thread_time()
    code = _compile(text, _target(0), _PLAIN_PASSES)
    return FirstCode(code, max(_PLAIN_SECONDS, 5 * (time.thread_time() - start)))


class MachineCode:
    """The module's function `run`, which takes the address of a frame and releases the GIL.

    Code starts plain, and is optimised once it has run for as long as that would take.
    """

    def __init__(self, text: str, first: FirstCode | None, cache: bool, thorough: bool) -> None:
        self._text, self._thorough = text, thorough
        self._file = _file_for(text, thorough) if cache else None
        self._engines: list[Any] = []
        self._unoptimised = threading.Lock()
        self._turns: threading.Semaphore | None = None
        """While it is being optimised, these leave a core for that."""
        code, patience = first or first_code(text, cache=cache, thorough=thorough)
        self._seconds, self._patience = 0.0, patience or math.inf
        if patience is None:
            self._unoptimised.acquire()
        self._load(code)

    def run(self, frame: int) -> None:
        self.expect(1)
        with self._turns or nullcontext():
            start = time.thread_time()
            self._run(frame)
            self._seconds += time.thread_time() - start

    def expect(self, times: float) -> None:
        """That it will have run so many times as long in the end."""
        if self._seconds * times > self._patience:
            self._patience = math.inf
            _optimisers.append(thread := threading.Thread(target=self.optimise, name="optimiser"))
            thread.start()

    def optimise(self) -> None:
        """Other threads go on with the plain code meanwhile."""
        if self._unoptimised.acquire(blocking=False):
            self._turns = threading.Semaphore(max(usable_cores() - 1, 1))
            code = _compile(self._text, _target(2), _THOROUGH_PASSES if self._thorough else _PASSES)
            self._load(code)
            self._turns = None
            if self._file:
                _write(self._file, code)

    def _load(self, code: bytes) -> None:
        target = _target(0)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        self._engines.append(engine)
        self._run = ctypes.CFUNCTYPE(None, ctypes.c_int64)(engine.get_function_address("run"))


machine_code = lru_cache(maxsize=32)(MachineCode)


@lru_cache(maxsize=1)
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target(effort: int) -> Any:
    cpu, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=cpu, features=features, opt=effort, jit=True)


def _file_for(text: str, thorough: bool) -> Path:
    passes = _THOROUGH_PASSES if thorough else _PASSES
    key = hashlib.sha256(f"{llvmlite.__version__} {_processor()} {passes} {text}".encode())
    return cache_folder() / "code" / key.hexdigest()


def _compile(text: str, target: Any, passes: Sequence[str]) -> bytes:
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    if passes == _THOROUGH_PASSES:
        options = llvm.create_pipeline_tuning_options(2)
        options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
        builder = llvm.create_pass_builder(target, options)
        builder.getModulePassManager().run(module, builder)
    elif passes:
        manager = llvm.create_new_module_pass_manager()
        for name in passes:
            getattr(manager, f"add_{name}_pass")()
        manager.run(module, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options()))
    return bytes(target.emit_object(module))


def _seal(file: Path, code: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + code).digest()


def _read(file: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        data = bytes.fromhex(file.read_text())
        if _seal(file, data[_DIGEST_BYTES:]) == data[:_DIGEST_BYTES]:
            return data[_DIGEST_BYTES:]
    return None


def _write(file: Path, code: bytes) -> None:
    with suppress(OSError, BadInput):  # a cache that cannot be written only costs time
        write_atomically(file, (_seal(file, code) + code).hex())
        by_age = sorted(file.parent.iterdir(), key=lambda each: each.stat().st_mtime)
        for old in by_age[:-_MAX_CACHED]:
            old.unlink()
