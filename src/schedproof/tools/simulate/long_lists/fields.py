"""Which fields of a record are read anywhere, and which records need no address."""

from collections import defaultdict

from schedproof.kernel.ir import Atom, Block, Jump, Let, Loop, Op, Program, walk
from schedproof.kernel.ir.cone_of_influence import ConeOfInfluence
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.leaves import everything, part_mask
from schedproof.kernel.ir.types import Struct, Type


class RecordDemand(ConeOfInfluence):
    """What `overwrite` stores may come back through any reference, so it needs all that is read."""

    def __init__(self, program: Program, record: Struct) -> None:
        super().__init__(program)
        self._record = record
        lets = [each for each in walk([program.body]) if isinstance(each, Let)]
        stored = [let.args[1] for let in lets if let.op is Op.OVERWRITE]
        self.read = 0
        """A mask of the record's leaves."""
        while True:
            self.ask(everything(program.result.type))
            read = self._within(program.result.type, everything(program.result.type))
            for variable, mask in self.items():
                read |= self._within(variable.type, mask)
            if read == self.read:
                return
            self.read = read
            for atom in stored:
                self._want(atom, read)

    def _within(self, type_: Type, mask: int) -> int:
        if not mask or (isinstance(type_, Struct) and type_ == self._record):
            return mask
        found = 0
        for index, part in enumerate(parts(type_)):
            found |= self._within(part, part_mask(type_, index, mask))
        return found


def loose_records(program: Program, record: Struct) -> set[Atom]:
    """Those that are made only to be read or copied by `overwrite`. They stay in registers."""
    loose: set[Atom] = set()
    kept: set[Atom] = {program.result}
    tied: dict[Atom, list[Atom]] = defaultdict(list)
    for each in walk([program.body]):
        if isinstance(each, Let):
            if each.op is Op.MAKE and each.target.type == record:
                loose.add(each.target)
            if each.op not in (Op.FIELD, Op.OVERWRITE):
                kept.update(each.args)
        elif isinstance(each, Block):
            loose.update(param for param in each.label.params if param.type == record)
        elif isinstance(each, Loop):
            kept.update(each.initial)
        elif isinstance(each, Jump):
            for param, arg in zip(each.label.params, each.args, strict=True):
                tied[param].append(arg)
                tied[arg].append(param)
    pending = [*kept, *(atom for atom in tied if atom not in loose)]
    loose -= kept
    while pending:
        for other in tied[pending.pop()]:
            if other in loose:
                loose.remove(other)
                pending.append(other)
    return loose
