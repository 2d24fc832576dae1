"""Sharing a kernel's rows among threads, from inside another kernel.

The threads end with their work, so they never spin against MindSpore's own pool. Python's C API starts them, which
needs no GIL and is the same on every system.
"""

import ctypes
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from ...system.process import core_count
from .compiling import intrinsic, kernel

WORK_PER_THREAD = 1 << 18  # values; below this, starting a thread costs more than it saves

_WORD, _POINTER = ir.IntType(64), ir.IntType(8).as_pointer()


# Kernels find these by name, since a stored kernel must not remember the machine that compiled it.
LIMITS = np.array([core_count(), WORK_PER_THREAD], np.int64)
binding.add_symbol(f"{__name__}.LIMITS", LIMITS.ctypes.data)


@kernel
def parts_for(work: int) -> int:
    """How many threads so many values are worth."""
    threads, work_per_thread = _limits()
    return max(1, min(threads, work // work_per_thread))


@kernel
def share(count: int, part: int, parts: int) -> range:
    """One part's positions. Unsigned, which spares numba the check for negative indices and lets loops vectorise."""
    return range(np.uint64(count * part // parts), np.uint64(count * (part + 1) // parts))


@kernel
def hand_in(sums: np.ndarray, totals: np.ndarray, part: int) -> None:
    """Move a part's own sums, (rows, columns), into the float64 `totals`, (parts, rows, columns)."""
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            totals[part, row, column] += sums[row, column]
            sums[row, column] = 0


@kernel
def total(totals: np.ndarray, row: int, column: int) -> float:
    """Of what all parts have handed in."""
    result = 0.0
    for part in range(len(totals)):
        result += totals[part, row, column]
    return result


@intrinsic
def on_threads(typing: Any, function: Any, parts: Any, arguments: Any) -> Any:
    """Run the kernel `function(*arguments, part, parts)` for each part, side by side, and wait for all."""
    wanted = function.get_call_type(typing, (*map(types.unliteral, arguments), types.int64, types.int64), {})
    compiled = function.dispatcher.overloads[wanted.args]

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        context.add_linking_libs([compiled.library])
        count, given = values[1], zip(cgutils.unpack_tuple(builder, values[2]), arguments, wanted.args, strict=False)
        shared = [context.cast(builder, *each) for each in given]
        # A job is the kernel's arguments, then a lock that is held until it is done, and whether it failed.
        job_type = ir.LiteralStructType([*(value.type for value in shared), _WORD, _WORD, _POINTER, _WORD])
        work, jobs = _job_runner(context, builder.module, compiled, job_type), builder.alloca(job_type, count)
        with cgutils.for_range(builder, count) as loop:
            part = builder.sub(builder.sub(count, loop.index), _WORD(1))  # this thread takes the first, last of all
            lock, job = _call(builder, "PyThread_allocate_lock", _POINTER), builder.gep(jobs, [part])
            _call(builder, "PyThread_acquire_lock", cgutils.int32_t, lock, cgutils.int32_t(1))
            builder.store(cgutils.make_anonymous_struct(builder, [*shared, part, count, lock, _WORD(0)]), job)
            _start(builder, work, builder.bitcast(job, _POINTER), builder.icmp_signed(">", part, _WORD(0)))
        failures = cgutils.alloca_once_value(builder, _WORD(0))
        with cgutils.for_range(builder, count) as loop:
            job = builder.gep(jobs, [loop.index])
            lock = builder.extract_value(builder.load(job), len(shared) + 2)
            _call(builder, "PyThread_acquire_lock", cgutils.int32_t, lock, cgutils.int32_t(1))
            _call(builder, "PyThread_free_lock", ir.VoidType(), lock)
            failed = builder.extract_value(builder.load(job), len(shared) + 3)
            builder.store(builder.or_(builder.load(failures), failed), failures)
        with builder.if_then(cgutils.is_not_null(builder, builder.load(failures))):
            context.call_conv.return_user_exc(builder, MemoryError, ("A kernel could not get its working memory.",))

    return types.void(function, types.int64, arguments), build


def _job_runner(context: Any, module: ir.Module, compiled: Any, job_type: ir.LiteralStructType) -> ir.Function:
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [_POINTER]), module.get_unique_name("run_job"))
    function.linkage, builder = "internal", ir.IRBuilder(function.append_basic_block())
    job = builder.bitcast(function.args[0], job_type.as_pointer())
    *arguments, lock, _ = cgutils.unpack_tuple(builder, builder.load(job))
    status, _ = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, arguments)
    builder.store(builder.zext(status.is_error, _WORD), cgutils.gep_inbounds(builder, job, 0, len(arguments) + 1))
    _call(builder, "PyThread_release_lock", ir.VoidType(), lock)
    builder.ret_void()
    return function


def _start(builder: ir.IRBuilder, work: ir.Function, job: ir.Value, elsewhere: ir.Value) -> None:
    """Do the job on a new thread if `elsewhere`. Otherwise, or if the system grants none, do it now."""
    refused = ir.IntType(8 * ctypes.sizeof(ctypes.c_ulong))(-1)
    thread = cgutils.alloca_once_value(builder, refused)
    with builder.if_then(elsewhere):
        routine = builder.bitcast(work, _POINTER)
        builder.store(_call(builder, "PyThread_start_new_thread", refused.type, routine, job), thread)
    with builder.if_then(builder.icmp_unsigned("==", builder.load(thread), refused)):
        builder.call(work, [job])


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@intrinsic
def _limits(_: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, pair = f"{__name__}.LIMITS", ir.ArrayType(_WORD, 2)
        return builder.load(builder.module.globals.get(name) or ir.GlobalVariable(builder.module, pair, name))

    return types.UniTuple(types.int64, 2)(), build
