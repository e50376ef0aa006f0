"""Image files: volumes, CIFTI, GIFTI and FreeSurfer surfaces, and what their headers say."""
