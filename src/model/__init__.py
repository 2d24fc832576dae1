"""A trained model: predicting, evaluating, explaining and exporting."""
