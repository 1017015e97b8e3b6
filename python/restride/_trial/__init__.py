"""Checks and times restride's work on the user's own device, with made-up data."""
