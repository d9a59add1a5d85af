"""Ways to draw a stock pipeline's picture sooner. docs/performance.md says what each is worth."""
