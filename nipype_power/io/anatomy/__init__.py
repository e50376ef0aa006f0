"""Where in the brain a feature lies: the MNI template, anatomical names, and tables of peaks."""
