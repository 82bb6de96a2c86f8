"""Makes a counterexample short. Each shorter run is judged again by the kernel."""
