"""From samples to the network's inputs. Training and the board share this code."""
