"""fastText's forward pass. `model.FastTextModel` classifies, and `model_file.read_labels` checks a file without NumPy."""
