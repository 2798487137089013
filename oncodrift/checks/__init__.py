"""A lab's checks: controls, duplicates, sex, a patient's samples, and the gate for new models."""
