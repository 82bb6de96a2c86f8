"""`schedproof replay`: tells a saved trace again, or turns it into a workload."""
