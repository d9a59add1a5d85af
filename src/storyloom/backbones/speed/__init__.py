"""Ways to draw a stock pipeline's picture sooner. docs/performance.md lists them."""
