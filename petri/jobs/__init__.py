"""Independent jobs, run side by side in processes or on Ray."""
