"""The pieces of LLVM code that all kernels use, and their compilation for this processor."""

import contextlib
import functools
from collections.abc import Iterator

import llvmlite.binding as llvm
from llvmlite import ir

INDEX, POINTER = ir.IntType(64), ir.PointerType()
CACHE_LINE = 64


@functools.cache
def host_vector_bits() -> int:
    """The width of this processor's vector registers."""
    features = llvm.get_host_cpu_features()
    return 512 if features.get("avx512f") else 256 if features.get("avx") else 128


def new_kernel(buffers: int) -> tuple[ir.IRBuilder, list[ir.Value], ir.Value, ir.Value]:
    """Starts `kernel(buffers, first, last)`; gives its builder, the buffers and the range of rows."""
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [POINTER, INDEX, INDEX]), "kernel")
    builder = ir.IRBuilder(function.append_basic_block())
    addresses, first, last = function.args
    return builder, [load(builder, POINTER, addresses, INDEX(k)) for k in range(buffers)], first, last


def element(builder: ir.IRBuilder, kind: ir.Type, base: ir.Value, index: ir.Value) -> ir.Value:
    """The address of `base[index]`."""
    return builder.gep(base, [index], source_etype=kind)


def load(builder: ir.IRBuilder, kind: ir.Type, base: ir.Value, index: ir.Value) -> ir.Value:
    return builder.load(element(builder, kind, base, index), typ=kind, align=1)


def store(builder: ir.IRBuilder, value: ir.Value, base: ir.Value, index: ir.Value) -> None:
    builder.store(value, element(builder, value.type, base, index), align=1)


def prefetch(builder: ir.IRBuilder, base: ir.Value, offset: int) -> None:
    """Starts loading the cache line `offset` bytes from `base`. Any address is safe."""
    word = ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [POINTER, word, word, word])
    intrinsic = builder.module.declare_intrinsic("llvm.prefetch.p0", (), signature)
    builder.call(intrinsic, [element(builder, ir.IntType(8), base, INDEX(offset)), *map(word, (0, 3, 1))])


def load_index(builder: ir.IRBuilder, table: ir.Value, index: ir.Value) -> ir.Value:
    """An entry of a table of 32-bit integers."""
    return builder.zext(load(builder, ir.IntType(32), table, index), INDEX)


@contextlib.contextmanager
def for_range(builder: ir.IRBuilder, first: ir.Value, last: ir.Value) -> Iterator[ir.Value]:
    """Repeats what the block emits, over a range that is not empty."""
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    counter = builder.phi(INDEX)
    counter.add_incoming(first, before)
    yield counter
    following, after = builder.add(counter, INDEX(1)), builder.append_basic_block()
    counter.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, last), body, after)
    builder.position_at_end(after)


class MachineCode:
    """An LLVM module, compiled for this processor. Its functions last as long as this object."""

    def __init__(self, module: ir.Module | str) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(
            cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
        )
        parsed = llvm.parse_assembly(str(module))
        parsed.verify()
        self._engine = llvm.create_mcjit_compiler(parsed, machine)
        self._engine.finalize_object()
        # Asking LLVM later would wait for whichever thread is compiling.
        names = [function.name for function in parsed.functions if not function.is_declaration]
        self._addresses = {name: self._engine.get_function_address(name) for name in names}

    def address(self, name: str) -> int:
        return self._addresses[name]


def finish_kernel(builder: ir.IRBuilder) -> MachineCode:
    """Compiles a function begun by `new_kernel`."""
    builder.ret_void()
    return MachineCode(builder.module)
