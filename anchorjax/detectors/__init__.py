"""What differs between detectors: their parameters, their anchors and how those match a box."""
