"""The stages that change a run folder. Each returns what to tell the user."""
