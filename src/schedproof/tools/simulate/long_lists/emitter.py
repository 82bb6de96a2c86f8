"""The emitter's other way with records, scans, sorts and growing lists."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from schedproof.kernel.ir import Block, Let, Loop, Op, Program, Sort, Unsupported, Var, walk
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.leaves import offset
from schedproof.kernel.ir.types import Seq, Struct, Type
from schedproof.kernel.native.assembly import Assembly
from schedproof.kernel.native.emitter import Emitter
from schedproof.kernel.native.layout import Layout
from schedproof.kernel.native.sequences import Sequences, Words, allocate
from schedproof.tools.simulate.long_lists import sorting
from schedproof.tools.simulate.long_lists.fields import RecordDemand, loose_records
from schedproof.tools.simulate.long_lists.growth import GrowingLists
from schedproof.tools.simulate.long_lists.hash_tables import TABLE_BYTES, Members, Positions
from schedproof.tools.simulate.long_lists.if_conversion import choice_of
from schedproof.tools.simulate.long_lists.scans import FieldPath, Scans
from schedproof.tools.simulate.long_lists.sorter import MARKS, Sorter

_CARRIED_BYTES = 16 << 20
_STAGGER = 448
"""Bytes between tables, so that equal keys do not meet in one set of the cache."""


class LongListEmitter(Emitter):
    def __init__(
        self, code: Assembly, program: Program, trusted: Collection[str], record: Struct
    ) -> None:
        demand, layout = RecordDemand(program, record), Layout(record)
        super().__init__(code, program, trusted, layout, demand)
        self._record, self._scans = record, Scans(program, demand)
        self._growth = GrowingLists(program)
        masks = [
            mask << offset(record, index)
            for index, part in enumerate(record.fields)
            for mask in layout.leaves(part)
        ]
        stored = [word for word, mask in enumerate(masks) if demand.read & mask]
        self._fields = Sequences(code, stored, len(masks))
        sorts = [each for each in walk([program.body]) if isinstance(each, Sort)]
        self._mark_words = {sort: len(stored) + index for index, sort in enumerate(sorts)}
        self.record_words = len(stored) + len(sorts)
        """The fields that are read, and a mark for each sort."""
        self._loose, self._record_size = loose_records(program, record), len(masks)
        lets = [each for each in walk([program.body]) if isinstance(each, Let)]
        self._items = {let.target for let in lets if let.op is Op.ITEM}
        self._positions: dict[FieldPath, Positions] = {}
        self._members: dict[FieldPath, Members] = {}
        scans = self._scans.at.values()
        self._with_positions = {scan.keys for scan in scans if scan.found is None}
        # The table of a list that one loop makes is filled in that loop.
        self._filled_by = {
            keys: self._growth.makers[keys.root]
            for keys in dict.fromkeys(scan.keys for scan in scans)
            if keys.root in self._growth.makers and keys not in self._with_positions
        }
        self.kept_bytes = 0
        self._kept: dict[object, int] = {}

    def _kept_for(self, owner: object, size: int) -> str:
        """The address of memory that starts as zeros and is never released."""
        if owner not in self._kept:
            self._kept[owner] = self.kept_bytes
            self.kept_bytes += size + _STAGGER
        return self.code.binary("add", "%limit", self._kept[owner])

    def _part(self, words: Words, type_: Type, index: int) -> Words:
        if type_ == self._record:
            words = self._fields.read(words[0], "0")
        return words[self._layout.span(type_, index)]

    def _boxed(self, fields: Words) -> Words:
        address = allocate(self.code, 8 * self.record_words)
        self._fields.write(address, "0", fields)
        for word in self._mark_words.values():
            self.code.store(0, self.code.address(address, word))
        return [address]

    def _size(self, variable: Var) -> int:
        return self._record_size if variable in self._loose else super()._size(variable)

    def _block(self, block: Block) -> None:
        choice = choice_of(block, self._growth.sure, self._items)
        if choice is None:
            super()._block(block)
            return
        code, bit = self.code, self.code.test("ne", self._word(choice.condition), 0)
        self._statements([*choice.lets])
        pairs = zip(self._row(choice.then), self._row(choice.otherwise), strict=True)
        self._bind(block.label.params, [code.choose(bit, *pair) for pair in pairs])

    def _let(self, let: Let) -> Words:
        args, type_ = [self._of(arg) for arg in let.args], let.target.type
        if let.op is Op.FIELD and let.args[0] not in self._loose:
            return self._part(args[0], let.args[0].type, let.index)
        if let.op is Op.MAKE and type_ == self._record and let.target not in self._loose:
            return self._boxed(self._row(let.args))
        if let.op is Op.OVERWRITE:
            if let.args[1].type != self._record:
                raise Unsupported("the state would have to hold a value of another type")
            fields = args[1] if let.args[1] in self._loose else self._fields.read(args[1][0], "0")
            self._fields.write(args[0][0], "0", fields)
            return []
        if let.op is Op.CARRY:
            return self._carried(let)
        for keys, (_, append) in self._filled_by.items():
            if let is append:
                self._members[keys].add(self._follow(args[1], let.args[1].type, keys.fields))
        if let in self._growth.sure:
            length, base, room = args[0]
            self._sequences(type_).write(base, length, args[1])
            return [self.code.binary("add", length, 1), base, room]
        return super()._let(let)

    def _carried(self, let: Let) -> Words:
        """A copy in one of two spaces, which take turns."""
        code = self.code
        kept = self._kept_for(let, 8 + 2 * _CARRIED_BYTES)
        turn = code.binary("xor", code.load(code.address(kept, 0)), _CARRIED_BYTES)
        code.store(turn, code.address(kept, 0))
        space, used = code.binary("add", code.binary("add", kept, 8), turn), code.load("%used")
        code.store(space, "%used")
        limit, code.limit = code.limit, code.binary("add", space, _CARRIED_BYTES)
        words = self._copied(self._of(let.args[0]), let.target.type)
        code.limit = limit
        code.store(used, "%used")
        return words

    def _copied(self, words: Words, type_: Type) -> Words:
        """What is not demanded, and the members that a union does not hold, are all zeros."""
        code = self.code
        if isinstance(type_, Seq):
            sequences = self._sequences(type_)
            base = sequences.allocate(words[0])
            with code.laps(words[0]) as index:
                item = self._copied(sequences.read(words[1], index), type_.item)
                sequences.write(base, index, item)
            return [words[0], base, words[0]]
        if type_ != self._record:
            return self._parts_copied(words, type_)
        after = code.junction(1)
        code.leave_if(code.test("eq", words[0], 0), after, ["0"])
        code.jump(after, self._boxed(self._parts_copied(self._fields.read(words[0], "0"), type_)))
        return code.enter(after)

    def _parts_copied(self, words: Words, type_: Type) -> Words:
        words = list(words)
        for index, part in enumerate(parts(type_)):
            span = self._layout.span(type_, index)
            words[span] = self._copied(words[span], part)
        return words

    def _loop(self, loop: Loop) -> None:
        for empty in filter(self._demand.of, self._growth.reserved.get(loop, ())):
            assert loop.count is not None
            room = self._word(loop.count)
            self._words[empty] = ["0", self._sequences(empty.type).allocate(room), room]
        for keys, (maker, _) in self._filled_by.items():
            if loop is maker:
                self._members[keys] = Members(self.code, self._kept_for(keys, TABLE_BYTES))
        for keys in self._scans.indexed_before.get(loop, ()):
            self._index(keys)
        scan = self._scans.at.get(loop)
        if scan and scan.found and scan.keys in self._members:
            present, unsure = self.code.junction(), self.code.junction()
            self._members[scan.keys].look_up(self._wanted_key(scan.wanted), present, unsure)
            self._statements(loop.done)
            self.code.enter(present)
            self._jump(scan.found)
            self.code.enter(unsure)
        super()._loop(loop)

    def _follow(self, words: Words, type_: Type, fields: tuple[int, ...]) -> str:
        for index in fields:
            words, type_ = self._part(words, type_, index), parts(type_)[index]
        return words[0]

    def _key(self, keys: FieldPath, position: str) -> str:
        item = self._sequences(keys.root.type).read(self._of(keys.root)[1], position)
        return self._follow(item, parts(keys.root.type)[0], keys.fields)

    def _wanted_key(self, wanted: FieldPath) -> str:
        root, fields = wanted
        words = self._of(root)
        if root not in self._loose:
            return self._follow(words, root.type, fields)
        part = self._record.fields[fields[0]]
        return self._follow(words[self._layout.span(root.type, fields[0])], part, fields[1:])

    def _index(self, keys: FieldPath) -> None:
        code, length = self.code, self._word(keys.root)
        table = self._kept_for(keys, TABLE_BYTES)
        if keys in self._with_positions:
            self._positions[keys] = Positions(code, table, length, partial(self._key, keys))
        elif keys not in self._filled_by:
            members = self._members[keys] = Members(code, table)
            with code.laps(length) as position:
                members.add(self._key(keys, position))

    def _first_lap(self, loop: Loop) -> str:
        scan = self._scans.at.get(loop)
        if scan is None or scan.keys not in self._positions:
            return "0"
        return self._positions[scan.keys].first(self._wanted_key(scan.wanted))

    def _sort(self, sort: Sort) -> None:
        code, sequences = self.code, self._sequences(sort.source.type)
        (length, source, _), type_ = self._of(sort.source), parts(sort.source.type)[0]
        if type_ == self._record and self._wanted[type_]:
            kept = self._kept_for(sort, 8 * sorting.KEPT_WORDS)
            room = code.binary("add", code.load(code.address(kept, sorting.COUNT)), length)
            base = sequences.allocate(code.binary("add", code.binary("add", room, length), 1))

            def by_record(left: str, right: str) -> str:
                return self._comes_before(sort, [left], [right])

            sorter = Sorter(code, sorting.resort, by_record, self._mark_words[sort])
            (count,) = sorter.call([[length], [source], [base], [MARKS], [kept]])
            sequences.copy(code.binary("add", kept, 8 * sorting.ORDER), base, count)
        else:
            base, order = sequences.allocate(length), allocate(code, code.binary("shl", length, 4))

            def by_position(*positions: str) -> str:
                return self._comes_before(sort, *(sequences.read(source, p) for p in positions))

            with code.laps(length) as index:
                code.store(index, code.address(order, index))
            Sorter(code, sorting.merge_sort, by_position).call([[length], [order]])
            with code.laps(length) as index:
                position = code.load(code.address(order, index))
                sequences.write(base, index, sequences.read(source, position))
        self._words[sort.target] = [length, base, length]
