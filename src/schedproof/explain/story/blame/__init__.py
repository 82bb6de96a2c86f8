"""The lines at which a policy passes a victim over, found by trying the other way at each."""
