"""Untrusted: whatever is made here counts only once the kernel has checked it."""
