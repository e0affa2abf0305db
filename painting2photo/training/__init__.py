"""The training pipeline, its Lightning module, objective and step."""
