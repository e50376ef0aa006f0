"""From BOLD runs or contrast images to labelled volumes.

`analyses` is the way in. For runs, `runs` pairs the files, `plans` and `labelling` read all that
is small, and `series` reads the data. For images, `images` does it all. Both give `samples`.
"""
