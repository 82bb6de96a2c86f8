"""From the IR to what must be shown, and what may be assumed on the way."""
