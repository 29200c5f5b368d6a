"""AIS in the runner: the receiver's feed, and the recent traffic that passages are matched with."""
