"""What a power analysis starts from, and the plan that it arrives at."""
