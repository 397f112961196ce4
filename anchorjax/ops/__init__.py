"""Array operations that all detectors share: geometry, padding and suppression."""
