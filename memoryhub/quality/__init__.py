"""Figures on quality and cost, by day and agent version. They outlive what they count.

`triggers` notes what changed, `counting` brings the daily totals up to date, and
`report` reads them.
"""
