"""The web page: what the fleet is doing, what it costs, and what needs a person."""
