"""`schedproof fix`: the smallest change to Kueue's settings that makes a property hold."""
