"""Tools that measure and compare methods: scores, benchmarks, baselines and blind studies."""
