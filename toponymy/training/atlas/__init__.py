"""Training of an atlas: its letter model, its n-gram model and their calibration."""
