"""Recipes, run folders and the stages that fill them, cross-validation and comparisons."""
