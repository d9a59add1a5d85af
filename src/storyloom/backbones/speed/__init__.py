"""Ways to draw a stock pipeline's picture sooner. docs/researchers/results.md lists them."""
