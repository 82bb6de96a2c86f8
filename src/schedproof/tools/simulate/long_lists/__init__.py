"""Native code for one long run over long lists, where a search has many runs over short ones.

Each of these is found in the IR, and none changes a result:

- Records of one type go by reference, and only the fields that something reads are stored.
- A scan for a key starts where a hash table says that the key first occurs.
- A sort starts from the order that it found last time.
- A filtered list that only one loop reads is never made.
- A branch around a cheap operation becomes a choice between two values.
- A list that grows by at most one item a lap is given its room at once.
"""

from collections.abc import Collection

from schedproof.kernel.ir import Program
from schedproof.kernel.ir.types import Struct
from schedproof.kernel.native.assembly import Assembly
from schedproof.kernel.native.function import Frame, NativeFunction, emitted
from schedproof.tools.simulate.long_lists.emitter import LongListEmitter
from schedproof.tools.simulate.long_lists.fusion import fuse

_SCRATCH_WORDS = 1 << 26


class LongListFunction(NativeFunction):
    """Where a parameter is a sequence of `record`, the caller passes their addresses."""

    def __init__(self, program: Program, record: Struct, *, trusted: Collection[str] = ()) -> None:
        fuse(program)
        self._own = LongListEmitter(Assembly(), program, trusted, record)
        super().__init__(emitted(program, emitter=self._own), cache=True, thorough=True)
        self.record_words = self._own.record_words

    def new_frame(self) -> Frame:
        return Frame(self._result.stop, _SCRATCH_WORDS, beyond=self._own.kept_bytes // 8)
