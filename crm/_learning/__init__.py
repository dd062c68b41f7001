"""Fitting policies. No guarantee rests on how well that is done."""
