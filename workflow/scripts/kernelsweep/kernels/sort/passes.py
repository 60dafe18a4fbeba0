"""The passes of the explicit-vector bitonic network, as LLVM IR.

A pass loads 2^steps vectors into registers, runs that many steps of the network between them, and
stores them. A key's lane is the top bits of its index, so all but the last few stages compare
whole vectors and need no shuffle. A stage opens by comparing each run with the mirror image of its
neighbour, so every comparison is ascending.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from llvmlite import ir

from kernelsweep.backends.ir import I64, POINTER, define, element_at, loop, shuffle
from kernelsweep.kernels.sort.vectors import KeyVectors, ordered

Registers = list[ir.Value]


PASSES = ("sort_registers", "mirror_pass", "plain_pass", "across_lanes", "transpose")


class Passes:
    """Defines functions of (source, destination, vectors, size, case, part, split).

    Addresses are integers. `size` is the log2 of a run's length in vectors, and `case` the number
    of steps, or the stage in `across_lanes`. A call does part number `part` of 2^split.
    """

    def __init__(self, vectors: KeyVectors, register_steps: int) -> None:
        self.module = ir.Module()
        self._keys = vectors
        self._lanes, self._key, self._vector = vectors.lanes, vectors.scalar, vectors.type
        every = range(1, register_steps + 1)
        self._define(
            "sort_registers", self._sort_registers, range(register_steps, register_steps + 1)
        )
        self._define("mirror_pass", lambda steps: self._merge(steps, mirror=True), every)
        self._define("plain_pass", lambda steps: self._merge(steps, mirror=False), every)
        self._define("across_lanes", self._across_lanes, range(1, self._lanes.bit_length()))
        self._define("transpose", self._transpose, range(1))

    def _define(self, name: str, body: Callable[[int], None], cases: range) -> None:
        function, self._b = define(self.module, name, [I64] * 7)
        function.attributes.add("noinline")
        source, destination, self._vectors, self._size, case, self._part, self._split = (
            function.args
        )
        self._source = self._b.inttoptr(source, POINTER)
        self._destination = self._b.inttoptr(destination, POINTER)
        end = function.append_basic_block()
        switch = self._b.switch(case, end)
        for value in cases:
            self._b.position_at_end(function.append_basic_block())
            switch.add_case(I64(value), self._b.block)
            body(value)
            self._b.branch(end)
        self._b.position_at_end(end)
        self._b.ret_void()

    @contextmanager
    def _own_part(self, count: ir.Value) -> Iterator[ir.Value]:
        """A loop over this call's share of range(count)."""
        b = self._b
        first, end = (
            b.lshr(b.mul(count, p), self._split) for p in (self._part, b.add(self._part, I64(1)))
        )
        with loop(b, b.sub(end, first), I64(1)) as index:
            yield b.add(first, index)

    def _load(self, places: list[ir.Value]) -> Registers:
        addresses = (element_at(self._b, self._source, self._vector, place) for place in places)
        return [self._b.load(a, typ=self._vector, align=self._key.width // 8) for a in addresses]

    def _store(self, places: list[ir.Value], registers: Registers) -> None:
        for place, register in zip(places, registers, strict=True):
            address = element_at(self._b, self._destination, self._vector, place)
            self._b.store(register, address, align=self._key.width // 8)

    def _strided(self, start: ir.Value, stride: ir.Value, count: int) -> list[ir.Value]:
        return [self._b.add(start, self._b.mul(stride, I64(i))) for i in range(count)]

    def _steps(self, registers: Registers, steps: int, mirror: bool) -> None:
        for step in reversed(range(steps)):
            partner = (2 << step) - 1 if mirror and step == steps - 1 else 1 << step
            for i in range(len(registers)):
                if not i >> step & 1:
                    j = i ^ partner
                    registers[i], registers[j] = ordered(self._b, registers[i], registers[j])

    def _sort_registers(self, steps: int) -> None:
        """The first stages, whole."""
        with loop(self._b, self._vectors, I64(1 << steps)) as start:
            places = self._strided(start, I64(1), 1 << steps)
            registers = [self._keys.encoded(self._b, keys) for keys in self._load(places)]
            for stage in range(1, steps + 1):
                self._steps(registers, stage, mirror=True)
            self._store(places, registers)

    def _merge(self, steps: int, mirror: bool) -> None:
        """The first `steps` steps of merging each run."""
        b, half = self._b, 1 << (steps - 1)
        run = b.shl(I64(1), self._size)
        stride = b.lshr(run, I64(steps))
        with loop(b, self._vectors, run) as start, self._own_part(stride) as offset:
            upper = b.sub(b.sub(stride, I64(1)), offset) if mirror else offset
            places = self._strided(b.add(start, offset), stride, half)
            places += self._strided(b.add(b.add(start, b.lshr(run, I64(1))), upper), stride, half)
            registers = self._load(places)
            self._steps(registers, steps, mirror)
            self._store(places, registers)

    def _permuted(self, vector: ir.Value, flip: int) -> ir.Value:
        return shuffle(self._b, vector, vector, [lane ^ flip for lane in range(self._lanes)])

    def _blend(self, clear: ir.Value, set_: ir.Value, bit: int) -> ir.Value:
        lanes = [lane + self._lanes * bool(lane & bit) for lane in range(self._lanes)]
        return shuffle(self._b, clear, set_, lanes)

    def _across_lanes(self, stage: int) -> None:
        """The steps that a late stage takes between lanes, and its first two between vectors."""
        b, top, flip = self._b, 1 << (stage - 1), (1 << stage) - 1
        stride = b.lshr(self._vectors, I64(2))
        with self._own_part(b.lshr(stride, I64(1))) as offset:
            front = self._strided(offset, stride, 4)
            back = self._strided(b.sub(b.sub(stride, I64(1)), offset), stride, 4)
            ahead, behind = self._load(front), self._load(back)
            for i in range(4):
                low, high = ordered(self._b, ahead[i], self._permuted(behind[3 - i], flip))
                ahead[i] = self._blend(low, high, top)
                behind[3 - i] = self._permuted(self._blend(high, low, top), flip)
            for registers, places in ((ahead, front), (behind, back)):
                for bit in (1 << step for step in reversed(range(stage - 1))):
                    for i, register in enumerate(registers):
                        low, high = ordered(self._b, register, self._permuted(register, bit))
                        registers[i] = self._blend(low, high, bit)
                self._steps(registers, 2, mirror=False)
                self._store(places, registers)

    def _transpose(self, _: int) -> None:
        """Move each lane's keys to their own stretch of the destination."""
        b, lanes = self._b, self._lanes
        half = lanes // 2
        zipped = [[start + i // 2 + i % 2 * lanes for i in range(lanes)] for start in (0, half)]
        stride = b.udiv(self._vectors, I64(lanes))
        with self._own_part(stride) as first:
            rows = self._load(self._strided(b.mul(first, I64(lanes)), I64(1), lanes))
            for _round in range(lanes.bit_length() - 1):
                rows = [shuffle(b, rows[i], rows[i + half], z) for i in range(half) for z in zipped]
            rows = [self._keys.decoded(b, row) for row in rows]
            self._store(self._strided(first, stride, lanes), rows)
