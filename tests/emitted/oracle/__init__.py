"""Random programs and their answers, from NumPy alone. Nothing here knows how restride works."""
