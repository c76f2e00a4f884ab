"""Training, export and evaluation of the model that tags place names with their roles."""
