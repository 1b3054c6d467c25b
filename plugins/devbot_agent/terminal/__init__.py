"""`devbot agent`: the agent by itself, for a script or for a person."""
