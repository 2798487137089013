"""The last step: sample sheets, their join to the samples, and what their cells mean."""
