"""Whether the data that users' code builds before the first step came out as it did by luck."""
