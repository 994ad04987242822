"""Side-by-side measurements. `python -m benchmarks [AREA...]` runs them."""
