"""Ballast's benchmarks. `./dev bench --help` lists them."""
