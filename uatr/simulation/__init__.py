"""Simulated hydrophone audio: vessels, the sea and everything else in it, propagation and recorders.

Every source is a function of a random generator and a number of samples at `signals.RATE_HZ`.
"""
