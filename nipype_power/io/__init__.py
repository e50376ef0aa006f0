"""Files to checked, labelled arrays, and back."""
