"""The statistics: arrays in, frozen dataclasses out. No files, no Nipype, no plots."""
