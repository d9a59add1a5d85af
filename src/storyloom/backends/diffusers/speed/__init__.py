"""Speed-ups for a stock pipeline. docs/researchers/results.md lists them."""
