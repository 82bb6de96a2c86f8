"""`schedproof verify`: checks a suite."""
