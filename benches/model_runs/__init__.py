"""How run_models.py runs, checks and reports a whole model."""
