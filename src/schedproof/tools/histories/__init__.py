"""Recorded histories of a cluster, for the commands that read one."""
