"""Migrates every model of a folder."""
