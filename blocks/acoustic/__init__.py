"""The hammering test: from the sound of hits to clusters of sound and defective concrete."""
