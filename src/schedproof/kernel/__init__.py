"""All that `proved`, `holds` and `violated` trust. It imports no other wing."""
