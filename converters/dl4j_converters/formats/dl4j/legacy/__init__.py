"""Upgrades from old dialects, and what each release computed."""
