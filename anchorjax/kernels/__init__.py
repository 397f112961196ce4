"""What the traced code shares: its argument checks, padded batches, loops, tiling and suppression."""
