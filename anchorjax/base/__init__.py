"""What every room uses: errors, argument checks, files, text, resize rules and grids. No JAX."""
