"""Checks against real model servers and chat templates, which are run by hand."""
