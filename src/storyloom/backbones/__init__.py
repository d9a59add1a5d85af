"""Model families, and finding and loading their weights. Only this package imports diffusers."""
