"""How the built-in model is made: from simulated audio alone, with YAMNet as its teacher."""
