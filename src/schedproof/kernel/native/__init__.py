"""The native back end: the IR as machine code, by way of LLVM."""
