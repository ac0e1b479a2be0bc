"""fastText's forward pass. `model.Model` classifies, and `model_file.read_labels` checks a file without NumPy."""
